"""Reports a RedisCluster's shards and slots in status, and decides its conditions."""

from dataclasses import replace

from keelhold.api.base import Condition
from keelhold.api.cluster import RedisClusterStatus, Resharding, ShardStatus
from keelhold.api.quantity import parse_quantity
from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.redis.sharded.context import ClusterContext
from keelhold.redis.sharded.planner.steps import Report
from keelhold.redis.sharded.shards import is_ready
from keelhold.redis.stored import StoredRedis
from keelhold.resp.slots import ALL_SLOTS, Slots
from keelhold.runtime.conditions import condition
from keelhold.runtime.objects import condition_of, selector_text
from keelhold.runtime.outcome import Done, Stalled, Waiting

_PAUSED_MESSAGE = "The operator moves no slots and does not fail over until spec.paused is removed."


def report_shards(context: ClusterContext, report: Report) -> None:
    """Adds the shards, the progress of a resharding, and the conditions Available and Paused to the attempt."""
    shards = list(context.shards().values())
    started = [shard.status for shard in shards if shard.has_started]
    sizes = filter(None, (shard.status.volume_size for shard in shards))
    context.attempt.update_status(
        RedisClusterStatus(
            shard_count=len(shards),
            ready_shards=sum(map(is_ready, shards)),
            write_quorum=max((status.write_quorum or 0 for status in started), default=None),
            selector=selector_text({names.CLUSTER_LABEL: context.name}),
            shards=tuple(map(_shard_status, shards)),
            resharding=_progress(context, report),
            volume_size=max(sizes, key=parse_quantity, default=None),
        )
    )
    is_paused = context.resource.spec.paused
    paused = condition("Paused", True, Reason.PAUSED, _PAUSED_MESSAGE)
    context.attempt.conditions.append(paused if is_paused else condition("Paused", False, Reason.MANAGED))
    context.attempt.conditions.append(_available(shards, report))


def shards_outcome(context: ClusterContext, report: Report, awaiting_update: list[str]) -> Done | Waiting | Stalled:
    """Returns the most useful description of the shards and their slots. A cause comes before its symptom."""
    spec, shards = context.resource.spec, context.shards()
    if spec.paused and not shards:
        return Waiting(Reason.PAUSED, "The operator creates no shard until spec.paused is removed.")
    slots = Waiting(report.reason, report.message, needs_attention=report.needs_attention)
    if report.needs_attention and not spec.hibernated:
        return slots
    queue = f"These shards wait for their turn to be updated: {', '.join(awaiting_update)}."
    unready = [shard for shard in shards.values() if not is_ready(shard) and not shard.is_deleting]
    # A shard that waits for its slots only shows the symptom of another shard's problem, or of the coordinator's.
    if troubled := [shard for shard in unready if report.is_settled or shard.ready_reason != Reason.WAITING_FOR_SLOTS]:
        trouble = _trouble_of(min(troubled, key=lambda shard: (shard.is_available, not _is_stalled(shard))))
        return replace(trouble, message=f"{trouble.message} {queue}") if awaiting_update else trouble
    if awaiting_update:
        return Waiting(Reason.UPDATING, queue)
    if spec.hibernated:
        return Done(Reason.HIBERNATED, "The cluster is hibernated. No pod runs, and the PVCs are kept.")
    if not report.is_settled:
        return slots
    if surplus := [name for name in shards if name not in context.stored.wanted_shards]:
        return Waiting(Reason.RESHARDING, f"These shards are being removed: {', '.join(surplus)}.")
    return Done(Reason.PAUSED, _PAUSED_MESSAGE) if spec.paused else Done(report.reason, report.message)


def _is_stalled(shard: StoredRedis) -> bool:
    return bool(condition_of(shard.body, "Stalled"))


def _trouble_of(shard: StoredRedis) -> Waiting | Stalled:
    ready = condition_of(shard.body, "Ready")
    if not ready:
        return Waiting(Reason.STARTING, f"The shard {shard.name} is starting.")
    if ready["observedGeneration"] != shard.generation:
        return Waiting(Reason.UPDATING, f"The shard {shard.name} is being updated.")
    message = f"The shard {shard.name} is not ready. {ready['message']}"
    return Stalled(ready["reason"], message) if _is_stalled(shard) else Waiting(ready["reason"], message)


def _shard_status(shard: StoredRedis) -> ShardStatus:
    slots = shard.record.slots if shard.record else None
    return ShardStatus(
        name=shard.name,
        slots=slots.owned if slots else None,
        slot_count=len(Slots.parse(slots.owned)) if slots else 0,
        primary=shard.primary,
        ready_members=shard.status.ready_members or 0,
        reason=shard.ready_reason,
    )


def _progress(context: ClusterContext, report: Report) -> Resharding | None:
    before, wanted = context.resource.status.resharding, context.resource.spec.shards
    if report.is_settled:
        if before:
            context.servers.emit(Reason.RESHARDED, f"The slots have moved to match spec.shards, which is {wanted}.")
        return None
    earlier = before if before and before.shards == wanted else None
    if not report.slots_left and not (earlier and report.reason == Reason.RESHARDING):
        return earlier  # The report does not count the slots, or nothing has had to move.
    total = max(earlier.total_slots if earlier else 0, report.slots_left)
    moved = total - report.slots_left
    return Resharding(shards=wanted, total_slots=total, moved_slots=moved, source=report.source, target=report.target)


def _available(shards: list[StoredRedis], report: Report) -> Condition:
    if shard := next((shard for shard in shards if _slots_of(shard) and not shard.is_available), None):
        cause = condition_of(shard.body, "Available")
        message = f"The shard {shard.name} takes no writes. {cause.get('message', '')}".strip()
        return condition("Available", False, cause.get("reason", Reason.STARTING), message)
    if Slots.union(map(_slots_of, shards)) != ALL_SLOTS:
        return condition("Available", False, report.reason, report.message)
    return condition("Available", True, Reason.WRITABLE, "Every slot has a primary that accepts writes.")


def _slots_of(shard: StoredRedis) -> Slots:
    slots = shard.record.slots if shard.record else None
    return Slots.union(map(Slots.parse, (slots.owned, slots.leaving, slots.arriving) if slots else ()))
