"""Combines the continuous archives of a RedisCluster's shards, and says when a shard's archive is complete."""

import time
from dataclasses import dataclass, field
from typing import NamedTuple

from keelhold.api.base import Condition
from keelhold.api.recovery import BackupStatus, Gap
from keelhold.api.times import second_of
from keelhold.reasons import Reason
from keelhold.redis.backups import runs
from keelhold.redis.backups.archiving import MOST_GAPS, ask_sidecar
from keelhold.redis.sharded.backups.sources import slots_of
from keelhold.redis.sharded.context import ClusterContext
from keelhold.redis.stored import StoredRedis
from keelhold.runtime.conditions import condition
from keelhold.runtime.objects import timestamp

_NOT_STARTED = ("", Reason.STARTING)
_START_SECONDS = 600  # An archive that begins this soon after its shard was created has all of that shard's writes.


class _Period(NamedTuple):
    """The times to which one shard can be restored. The integers are Unix seconds."""

    first: int
    last: str
    gaps: tuple[Gap, ...]
    created_at: int

    @property
    def started_by(self) -> int:
        return self.created_at + _START_SECONDS


@dataclass
class _Emptied:
    """Remembers the Unix second in which each shard was first found empty, by its UID and its last move."""

    seconds: dict[tuple[str, int], int] = field(default_factory=dict)


def combine(shards: list[StoredRedis], previous: BackupStatus) -> tuple[BackupStatus, Condition]:
    """Returns the status with the period to which every shard can be restored, and the condition Archiving."""
    return _with_common_period(shards, previous), _archiving(shards)


def _with_common_period(shards: list[StoredRedis], previous: BackupStatus) -> BackupStatus:
    periods = []
    for shard in shards:
        if (own := shard.status.backup) and own.recoverable_from and own.recoverable_to:
            periods.append(_Period(second_of(own.recoverable_from), own.recoverable_to, own.gaps, shard.created_at))
        elif slots_of(shard):
            return previous
    if not periods:
        return previous
    oldest = min(each.first for each in periods)
    # A shard that was added while the others were archiving had no slots before its own archive began.
    limits = (each.first for each in periods if not oldest < each.created_at <= each.first <= each.started_by)
    first, last = timestamp(max(limits)), min(each.last for each in periods)
    if last < first:
        return previous
    gaps = _merged([gap for each in periods for gap in each.gaps if gap.before > first and gap.after < last])
    return previous.model_copy(update={"recoverable_from": first, "recoverable_to": last, "gaps": gaps})


def _merged(gaps: list[Gap]) -> tuple[Gap, ...]:
    result: list[Gap] = []
    for gap in sorted(gaps, key=lambda gap: gap.after):
        if result and gap.after < result[-1].before:
            result[-1] = Gap(after=result[-1].after, before=max(gap.before, result[-1].before))
        else:
            result.append(gap)
    return tuple(result[-MOST_GAPS:])


def _archiving(shards: list[StoredRedis]) -> Condition:
    conditions = ((shard, shard.status.condition("Archiving")) for shard in shards)
    # A shard without slots has nothing to archive yet, but a fault of its archive would block its removal.
    failing = [
        (shard.name, each)
        for shard, each in conditions
        if each.status != "True" and (slots_of(shard) or each.reason not in _NOT_STARTED)
    ]
    if not failing:
        return condition("Archiving", True, Reason.ARCHIVING, "Every shard's AOF is being uploaded to object storage.")
    name, worst = min(failing, key=lambda pair: pair[1].reason in _NOT_STARTED)
    message = f"The shard {name} is not archiving. {worst.message}".strip()
    return condition("Archiving", False, worst.reason or Reason.STARTING, message)


async def has_archived_its_last_write(context: ClusterContext, shard: StoredRedis) -> bool:
    """True if an empty shard may be deleted, as far as its archive is concerned. Otherwise it asks for a reconcile.

    Without the write that empties its slot marker, a restore could not tell the shard from one whose uploads stopped.
    """
    slots = shard.record.slots if shard.record else None
    if not (context.resource.spec.archiving and shard.has_continuous_archive and slots):
        return True
    emptied = context.servers.states.get(_Emptied).seconds
    second = emptied.setdefault((shard.uid, slots.generation), int(time.time()))
    pod = context.servers.pods().get(shard.primary or "")
    report = await ask_sidecar(pod.address) if pod and pod.address else None
    if report and report.windows and report.windows[-1][1] >= second:
        return True
    context.servers.revisit_after(runs.POLL_SECONDS)
    return False
