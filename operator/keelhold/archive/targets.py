"""Finds what in the store makes up the target of a restore. Where it could be one of two things, it refuses."""

import time
from dataclasses import dataclass

from keelhold.archive.catalog import Timeline, backups_of, merged, timelines_of
from keelhold.archive.faults import Refusal
from keelhold.archive.layout import BASES, Base, Segment, Snapshot, iso
from keelhold.archive.store import Missing, Store
from keelhold.archive.task import Task

_LIVE_SECONDS = 30
_PATIENCE_SECONDS = 15
_MOST_WINDOWS = 6


@dataclass(frozen=True)
class Recipe:
    folder: Store
    """Holds the snapshot."""
    snapshot: Snapshot
    time: int
    """The second that it restores. For a flush, only the last segment can tell."""
    timeline: Timeline | None = None
    position: int = 0
    segments: tuple[Segment, ...] = ()


def find(store: Store, task: Task) -> tuple[str, Recipe]:
    """The installation, and the recipe."""
    found, missed = {}, []
    for installation in [task.id] if task.id else store.folders():
        outcome = _recipe(store / installation, task)
        if isinstance(outcome, Recipe):
            found[installation] = outcome
        else:
            missed.append(f"installation {installation} {outcome}")
    if len(found) > 1:
        choices = ", ".join(f"{installation} (to {iso(recipe.time)})" for installation, recipe in found.items())
        raise Refusal(
            "AmbiguousSource", f"several installations were named {store.path}. Set source.id to one: {choices}"
        )
    if not found and not missed:
        raise Refusal("NothingToRestore", f"the store holds nothing of {store.path}: check the source and the url")
    if not found:
        raise Refusal("TargetNotInArchive", "; ".join(missed))
    return found.popitem()


def _recipe(installation: Store, task: Task) -> Recipe | str:
    """Or what the installation has in its place."""
    if task.from_backup:
        return _from_backup(installation, task.backup) or f"has no backup {task.backup}".strip()
    timelines = _caught_up(installation, min(task.asked_at, task.time or task.asked_at))
    if task.before_flush:
        return _before_flush(timelines) or f"has no FLUSHALL or FLUSHDB in its log, which {_coverage(timelines)}"
    if task.time is not None:
        return _at(timelines, task.time) or f"lacks {iso(task.time)}: its log {_coverage(timelines)}"
    backup, newest = _from_backup(installation, ""), _newest([each for each in timelines if each.window])
    if newest and not (backup and backup.time > newest.head.through):
        return _replay(newest, newest.bases[-1], newest.head.position, max(newest.head.through, newest.head.last_write))
    return backup or "has no backup and no log"


def _caught_up(installation: Store, second: int) -> list[Timeline]:
    """A source that still runs is a few seconds behind, and those may hold the very write that matters."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        timelines = timelines_of(installation)
        through = max((timeline.head.through for timeline in timelines), default=0)
        if not time.time() - _LIVE_SECONDS < through < second or time.monotonic() > deadline:
            return timelines
        time.sleep(0.5)


def _from_backup(installation: Store, name: str) -> Recipe | None:
    backups = backups_of(installation, name)
    return Recipe(*backups[-1], backups[-1][1].time) if backups else None


def _newest(timelines: list[Timeline]) -> Timeline | None:
    """A primary that was cut off goes on shipping, so among those that overlap the epoch decides."""
    began = max((timeline.head.since for timeline in timelines), default=0)
    last = [timeline for timeline in timelines if timeline.head.through >= began or timeline.head.since == began]
    return max(last, key=lambda timeline: (timeline.head.epoch, timeline.head.since), default=None)


def _at(timelines: list[Timeline], second: int) -> Recipe | None:
    covering = [each for each in timelines if (window := each.window) and window.first <= second <= window.last]
    # A replica stamps a write when it applies it, so the primary of the time knows best.
    timeline = _newest([each for each in covering if each.head.since <= second]) or next(iter(covering), None)
    if timeline is None:
        return None
    base = [base for base in timeline.bases if base.time <= second][-1]
    return _replay(timeline, base, timeline.head.position, second)


def _before_flush(timelines: list[Timeline]) -> Recipe | None:
    remaining = [timeline for timeline in timelines if timeline.bases]
    while timeline := _newest(remaining):
        remaining.remove(timeline)
        for file in reversed([file for file in timeline.files() if file >= timeline.bases[0].position]):
            if flushes := [segment for segment in timeline.segments_of(file) if segment.has_flush]:
                last = max(flushes, key=lambda segment: segment.end)
                base = [base for base in timeline.bases if base.position <= file][-1]
                # A later segment that is missing could hold a later flush.
                list(timeline.chain(file, timeline.head.position))
                before = tuple(timeline.chain(base.position, last.start))
                return Recipe(*_snapshot(timeline, base), last.last_write, timeline, base.position, (*before, last))
    return None


def _replay(timeline: Timeline, base: Base, goal: int, second: int) -> Recipe:
    segments = []
    for segment in timeline.chain(base.position, goal):
        segments.append(segment)
        if segment.last_write > second:
            break
    return Recipe(*_snapshot(timeline, base), second, timeline, base.position, tuple(segments))


def _snapshot(timeline: Timeline, base: Base) -> tuple[Store, Snapshot]:
    record = timeline.store / BASES / f"{base.stem}.json"
    if snapshot := Snapshot.load(record):
        return timeline.store / BASES, snapshot
    raise Missing(record.path)


def _coverage(timelines: list[Timeline]) -> str:
    windows = merged(timeline.window for timeline in timelines)
    return f"covers {', and '.join(map(str, windows[-_MOST_WINDOWS:]))}" if windows else "is empty"
