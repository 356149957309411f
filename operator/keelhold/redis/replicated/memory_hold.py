"""Holds back a change of the memory settings that would evict keys, block writes or get a member killed.

The check runs before the steps of a reconcile, and gives them a spec without the held change. So the change reaches
neither a running server nor a pod that is recreated meanwhile. It is checked again in every reconcile, and goes ahead
once the data fits or the user confirms it.
"""

import time
from contextlib import suppress
from dataclasses import replace

from keelhold.api.redis import RedisSpec
from keelhold.api.sizing import maxmemory, memory_limit
from keelhold.redis import names
from keelhold.redis.config import memory_changes as changes
from keelhold.redis.config.memory_usage import Usage, mebibytes, tolerance
from keelhold.redis.replicated.context import MemoryHold, ReconcileContext
from keelhold.redis.replicated.memory_status import applied_settings, history_of, shown_usage
from keelhold.resp.errors import Lost


async def hold_harmful_memory_change(context: ReconcileContext) -> ReconcileContext:
    """Returns the context for the steps: the same one, or one whose spec keeps the memory settings in effect."""
    redis, wanted, applied = context.redis, context.redis.spec, applied_settings(context)
    is_confirmed = redis.metadata.annotations.get(names.CONFIRM_MEMORY_CHANGE) == str(redis.metadata.generation)
    if applied is None or is_confirmed or wanted.paused:
        return context
    running = changes.with_settings(wanted, applied)
    has_less_room, has_lower_limit = changes.has_less_room(running, wanted), changes.has_lower_limit(running, wanted)
    has_other_policy = changes.changes_what_is_evicted(running, wanted)
    if not (has_less_room or has_lower_limit or has_other_policy):
        return context

    used = await _data_size(context)
    if used is None:
        if not context.has_started:
            return context
        problem, spec = "The operator has not been able to measure the data yet.", running
    elif has_less_room and changes.is_full(wanted, used):
        problem, spec = _describe_too_little_room(wanted), running
    elif has_lower_limit and changes.cannot_fork(wanted, used):
        problem, spec = _describe_low_limit(wanted), running
    elif has_other_policy and changes.is_full(running, used):
        # More memory in the same edit goes ahead, and the policy follows as soon as the primary has that memory.
        problem, spec = _describe_policy(running, wanted), changes.with_policy_of(wanted, running)
    else:
        return context
    hold = MemoryHold(problem, keeps_pods=spec is running)
    held = replace(context, redis=redis.model_copy(update={"spec": spec}), memory_hold=hold)
    return replace(held, memory_hold=replace(hold, message=_message(held, problem)))


async def _data_size(context: ReconcileContext) -> int | None:
    """Returns the bytes that the data needs, without the replication backlog, or None if that is not known."""
    history, stored = history_of(context), context.redis.status.memory
    if context.snapshot and (primary := context.snapshot.primary):
        # The last pass is up to a second old, and so may lack what was written just before the edit.
        with suppress(Lost, TimeoutError):
            (info,) = await context.servers.ask(primary, [("INFO", "server", "memory", "replication", "stats")])
            if usage := Usage.of(str(info)):
                history.record(usage, time.monotonic())
    measured = history.usage.used - history.usage.backlog if history.usage else None
    if context.snapshot and context.snapshot.primary:
        return measured
    if context.snapshot is None and context.pods():
        return None  # The operator has just started, and the data may have grown while it was down.
    if stored is None or stored.used_bytes is None:
        return measured
    # The members that respond may not have all the data, and the figure in status may be a little too low.
    margin = 0 if context.redis.spec.hibernated else tolerance(stored.used_bytes)
    return max(measured or 0, stored.used_bytes + margin)


def _describe_too_little_room(wanted: RedisSpec) -> str:
    limit = memory_limit(wanted.resources)
    effect = "refuse writes" if changes.policy_of(wanted) == "noeviction" else "evict keys"
    return (
        f"The spec allows {mebibytes(maxmemory(wanted) or limit)} (maxmemory) within a memory limit of "
        f"{mebibytes(limit)}, and the replication backlog takes {mebibytes(changes.backlog_of(wanted))} of "
        f"maxmemory. The data would fill the rest, so the primary would {effect}."
    )


def _describe_low_limit(wanted: RedisSpec) -> str:
    return (
        f"The memory limit of {mebibytes(memory_limit(wanted.resources))} in the spec is less than twice the data, so "
        "a member could be killed during an AOF rewrite or a full sync."
    )


def _describe_policy(running: RedisSpec, wanted: RedisSpec) -> str:
    old, new = changes.policy_of(running), changes.policy_of(wanted)
    if new == "noeviction":
        effect = "refuse writes"
    elif old.startswith("allkeys"):
        effect = "refuse writes once no key with an expiry is left"
    else:
        effect = "evict keys that it keeps now"
    return (
        f"The data fills the current maxmemory of {mebibytes(maxmemory(running))}, so with the maxmemory-policy {new} "
        f"instead of {old}, the primary would {effect}."
    )


def _message(context: ReconcileContext, problem: str) -> str:
    used = shown_usage(context)
    usage = "" if used is None else f"The primary's last measured memory use is about {mebibytes(used)}. "
    command = context.command_to_confirm(names.CONFIRM_MEMORY_CHANGE)
    return (
        f"The change of the memory settings is held. {usage}{problem} Undo the change, allow more memory, or delete "
        f"keys. To go ahead anyway, run `{command}`."
    )
