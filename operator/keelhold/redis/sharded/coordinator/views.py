"""Reads one member's view of the cluster for the coordinator."""

from functools import lru_cache

from keelhold.redis import names
from keelhold.redis.failover.lending import LentConnection
from keelhold.redis.members import nodes
from keelhold.redis.sharded.coordinator.signatures import MarkerSigner
from keelhold.redis.sharded.planner.observation import Peer, View
from keelhold.resp.errors import Lost, Rejected
from keelhold.resp.replies import Fields
from keelhold.resp.slots import READ_MARKER_SIGNATURE, SlotMarker, Slots


async def read_view(member: str, connection: LentConnection, signer: MarkerSigner | None) -> View | None:
    """Returns the member's view, or None if it does not respond. With a `signer`, only a signed marker counts."""
    try:
        lines, info, login, text, signature = await connection.ask([*nodes.QUERIES, READ_MARKER_SIGNATURE])
    except (Lost, Rejected, TimeoutError):
        return None
    if any(isinstance(reply, Rejected) for reply in (lines, info, login)):
        return None
    peers, meeting, failed, unnamed, portless, own_line = {}, set(), set(), set(), set(), []
    for words in map(str.split, lines.splitlines()):
        node_id, endpoint, flags, _, _, _, epoch, _, *slots = words
        address = "" if "noaddr" in flags else endpoint.partition("@")[0].rpartition(":")[0]
        if "handshake" in flags:
            meeting.add(address)
        elif "myself" in flags:
            own_line = words
            # A detached primary still reports itself as one.
            is_primary = "master" in flags and login[1] == names.PROMOTED_USER
            peers[node_id] = _peer(node_id, connection.host, is_primary, epoch, *slots)
        elif address != names.PLACEHOLDER_HOST:
            peers[node_id] = _peer(node_id, address, "master" in flags, epoch, *slots)
            if "fail" in flags.split(","):
                failed.add(node_id)
            if connection.is_secure and not any(endpoint.split(",")[1:2]):
                unnamed.add(node_id)
            if ":0@" in endpoint:
                portless.add(node_id)
    marker, fields = SlotMarker.parse(text), Fields(info)
    return View(
        member=member,
        own=peers[own_line[0]],
        peers=peers,
        current_epoch=int(fields["cluster_current_epoch"]),
        follows=None if own_line[3] == "-" else own_line[3],
        meeting=frozenset(meeting),
        open_slots=Slots.of(int(word[1:].partition("-")[0]) for word in own_line if word.startswith("[")),
        marker=marker if marker and (signer is None or signer.is_valid(marker, signature)) else None,
        failed=frozenset(failed),
        unnamed=frozenset(unnamed),
        is_cluster_up=fields["cluster_state"] == "ok",
        portless=frozenset(portless),
        is_secure=connection.is_secure,
    )


@lru_cache(maxsize=1024)  # Every member reports nearly the same about every node.
def _peer(node_id: str, address: str, is_primary: bool, epoch: str, *slots: str) -> Peer:
    return Peer(node_id, address, is_primary, int(epoch), nodes.slots_in(list(slots)))
