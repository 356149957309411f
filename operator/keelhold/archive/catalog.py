"""Lists the timelines and backups of one dataset in object storage, and works out which times can be restored.

Restores, backup lookups and the sidecar use this module. It only reads.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import NamedTuple, TypeVar

from keelhold.archive.faults import Damaged, Refusal
from keelhold.archive.layout import (
    BACKUP_RECORD,
    BACKUPS,
    BASES,
    CLUSTER_BACKUP_RECORD,
    HEAD_RECORD,
    LOG,
    TIMELINES,
    Backup,
    Base,
    ClusterBackup,
    Head,
    Segment,
    iso,
)
from keelhold.archive.store import Store
from keelhold.archive.task import SHARDS
from keelhold.reasons import Reason

R = TypeVar("R", Backup, ClusterBackup)


class Window(NamedTuple):
    """A range of Unix seconds that can be restored. Both ends are included."""

    first: int
    last: int

    def __str__(self) -> str:
        return f"{iso(self.first)} to {iso(self.last)}"


@dataclass(frozen=True)
class Timeline:
    """The archived AOF of one primary, from its promotion on."""

    store: Store
    """The timeline's folder."""
    head: Head
    bases: tuple[Base, ...]
    """The bases whose position the uploaded AOF has reached, oldest first."""
    replaced_at: int | None = None
    """The Unix second in which a later primary began, or None if there is no later primary.

    A primary that is cut off from its group continues to upload, but from then on its data is not the group's.
    """

    unchanged_through: int = 0
    """The Unix second up to which the group accepted no write after this timeline's last write, or 0 if unknown."""

    @property
    def window(self) -> Window | None:
        """Returns the seconds that this timeline can restore, or None if there are none."""
        if not self.bases:
            return None
        first = max(self.head.start, self.bases[0].time)
        last = self.head.through if self.replaced_at is None else min(self.head.through, self.replaced_at - 1)
        last = max(last, self.unchanged_through)
        return Window(first, last) if first <= last else None

    def files(self) -> list[int]:
        """Lists object storage, and returns the byte offset at which each incremental AOF file begins, in order."""
        return [int(name) for name in (self.store / LOG).folders() if name.isdigit()]

    def segments_of(self, file: int) -> list[Segment]:
        """Returns the segments of the AOF file that begins at byte offset `file`, by start and then longest first."""
        names = (self.store / LOG / f"{file:020}").names()
        return sorted(filter(None, (Segment.parse(file, name) for name in names)), key=lambda s: (s.start, -s.end))

    def chain(self, position: int, goal: int) -> Iterator[Segment]:
        """Yields the segments that cover the AOF from byte offset `position` to `goal`. Raises `Refusal` at a gap.

        The last segment can end after `goal`, and segments can overlap after a repeated upload.
        """
        while (file := position) < goal:
            for segment in self.segments_of(file):
                if segment.start <= position < min(segment.end, goal):
                    position = segment.end
                    yield segment
            if position == file:
                message = (
                    f"the archived AOF in {self.store.path} has a gap at byte {position}; "
                    "restore to an earlier time or from a backup"
                )
                raise Refusal(Reason.ARCHIVE_GAP, message)


def timelines_of(dataset: Store) -> list[Timeline]:
    """Returns the timelines in a dataset's folder, oldest first.

    A timeline whose record is missing or damaged is left out, which makes a gap. If the record is damaged and the
    timeline may be the newest, `Damaged` is raised instead, because a restore would silently return older data.
    """
    found, damaged = [], []
    for name in (dataset / TIMELINES).folders():
        folder = dataset / TIMELINES / name
        try:
            head = Head.load(folder / HEAD_RECORD)
        except Damaged as damage:
            damaged.append((name, damage))
            continue
        if head:
            bases = tuple(base for base in _bases_in(folder) if base.position <= head.position)
            found.append(Timeline(folder, head, bases))
    for name, error in damaged:
        if _may_be_newest(name, _bases_in(dataset / TIMELINES / name), found):
            raise error
    ended = [replace(timeline, replaced_at=_replaced_at(timeline.head, found)) for timeline in found]
    ended.sort(key=lambda timeline: (timeline.head.since, timeline.head.epoch))
    return [
        replace(timeline, unchanged_through=_unchanged_through(timeline.head, successor))
        for timeline, successor in zip_longest(ended, ended[1:])
    ]


def _bases_in(timeline: Store) -> list[Base]:
    return list(filter(None, map(Base.parse, (timeline / BASES).names())))


def _may_be_newest(name: str, bases: list[Base], others: list[Timeline]) -> bool:
    """True unless one of `others` is known to be later than the timeline that has this folder name and these bases.

    The name begins with the epoch. Within one epoch, a timeline's bases are all older than those of its successor.
    """
    own = name[:10], max((base.time for base in bases), default=math.inf)
    return all(own >= (f"{other.head.epoch:010}", other.bases[-1].time if other.bases else 0) for other in others)


def _unchanged_through(head: Head, successor: Timeline | None) -> int:
    """Returns the last Unix second at which the group's data was still as this timeline left it, or 0 if unknown.

    Nothing is written between the end of one primary and the promotion of the next, however long that takes.
    """
    if not head.is_complete:
        return 0
    if successor is None:
        return head.last_write
    if successor.head.epoch != head.epoch + 1:
        return 0  # There may have been another primary between the two, whose timeline is missing.
    # After a crash, the successor can have writes that never reached this timeline, so any second that the successor
    # covers must be restored from the successor.
    first_of_successor = window.first if (window := successor.window) else successor.head.since
    return min(successor.head.promoted_at, first_of_successor) - 1


def _replaced_at(head: Head, timelines: list[Timeline]) -> int | None:
    """Returns the Unix second in which a primary with a higher epoch began, or None if there was no such primary.

    A higher epoch that ended before this timeline began is ignored, because a client can briefly forge a stamp.
    """
    higher = (timeline.head for timeline in timelines if timeline.head.epoch > head.epoch)
    return min(
        (other.since for other in higher if other.since > head.since or other.through >= head.since), default=None
    )


def backups_of(dataset: Store, name: str = "", *, skip_damaged: bool = False) -> list[tuple[Store, Backup]]:
    """Returns the folder and the record of each backup of a dataset, oldest first.

    If `name` is given, only backups with that name or that folder name are returned. A corrupt record raises `Damaged`,
    unless `skip_damaged` is set.
    """
    return _records_of(dataset, name, Backup, BACKUP_RECORD, skip_damaged)


def cluster_backups_of(
    dataset: Store, name: str = "", *, skip_damaged: bool = False
) -> list[tuple[Store, ClusterBackup]]:
    """Does the same as `backups_of` for the dataset of a RedisCluster."""
    return _records_of(dataset, name, ClusterBackup, CLUSTER_BACKUP_RECORD, skip_damaged)


def _records_of(dataset: Store, name: str, kind: type[R], record: str, skip_damaged: bool) -> list[tuple[Store, R]]:
    found = []
    for each in (dataset / BACKUPS).folders():
        folder = dataset / BACKUPS / each
        with suppress(Damaged) if skip_damaged else nullcontext():
            if name in ("", each, each.rpartition("-")[0]) and (backup := kind.load(folder / record)):
                found.append((folder, backup))
    return sorted(found, key=lambda pair: pair[1].time)


def is_cluster(dataset: Store) -> bool:
    """True if a RedisCluster wrote this dataset, and False if a Redis did or the folder is empty."""
    folders = dataset.folders()
    if SHARDS in folders or TIMELINES in folders:
        return SHARDS in folders
    return any(name.endswith(f"/{CLUSTER_BACKUP_RECORD}") for name in (dataset / BACKUPS).names())


def merged(windows: Iterable[Window | None]) -> list[Window]:
    """Returns the windows in order, with overlapping and adjacent windows joined. Each None is ignored."""
    result: list[Window] = []
    for window in sorted(filter(None, windows)):
        if result and window.first <= result[-1].last + 1:
            result[-1] = Window(result[-1].first, max(result[-1].last, window.last))
        else:
            result.append(window)
    return result
