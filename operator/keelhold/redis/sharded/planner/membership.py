"""Plans the steps that make every member know every other member, and forget the nodes that no longer exist.

A server has a new node ID after each start, and knows no other node. So one rule covers a new member, a restart, and a
change of every address at once.
"""

from keelhold.redis.sharded.planner.observation import ClusterObservation, Peer, View
from keelhold.redis.sharded.planner.steps import Chain, Forget, Meet


def plan(seen: ClusterObservation) -> tuple[Chain, ...]:
    """Returns one chain for each member whose view lacks a member, or has a node that is gone."""
    unread = {address for shard in seen.shards.values() for address in shard.unread_addresses()}
    chains: list[Chain] = [(*_introductions(seen, view), *_departures(seen, view, unread)) for view in seen.views()]
    return tuple(filter(None, chains))


def knows(view: View, other: View) -> bool:
    return other.own.id in view.peers and view.peers[other.own.id].address == other.own.address


def strangers(seen: ClusterObservation) -> tuple[View, View] | None:
    """Returns a member and another that it does not know, or None if all know each other."""
    return next(((view, other) for view in seen.views() for other in seen.views() if not knows(view, other)), None)


def _introductions(seen: ClusterObservation, view: View) -> list[Meet]:
    # A meeting introduces both sides, so of two strangers only one asks.
    return [
        Meet(view.member, other.own.address)
        for other in seen.views()
        if not knows(view, other) and other.own.address not in view.meeting
        if knows(other, view) or view.member > other.member
    ]


def _departures(seen: ClusterObservation, view: View, unread: set[str]) -> list[Forget]:
    if seen.missing:
        return []  # A node could be a member of a shard that has not been read.

    def is_gone(peer: Peer) -> bool:
        # A node that has slots is forgotten only after a replica has taken them over.
        return peer.id not in seen.node_ids and peer.address not in unread and not peer.slots

    return [Forget(view.member, peer.id) for peer in view.peers.values() if is_gone(peer) and peer.id != view.follows]
