"""Implements the command `verify-cluster`, which loads each snapshot of a RedisCluster's backup in a server."""

from typing import Any

from keelhold.archive.backup import backup_folder
from keelhold.archive.faults import Refusal
from keelhold.archive.layout import CLUSTER_BACKUP_RECORD, ClusterBackup, ShardBackup
from keelhold.archive.sharded.backup import abbreviated, marker_of
from keelhold.archive.sharded.scratch_server import ScratchServer, scratch_server
from keelhold.archive.store import Missing
from keelhold.archive.targets import RestorePlan
from keelhold.archive.task import Mounts
from keelhold.reasons import Reason
from keelhold.resp.slots import ALL_SLOTS, SlotMarker, owners


def verify(mounts: Mounts) -> dict[str, Any]:
    """Returns, under `keys`, the number of keys in all snapshots. Raises `Refusal` if a snapshot is wrong."""
    with scratch_server(mounts.scratch) as server:
        folder = backup_folder(mounts, mounts.task())
        if (backup := ClusterBackup.load(folder / CLUSTER_BACKUP_RECORD)) is None:
            raise Missing((folder / CLUSTER_BACKUP_RECORD).path)
        shards = backup.snapshots(folder)
        markers = {each.shard: marker_of(folder, each) for each in shards}
        owned, missing, keys = owners(markers), ALL_SLOTS, 0
        server.start(max(each.databases for each in shards))
        for shard in shards:
            server.load(RestorePlan(folder, shard, shard.time))
            if fault := _fault_in(server, shard, markers[shard.shard]):
                raise Refusal(Reason.VERIFICATION_FAILED, f"the snapshot of the shard {shard.shard} {fault}")
            keys += server.key_count()
            missing -= owned[shard.shard]
        if missing:
            raise Refusal(Reason.SLOTS_MISSING, f"no snapshot has the hash slots {abbreviated(missing)}")
        return {"keys": keys}


def _fault_in(server: ScratchServer, shard: ShardBackup, marker: SlotMarker) -> str | None:
    if server.dataset_id() != shard.id:
        return "lacks that shard's stamp"
    if server.slot_marker() != marker:
        return "does not have the slot marker that was recorded with it"
    if not shard.least_keys <= (keys := server.key_count()) <= shard.most_keys:
        return f"has {keys} keys, but should have {shard.least_keys} to {shard.most_keys}"
    return None
