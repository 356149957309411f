"""Holds the reconcile step for a RedisCluster's `spec.bootstrap`, and the part of that field which a shard gets.

Each shard restores its own slots, and is *held*: no member starts until every shard has been restored from the same
source and the cluster's `status.bootstrap` says so. Until then no client can have written anything, so a shard that was
restored for an earlier spec can be discarded.
"""

from keelhold.api.base import Json
from keelhold.api.cluster import RedisCluster
from keelhold.api.recovery import BootstrapStatus
from keelhold.api.redis import ShardRestore
from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.redis.backups import runs
from keelhold.redis.sharded.backups.dataset import has_data_on_pvcs
from keelhold.redis.sharded.context import ClusterContext
from keelhold.redis.sharded.deletion import delete_shard_with_pvcs
from keelhold.redis.stored import StoredRedis
from keelhold.resp.slots import even_share
from keelhold.runtime.objects import condition_of, dig, timestamp
from keelhold.runtime.outcome import Halt, Stalled, Waiting

_POLL_SECONDS = 3.0


def part_of(context: ClusterContext, name: str) -> tuple[Json | None, ShardRestore | None]:
    """Returns the `spec.bootstrap` and the `spec.shard.restore` of a shard, which are None if it restores nothing."""
    bootstrap, shard = context.attempt.body["spec"].get("bootstrap"), context.shards().get(name)
    part = _part_in(shard) if shard else None
    if bootstrap and shard and part and (shard.was_bootstrapped or not _is_restoring(context)):
        # The shard's bootstrap can no longer change. It stays, so that a volume that is lost now is restored again.
        return shard.body["spec"].get("bootstrap"), part.model_copy(update={"held": _is_restoring(context)})
    if bootstrap and _is_restoring(context) and (wanted := _wanted_part(context, name)):
        return bootstrap, wanted
    return None, None


async def track_restore(context: ClusterContext) -> None:
    """Discards the shards that were restored for an earlier spec, and sets `status.bootstrap` once all are restored.

    Raises `Halt` if the shards must not be written now.
    """
    resource, shards = context.resource, list(context.shards().values())
    if resource.status.bootstrap:
        return
    restored = [shard for shard in shards if shard.was_bootstrapped]
    if not _is_restoring(context):
        if resource.spec.bootstrap and restored:  # The cluster's status was lost.
            await _record_success(context, restored)
        elif resource.spec.bootstrap:
            raise Halt(_volumes_hold_data())
        return
    if resource.spec.bootstrap and has_data_on_pvcs(context.stored, context.children):
        raise Halt(_volumes_hold_data())
    # The newest backup can change between the Jobs of two shards.
    is_mixed = len({_result_of(shard).origin for shard in restored}) > 1
    if outdated := [shard for shard in restored if is_mixed or _is_outdated(context, shard)]:
        for shard in outdated:
            await delete_shard_with_pvcs(context.children, shard)
        message = f"The restore starts again for these shards: {', '.join(shard.name for shard in outdated)}."
        raise Halt(Waiting(Reason.RESTORING, message, runs.POLL_SECONDS))
    if resource.spec.bootstrap and len(restored) == resource.spec.shards:
        await _record_success(context, restored)


def is_under_way(context: ClusterContext) -> bool:
    """True while the shards are being restored, or wait for that. `spec.bootstrap` can still change meanwhile."""
    return bool(context.resource.spec.bootstrap) and _is_restoring(context) and not context.resource.spec.hibernated


def trouble_of_restore(context: ClusterContext) -> Waiting | Stalled | None:
    """Returns the state of a restore that is under way. A shard that has a problem comes before one that only waits."""
    if not is_under_way(context):
        return None
    pending = [shard for shard in context.shards().values() if not shard.was_bootstrapped]
    for shard in sorted(pending, key=lambda shard: not condition_of(shard.body, "Stalled")):
        ready = condition_of(shard.body, "Ready")
        if ready.get("observedGeneration") == shard.generation and ready["reason"] != Reason.RESTORING:
            message = f"The shard {shard.name} is not restored. {ready['message']}"
            return (Stalled if condition_of(shard.body, "Stalled") else Waiting)(ready["reason"], message)
    message = f"These shards are being restored: {', '.join(shard.name for shard in pending)}."
    return Waiting(Reason.RESTORING, message) if pending else None


def _is_restoring(context: ClusterContext) -> bool:
    """True until the shards have been allowed to start."""

    def may_have_started(shard: StoredRedis) -> bool:
        part = _part_in(shard)
        return shard.has_started or (part is not None and not part.held)

    return not (context.resource.status.bootstrap or any(map(may_have_started, context.shards().values())))


def _part_in(shard: StoredRedis) -> ShardRestore | None:
    stored = dig(shard.body, "spec", "shard", "restore")
    return ShardRestore.model_validate(stored) if stored else None


def _wanted_part(context: ClusterContext, name: str) -> ShardRestore | None:
    if name not in context.stored.wanted_shards:
        return None
    slots = even_share(names.shard_index(name), context.resource.spec.shards)
    return ShardRestore(slots=str(slots), requested_at=timestamp(context.stored.created_at))


def _result_of(shard: StoredRedis) -> BootstrapStatus:
    return BootstrapStatus.model_validate(shard.body["status"]["bootstrap"])


def _is_outdated(context: ClusterContext, shard: StoredRedis) -> bool:
    def target_of(body: Json) -> object:
        return dig(body, "spec", "bootstrap", "backup"), dig(body, "spec", "bootstrap", "archive")

    is_same_target = target_of(shard.body) == target_of(context.attempt.body)
    return shard.is_deleting or not is_same_target or _part_in(shard) != _wanted_part(context, shard.name)


async def _record_success(context: ClusterContext, shards: list[StoredRedis]) -> None:
    body, first = context.attempt.body, min(map(_result_of, shards), key=lambda result: result.restored_to)
    restored = BootstrapStatus(restored_to=first.restored_to, origin=first.origin)
    # This makes spec.bootstrap immutable, so the spec must still be the one that was restored.
    await context.cluster.status.write(
        RedisCluster.kind, body, {"bootstrap": restored.to_json()}, only_if=lambda now: now["spec"] == body["spec"]
    )
    context.servers.emit(Reason.RESTORED, f"Restored every shard as of {first.restored_to} from {first.origin}.")
    raise Halt(Waiting(Reason.RESTORING, f"The data as of {first.restored_to} is on the volumes of every shard.", 0))


def _volumes_hold_data() -> Stalled:
    message = (
        "Nothing was restored, because the PVCs of an earlier RedisCluster with this name hold data. Remove "
        "spec.bootstrap to continue with that data, or restore under another name."
    )
    return Stalled(Reason.VOLUMES_HOLD_DATA, message, _POLL_SECONDS)
