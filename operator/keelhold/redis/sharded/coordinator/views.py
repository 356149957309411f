"""Reads one member's view of the cluster for the coordinator."""

from functools import lru_cache

from keelhold.api.roles import RoleRecord
from keelhold.redis import names
from keelhold.redis.failover.lending import LentConnection
from keelhold.redis.members import nodes
from keelhold.redis.sharded.planner.observation import Peer, View
from keelhold.resp.errors import Lost, Rejected
from keelhold.resp.replies import Fields
from keelhold.resp.slots import READ_MARKER_DATASET, SlotMarker, Slots


async def read_view(member: str, connection: LentConnection, record: RoleRecord | None) -> View | None:
    """Returns the member's view, or None if it does not respond. `record` is the role record of its shard."""
    try:
        lines, info, login, marker, dataset_id = await connection.ask([*nodes.QUERIES, READ_MARKER_DATASET])
    except (Lost, Rejected, TimeoutError):
        return None
    if any(isinstance(reply, Rejected) for reply in (lines, info, login)):
        return None
    peers, meeting, own_line = {}, set(), []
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
    # A client that copies all functions from another shard also copies that shard's marker.
    is_foreign = record is not None and record.slots is not None and dataset_id != record.history
    return View(
        member=member,
        own=peers[own_line[0]],
        peers=peers,
        current_epoch=int(Fields(info)["cluster_current_epoch"]),
        follows=None if own_line[3] == "-" else own_line[3],
        meeting=frozenset(meeting),
        open_slots=Slots.of(int(word[1:].partition("-")[0]) for word in own_line if word.startswith("[")),
        marker=None if is_foreign else SlotMarker.parse(marker),
    )


@lru_cache(maxsize=1024)  # Every member reports nearly the same about every node.
def _peer(node_id: str, address: str, is_primary: bool, epoch: str, *slots: str) -> Peer:
    return Peer(node_id, address, is_primary, int(epoch), nodes.slots_in(list(slots)))
