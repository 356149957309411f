"""Holds the reconcile steps that ask a shard for a change of roles: on a user's behalf, or to spread the primaries."""

import time
from collections import Counter

from keelhold.api.cluster import RedisClusterStatus
from keelhold.api.redis import Redis
from keelhold.api.times import second_of
from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.redis.sharded.context import ClusterContext
from keelhold.redis.sharded.shards import is_ready
from keelhold.redis.stored import StoredRedis

_REFUSALS = {
    names.SWITCHOVER: Reason.SWITCHOVER_REFUSED,
    names.REPLACE: Reason.REPLACE_REFUSED,
    names.FORCE_PRIMARY: Reason.OVERRIDE_IGNORED,
}
_SPREAD_SUFFIX = "@spread-"
# A node that has just come back, or a drain that is under way, may change the picture again.
_SPREAD_AFTER_SECONDS = 30


async def ignore_initial_requests(context: ClusterContext) -> None:
    """Marks the requests that a new RedisCluster was created with as handled, as `pass_on_requests` does."""
    if context.resource.status.observed_generation is None:
        await pass_on_requests(context)


async def pass_on_requests(context: ClusterContext) -> None:
    """Copies each new value of a request annotation to the shard of the member that it names, which then acts on it."""
    status, shards = context.resource.status, context.shards()
    requests = {name: value for name in _REFUSALS if (value := context.stored.annotations.get(name))}
    # A manifest that is applied again may still hold the requests that an earlier cluster has acted on.
    handled = requests if status.observed_generation is None else status.handled_requests or {}
    for annotation, reason in _REFUSALS.items():
        before, now = handled.get(annotation), requests.get(annotation)
        if before == now:
            continue
        former, shard = (shards.get(names.group_of(names.named_member(value))) for value in (before, now))
        if former and former is not shard and former.annotations.get(annotation) == before:
            await _annotate(context, former, annotation, None)
        if shard:
            await _annotate(context, shard, annotation, now)
        elif now:
            message = f"The request {annotation}={now!r} was not carried out. Name a pod, such as {context.name}.0-1."
            context.servers.emit(reason, message, warning=True)
    context.attempt.update_status(RedisClusterStatus(handled_requests=requests or None))


async def spread_primaries(context: ClusterContext) -> None:
    """Requests one switchover if it would move a primary to a node that has at least two fewer of them."""
    ready, shards = context.resource.status.condition("Ready"), context.shards().values()
    if ready.reason != Reason.HEALTHY or not ready.last_transition_time or not all(map(_is_at_rest, shards)):
        return
    members = {shard.name: shard.status.members for shard in shards}
    count = Counter(each.node for group in members.values() for each in group if each.role == "Primary")
    options = [
        (count[primary.node] - count[replica.node], shard, replica.name)
        for shard in shards
        for primary in members[shard.name]
        if primary.role == "Primary" and not _was_chosen_by_user(shard)
        for replica in members[shard.name]
        if replica.role == "Replica"
    ]
    gain, shard, member = max(options, key=lambda option: option[0], default=(0, None, ""))
    if gain < 2 or shard is None or shard.record is None:
        return
    if (left := second_of(ready.last_transition_time) + _SPREAD_AFTER_SECONDS - time.time()) > 0:
        context.servers.revisit_after(left)
    else:
        await _annotate(context, shard, names.SWITCHOVER, f"{member}{_SPREAD_SUFFIX}{shard.record.epoch}")


def _is_at_rest(shard: StoredRedis) -> bool:
    """True if the shard is ready, has no request pending, and its status shows the primary of its role record."""
    record = shard.record
    is_spent = record is not None and record.spent_switchover == shard.annotations.get(names.SWITCHOVER)
    is_current = shard.status.serving_primary == shard.primary and not shard.is_changing_primary
    return is_ready(shard) and is_spent and is_current


def _was_chosen_by_user(shard: StoredRedis) -> bool:
    request = shard.annotations.get(names.SWITCHOVER, "")
    return _SPREAD_SUFFIX not in request and names.named_member(request) == shard.primary


async def _annotate(context: ClusterContext, shard: StoredRedis, annotation: str, value: str | None) -> None:
    await context.children.amend(Redis.kind, shard.body, {"metadata": {"annotations": {annotation: value}}})
