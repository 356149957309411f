"""Holds the reconcile steps that create, update and remove the Redis object of each shard.

A shard's spec is a copy of the cluster's. A change reaches one shard at a time, so that a bad one stops at the first.
"""

from keelhold.api.base import Json
from keelhold.api.redis import Redis, Shard
from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.redis.failover.record import record_from_pvcs
from keelhold.redis.members.pods import cached_pods
from keelhold.redis.sharded.backups import restore
from keelhold.redis.sharded.backups.archive import has_archived_its_last_write
from keelhold.redis.sharded.backups.dataset import dataset_id_of
from keelhold.redis.sharded.backups.sync import settings_for_shards
from keelhold.redis.sharded.context import ClusterContext
from keelhold.redis.sharded.deletion import delete_shard_with_pvcs
from keelhold.redis.stored import StoredRedis
from keelhold.runtime.drift import digest
from keelhold.runtime.objects import condition_of, dig, present

# The cluster's own reconciler handles these fields for all shards. A shard gets only a part of the last two.
_CLUSTER_FIELDS = ("shards", "auth", "connectionSecret", "backup", "bootstrap")
_CONFIRMATIONS = (names.CONFIRM_MEMORY_CHANGE, names.CONFIRM_MODULE_REMOVAL)


async def ensure_shards(context: ClusterContext) -> list[str]:
    """Creates the missing shards, and updates those whose turn it is. Returns the shards that still wait for theirs."""
    existing, waiting = context.shards(), []
    if context.resource.spec.paused and not existing:
        return []  # The first shard fixes the dataset ID, and the user may still change the PVCs that it comes from.
    dataset_id = dataset_id_of(context.stored, context.children)
    desired = {name: _manifest(context, name, dataset_id) for name in context.stored.needed_shards(context.children)}
    current = {name for name, shard in existing.items() if name in desired and _is_current(shard, desired[name])}
    is_one_updating = any(_is_updating(context, existing[name]) for name in current)
    # A shard that is not ready goes first, because the change may be what it needs.
    for name in sorted(desired, key=lambda name: name in existing and is_ready(existing[name])):
        shard = existing.get(name)
        if shard and shard.is_deleting:
            continue
        if shard and shard.has_started and (context.resource.spec.paused or shard.paused):
            # Other changes wait, because they would otherwise begin in all shards at once when the pause ends.
            await context.children.amend(Redis.kind, shard.body, {"spec": {"paused": context.resource.spec.paused}})
            continue
        if shard and name not in current and not _must_not_wait(context, shard):
            if is_one_updating:
                waiting.append(name)
                await _pass_on_encryption(context, shard)
                continue
            is_one_updating = True
        await _pass_on_confirmations(context, StoredRedis(await context.children.apply(Redis.kind, desired[name])))
    return waiting


async def remove_empty_shards(context: ClusterContext) -> None:
    """Deletes each shard beyond `spec.shards`, with its PVCs, once it has no slots and no keys."""
    for name, shard in context.shards().items():
        if name in context.stored.wanted_shards or shard.is_deleting or not _is_empty(context, shard):
            continue
        if not await has_archived_its_last_write(context, shard):
            continue
        await delete_shard_with_pvcs(context.children, shard)
        context.servers.emit(Reason.SHARD_REMOVED, f"The shard {name} is empty, and is being deleted with its PVCs.")


def is_ready(shard: StoredRedis) -> bool:
    ready = condition_of(shard.body, "Ready")
    return ready.get("status") == "True" and ready.get("observedGeneration") == shard.generation


def _manifest(context: ClusterContext, name: str, dataset_id: str) -> Json:
    spec = {field: value for field, value in context.attempt.body["spec"].items() if field not in _CLUSTER_FIELDS}
    # Deleting a shard's Redis object by mistake must not delete its data. The cluster's finalizer deletes the PVCs.
    spec["persistence"] = spec["persistence"] | {"whenDeleted": "Retain"}
    bootstrap, part = restore.part_of(context, name)
    spec |= present({"backup": settings_for_shards(context), "bootstrap": bootstrap})
    image = _initial_image(context, name)
    spec["shard"] = Shard(cluster=context.name, initial_image=image, dataset_id=dataset_id, restore=part).to_json()
    annotations = present({names.RESTART: context.stored.annotations.get(names.RESTART)})
    annotations[names.REVISION_ANNOTATION] = digest([spec, annotations])
    return {"metadata": {"name": name, "annotations": annotations}, "spec": spec}


def _initial_image(context: ClusterContext, name: str) -> str | None:
    shards = context.shards()
    if name in shards:
        image: str | None = dig(shards[name].body, "spec", "shard", "initialImage")
        return image
    return next(filter(None, (shard.image for shard in shards.values() if shard.has_started)), None)


def _is_current(shard: StoredRedis, desired: Json) -> bool:
    revision = desired["metadata"]["annotations"][names.REVISION_ANNOTATION]
    return bool(shard.annotations.get(names.REVISION_ANNOTATION) == revision)


def _must_not_wait(context: ClusterContext, shard: StoredRedis) -> bool:
    """True if the shard is not serving, or is being hibernated or woken along with all the others."""
    return not shard.has_started or context.resource.spec.hibernated or shard.hibernated


def _is_updating(context: ClusterContext, shard: StoredRedis) -> bool:
    """True if the shard has yet to show that it works with its spec."""
    # A restart changes no generation, so the shard's Ready condition may be from before it.
    restart = shard.annotations.get(names.RESTART)
    pods = cached_pods(context.cluster.children(Redis.kind, shard.body), shard.name).values()
    if restart and any(pod.annotations.get(names.RESTART) != restart for pod in pods):
        return True
    if shard.ready_reason == Reason.MEMORY_FULL:  # That can last for good, and it hides the reason Updating.
        return not _has_applied_its_spec(context, shard)
    # A shard that waits for its slots may be waiting for the other shards to be corrected.
    return shard.has_started and not is_ready(shard) and shard.ready_reason != Reason.WAITING_FOR_SLOTS


def _has_applied_its_spec(context: ClusterContext, shard: StoredRedis) -> bool:
    loop = context.supervisor.loop_of(shard.body)
    seen = loop.last_pass.seen if loop and loop.last_pass else None
    return (
        condition_of(shard.body, "Ready")["observedGeneration"] == shard.generation
        and shard.status.image_trial is None
        and seen is not None
        and seen.serving_primary is not None
        and seen.all_in_sync(seen.wanted, seen.serving_primary)
        and not any(member.needs_new_pod for member in seen.members.values())
    )


async def _pass_on_confirmations(context: ClusterContext, shard: StoredRedis) -> None:
    confirmed = {name: str(shard.generation) for name in _CONFIRMATIONS if context.stored.has_confirmed(name)}
    if confirmed:
        await context.children.amend(Redis.kind, shard.body, {"metadata": {"annotations": confirmed}})


async def _pass_on_encryption(context: ClusterContext, shard: StoredRedis) -> None:
    """Turns encryption on for a shard that waits for its turn, because it would upload unencrypted data until then."""
    encryption = dig(context.attempt.body, "spec", "backup", "store", "encryption")
    store = dig(shard.body, "spec", "backup", "store")
    if encryption and store and "encryption" not in store:
        change = {"spec": {"backup": {"store": {"encryption": encryption}}}}
        await context.children.amend(Redis.kind, shard.body, change)


def _is_empty(context: ClusterContext, shard: StoredRedis) -> bool:
    if shard.has_started:
        slots = shard.record.slots if shard.record else None
        return slots is not None and slots.settled and not slots.owned
    # Its PVCs can be from an earlier cluster of this name, and a restore may be filling them.
    return not shard.has_bootstrap and not record_from_pvcs(
        shard.name, context.stored.pvcs(context.children, shard.name)
    )
