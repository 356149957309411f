"""Tells a RedisBackup which shards a RedisCluster has, and whether their snapshots can be taken now."""

from dataclasses import dataclass

from keelhold.api.base import Kind
from keelhold.api.cluster import RedisCluster
from keelhold.api.roles import SlotRecord
from keelhold.reasons import Reason
from keelhold.redis.backups import runs
from keelhold.redis.backups.source import BackupSource
from keelhold.redis.manifests.platform import Platform
from keelhold.redis.replicated.backups import final_backup_name, member_hosts, parse_cluster
from keelhold.redis.sharded.backups.dataset import dataset_id_of
from keelhold.redis.sharded.stored import StoredCluster
from keelhold.redis.stored import StoredRedis
from keelhold.resp.slots import ALL_SLOTS, Slots
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.objects import Key
from keelhold.runtime.outcome import Waiting


@dataclass(frozen=True)
class ClusterBackupSources:
    """Implements `BackupSources` for the RedisCluster kind."""

    cluster: Cluster
    platform: Platform

    @property
    def kind(self) -> Kind:
        return RedisCluster.kind

    def find(self, key: Key) -> BackupSource | None:
        if (stored := self._stored(key)) is None:
            return None
        resource, shards = parse_cluster(stored), stored.shards(self.cluster.children(self.kind, stored.body))
        spec, holders = resource.spec, [shard for shard in shards.values() if slots_of(shard)]
        is_serving = Slots.union(map(slots_of, holders)) == ALL_SLOTS and all(
            shard.status.serving_primary for shard in holders
        )
        # During an update, the shard with the newest RDB version has an image that can load every snapshot.
        newest = max((shard.status for shard in holders), key=lambda each: each.data_format or 0, default=None)
        return BackupSource(
            key=key,
            settings=spec.backup,
            dataset_id=self.dataset_id(key) if is_serving else None,
            hosts=[],
            uses_tls=resource.status.tls is not None,
            engine=spec.engine,
            databases=1,
            image=(newest and newest.image) or spec.image or self.platform.images[spec.engine],
            server_resources=spec.resources,
            pod=spec.pod,
            modules=newest.modules if newest else (),
            shards=tuple({"name": each.name, "id": each.dataset_id, "hosts": member_hosts(each)} for each in holders),
            obstacle=_obstacle(key, holders),
        )

    def dataset_id(self, key: Key) -> str | None:
        stored = self._stored(key)
        return dataset_id_of(stored, self.cluster.children(self.kind, stored.body)) if stored else None

    def final_backup(self, key: Key) -> str | None:
        stored = self._stored(key)
        return final_backup_name(stored) if stored and stored.is_deleting else None

    def verifies_backups(self, key: Key) -> bool:
        stored = self._stored(key)
        return stored is not None and StoredRedis(stored.body).verifies_backups

    def _stored(self, key: Key) -> StoredCluster | None:
        return StoredCluster.of(self.cluster.cache.get(self.kind, key))


def slots_of(shard: StoredRedis) -> Slots:
    """Returns the slots that the shard has or may have, including those that are moving to or from it."""
    record = _slot_record(shard)
    return Slots.union(map(Slots.parse, (record.owned, record.leaving, record.arriving)))


def _slot_record(shard: StoredRedis) -> SlotRecord:
    return (shard.record and shard.record.slots) or SlotRecord()


def _obstacle(key: Key, holders: list[StoredRedis]) -> Waiting | None:
    if Slots.union(map(slots_of, holders)) != ALL_SLOTS:
        cause = "every hash slot to have a shard"
    elif not all(_slot_record(shard).settled for shard in holders):
        cause = "the move of hash slots that is under way to end"
    else:
        return None
    message = f"Waiting for {cause}. If this lasts, check the status of the RedisCluster {key.name}."
    return Waiting(Reason.WAITING_FOR_SLOTS, message, runs.POLL_SECONDS)
