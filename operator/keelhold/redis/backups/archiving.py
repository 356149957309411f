"""Asks the primary's sidecar how the archive stands, and puts that in status with few writes."""

import asyncio
import time
from contextlib import closing
from itertools import pairwise

from keelhold.api.base import Condition, Json
from keelhold.api.redis import Redis
from keelhold.api.times import second_of
from keelhold.archive.reports import Report
from keelhold.archive.task import REPORT_PORT
from keelhold.redis import names
from keelhold.redis.backups.figures import Figures
from keelhold.redis.observer import address_of
from keelhold.runtime.conditions import RECONCILE_AT, condition
from keelhold.runtime.kinds import POD
from keelhold.runtime.objects import condition_of, dig, timestamp
from keelhold.runtime.reconciler import Attempt

_TIMEOUT = 1.0
_INTERVAL = 15.0
_WHILE_UNWELL = 3.0
_TOLERATED_LAG = 45  # A failover, a heartbeat and one interval fit within it.
_REFRESH_SECONDS = 60
_IDLE_REFRESH_SECONDS = 3600
_MOST_GAPS = 10
_WINDOW_FIELDS = ("recoverableFrom", "recoverableTo", "gaps")


async def follow_archive(redis: Redis, attempt: Attempt, figures: Figures, status: Json) -> None:
    if not redis.spec.archiving:
        status.update(dict.fromkeys(_WINDOW_FIELDS))
        attempt.dropped_conditions.append("Archiving")
    elif redis.spec.hibernated:
        attempt.conditions.append(condition("Archiving", False, "Hibernated", "No member runs."))
    if not redis.spec.archiving or redis.spec.hibernated:
        figures.archived_to = None
        return
    pod = attempt.children.cached(POD, redis.status.primary or "")
    has_sidecar = names.TASK_ANNOTATION in dig(pod, "metadata", "annotations", default={})
    report = await _ask(address) if has_sidecar and (address := address_of(pod)) else None
    figures.archived_to = figures.archived_to or time.time()
    figures.backlog = report.backlog if report else 0
    if report and report.windows:
        figures.archived_to = report.windows[-1][1]
        is_asked = redis.metadata.annotations.get(RECONCILE_AT) != redis.status.last_handled_reconcile_at
        _note_windows(report, status, at_once=is_asked)
    is_current = time.time() - figures.archived_to < _TOLERATED_LAG
    if is_current and report and report.windows:
        attempt.conditions.append(condition("Archiving", True, "Archiving", "The primary's log is reaching the store."))
    elif not (is_current and condition_of(attempt.body, "Archiving").get("status") == "True"):
        attempt.conditions.append(_trouble(redis.status.primary, report, has_sidecar))
    attempt.revisits.append(_INTERVAL if report and report.windows and not report.reason else _WHILE_UNWELL)


def _note_windows(report: Report, status: Json, *, at_once: bool) -> None:
    gaps = [{"after": timestamp(a[1]), "before": timestamp(b[0])} for a, b in pairwise(report.windows)][-_MOST_GAPS:]
    first, last = report.windows[0][0], report.windows[-1][1]
    noted = second_of(status["recoverableTo"]) if "recoverableTo" in status else 0
    interval = _REFRESH_SECONDS if report.last_write > noted else _IDLE_REFRESH_SECONDS
    has_changed = (timestamp(first), gaps) != (status.get("recoverableFrom"), status.get("gaps", []))
    if at_once or has_changed or last - noted >= interval:
        status.update(recoverableFrom=timestamp(first), recoverableTo=timestamp(last), gaps=gaps)


def _trouble(primary: str | None, report: Report | None, has_sidecar: bool) -> Condition:
    if not has_sidecar:
        reason, message = "Starting", "It begins once the primary has a pod with the sidecar."
    elif report is None:
        reason = "SidecarUnreachable"
        message = f"The container archive of {primary} does not answer the operator on port {REPORT_PORT}."
    elif report.reason:
        reason, message = report.reason, f"The log is not reaching the store, as {report.message}."
    elif report.windows:
        reason, message = "Lagging", "The store takes the log more slowly than it is written, or does not answer."
    else:
        reason, message = "Starting", "The timeline's first base is on its way to the store."
    return condition("Archiving", False, reason, message)


async def _ask(address: str) -> Report | None:
    try:
        async with asyncio.timeout(_TIMEOUT):
            reader, writer = await asyncio.open_connection(address, REPORT_PORT)
            with closing(writer):
                return Report.loads(await reader.readline())
    except (OSError, ValueError):
        return None
