"""What the store holds of one installation."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from keelhold.archive.faults import Refusal
from keelhold.archive.layout import (
    BACKUP_RECORD,
    BACKUPS,
    BASES,
    HEAD_RECORD,
    LOG,
    TIMELINES,
    Backup,
    Base,
    Head,
    Segment,
    iso,
)
from keelhold.archive.store import Store


class Window(NamedTuple):
    """Seconds that can be restored, with both ends."""

    first: int
    last: int

    def __str__(self) -> str:
        return f"{iso(self.first)} to {iso(self.last)}"


@dataclass(frozen=True)
class Timeline:
    """The log of one primary, from one promotion on."""

    store: Store
    head: Head
    bases: tuple[Base, ...]
    """Those that the log has reached, oldest first."""

    @property
    def window(self) -> Window | None:
        return window_of(self.head, self.bases)

    def files(self) -> list[int]:
        return [int(name) for name in (self.store / LOG).folders() if name.isdigit()]

    def segments_of(self, file: int) -> list[Segment]:
        names = (self.store / LOG / f"{file:020}").names()
        return sorted(filter(None, (Segment.parse(file, name) for name in names)), key=lambda s: (s.start, -s.end))

    def chain(self, position: int, goal: int) -> Iterator[Segment]:
        """Segments that cover the log between two positions. Some may overlap, after an upload that was repeated."""
        while (file := position) < goal:
            for segment in self.segments_of(file):
                if segment.start <= position < min(segment.end, goal):
                    position = segment.end
                    yield segment
            if position == file:
                raise Refusal("ArchiveGap", f"the log of {self.store.path} has a gap at byte {position}")


def window_of(head: Head, bases: Iterable[Base]) -> Window | None:
    times = [base.time for base in bases if base.position <= head.position]
    first = max(head.start, min(times, default=head.through + 1))
    return Window(first, head.through) if first <= head.through else None


def timelines_of(installation: Store, *, skip_damaged: bool = False) -> list[Timeline]:
    """Oldest first."""
    found = []
    for name in (installation / TIMELINES).folders():
        folder = installation / TIMELINES / name
        try:
            head = Head.load(folder / HEAD_RECORD)
        except Refusal:
            if skip_damaged:
                continue
            raise
        if head:
            bases = filter(None, map(Base.parse, (folder / BASES).names()))
            found.append(Timeline(folder, head, tuple(base for base in bases if base.position <= head.position)))
    return sorted(found, key=lambda timeline: (timeline.head.since, timeline.head.epoch))


def backups_of(installation: Store, name: str = "") -> list[tuple[Store, Backup]]:
    """Oldest first, each with its folder. `name` is that of a backup or of its folder."""
    names = (each for each in (installation / BACKUPS).folders() if name in ("", each, each.rpartition("-")[0]))
    found = ((folder, Backup.load(folder / BACKUP_RECORD)) for folder in (installation / BACKUPS / n for n in names))
    return sorted(((folder, backup) for folder, backup in found if backup), key=lambda pair: pair[1].time)


def merged(windows: Iterable[Window | None]) -> list[Window]:
    result: list[Window] = []
    for window in sorted(filter(None, windows)):
        if result and window.first <= result[-1].last + 1:
            result[-1] = Window(result[-1].first, max(result[-1].last, window.last))
        else:
            result.append(window)
    return result
