"""Plans the steps that make every member know every other member, and forget the nodes that no longer exist.

A server has a new node ID after each start, and knows no other node. So one rule covers a new member, a restart, and a
change of every address at once.
"""

from keelhold.redis.sharded.planner.observation import ClusterObservation, Shard, View
from keelhold.redis.sharded.planner.steps import Chain, Forget, Meet, Step
from keelhold.resp.slots import ALL_SLOTS


def plan(seen: ClusterObservation) -> tuple[Chain, ...]:
    """Returns one chain for each member that must meet another, or whose view has a node that is gone."""
    unread = {address for shard in seen.shards.values() for address in shard.unread_addresses()}
    harmless = [view for shard in seen.shards.values() for view in shard.views.values() if may_be_heard(shard, view)]
    kept_out = members_that_stay_forgotten(seen)
    meetings: dict[str, list[Step]] = {view.member: [] for view in seen.views()}
    for view in harmless:
        for meeting in _introductions(view, harmless, kept_out):
            meetings[meeting.member].append(meeting)
    # A node that has slots is forgotten only after a replica has taken them over. A new member can know of the node
    # and not of its slots, and gossip would make all the others forget it too.
    needed = seen.node_ids | seen.holders_of(ALL_SLOTS)
    chains = ((*meetings[view.member], *_departures(seen, view, needed, unread)) for view in seen.views())
    return tuple(filter(None, chains))


def may_be_heard(shard: Shard, view: View) -> bool:
    """False for a former primary whose claim could take only some of another primary's slots, and so delete their keys.

    Its config epoch may be higher than anyone knows. It stays forgotten until its failover loop has detached it, which
    ends such a claim.
    """
    primary, slots = shard.record.primary, shard.slots
    if not view.own.slots or (primary and primary.name == view.member):
        return True
    return slots is not None and slots.settled and view.own.slots == shard.owned


def members_that_stay_forgotten(seen: ClusterObservation) -> set[str]:
    """Returns the members that are not introduced again to a member that has forgotten them.

    A former primary's old claim can still be on its way. While its slots are moving, nobody may have a newer claim on
    some of them. Its successor would then inherit those slots, without their keys.
    """
    if not seen.is_moving:
        return set()
    primaries = {shard.record.primary.name for shard in seen.shards.values() if shard.record.primary}
    return {view.member for view in seen.views()} - primaries


def knows(view: View, other: View) -> bool:
    return other.own.id in view.peers and view.peers[other.own.id].address == other.own.address


def strangers(seen: ClusterObservation) -> tuple[View, View] | None:
    """Returns a member and another that it does not know, or None if all know each other."""
    return next(((view, other) for view in seen.views() for other in seen.views() if not knows(view, other)), None)


def _introductions(view: View, others: list[View], kept_out: set[str]) -> list[Meet]:
    # A meeting introduces both sides, so of two strangers only one asks.
    return [
        _meeting(view, other)
        for other in others
        if not knows(view, other) and other.own.address not in view.meeting
        if (other.member not in kept_out if knows(other, view) else view.member > other.member)
    ]


def _meeting(view: View, other: View) -> Meet:
    """Returns the step that makes `other` known to the member of `view`."""
    # The member that asks learns only the other's TLS port, and gives plaintext clients the port 0 until the other
    # pings it. A stranger does that at once, but a node that knows it already can take half of the node timeout.
    if knows(other, view) and other.own.id not in view.peers:
        return Meet(other.member, view.own.address)
    return Meet(view.member, other.own.address)


def _departures(seen: ClusterObservation, view: View, needed: frozenset[str], unread: set[str]) -> list[Forget]:
    if seen.missing:
        return []  # A node could be a member of a shard that has not been read.
    gone = (peer for peer in view.peers.values() if peer.id not in needed and peer.address not in unread)
    return [Forget(view.member, peer.id) for peer in gone if peer.id != view.follows]
