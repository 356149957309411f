"""Holds the reconcile step for a RedisCluster's `spec.backup`, and the part of that field which a shard gets."""

from functools import partial

from keelhold.api.base import Json
from keelhold.api.cluster import RedisClusterStatus
from keelhold.api.redis import Redis
from keelhold.redis.backups.inventory import Inventory
from keelhold.redis.backups.sync import DesiredBackups, sync_backups
from keelhold.redis.sharded.backups import archive, dataset
from keelhold.redis.sharded.backups.sources import slots_of
from keelhold.redis.sharded.context import ClusterContext
from keelhold.runtime.conditions import RECONCILE_AT

_SHARD_FIELDS = ("store", "continuous", "retention", "resources")


def settings_for_shards(context: ClusterContext) -> Json | None:
    """Returns a shard's `spec.backup`. It has no schedule and no final backup, because those cover all shards."""
    settings = context.attempt.body["spec"].get("backup")
    return {name: settings[name] for name in _SHARD_FIELDS if name in settings} if settings else None


async def manage_backups(inventory: Inventory, context: ClusterContext) -> None:
    """Creates due RedisBackups, deletes expired ones, and reports the backups and the shards' archives in status.

    While the cluster is paused, it only reports.
    """
    spec, status, desired = context.resource.spec, context.resource.status, None
    shards = [shard for shard in context.shards().values() if not shard.is_deleting]
    if spec.backup and any(map(slots_of, shards)):
        desired = DesiredBackups(
            settings=spec.backup,
            dataset_id=dataset.dataset_id_of(context.stored, context.children),
            previous=status.backup,
            archiving=status.condition("Archiving"),
            is_paused=spec.paused,
            is_hibernated=spec.hibernated,
            is_refresh_requested=False,
        )
    report = await sync_backups(context.servers, inventory, desired, partial(archive.combine, shards))
    context.attempt.update_status(RedisClusterStatus(backup=report.status))
    context.attempt.conditions.extend(report.conditions)
    context.attempt.dropped_conditions.extend(report.dropped_conditions)
    if desired and not spec.paused:
        await dataset.record_on_pvcs(context.stored, context.children, desired.dataset_id)
    # Each shard then refreshes its `recoverableTo`, from which the cluster's follows.
    if spec.archiving and (request := context.stored.annotations.get(RECONCILE_AT)):
        for shard in shards:
            await context.children.amend(Redis.kind, shard.body, {"metadata": {"annotations": {RECONCILE_AT: request}}})
