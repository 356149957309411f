"""Represents sets of hash slots, and the marker with which a shard's data says which slots it holds.

Both the operator and the backup containers use this module.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Self

SLOT_COUNT = 16384

MARKER_FUNCTION = "keelhold_slots"
"""The name of the function that returns a shard's slot marker, and of that function's library."""
READ_MARKER = ("FCALL_RO", MARKER_FUNCTION, 0)
READ_MARKER_SIGNATURE = (*READ_MARKER, "signature")

_RANGE = re.compile(r"([0-9]{1,5})(?:-([0-9]{1,5}))?")
_MARKER = re.compile(r"1:([0-9]{1,18}):([-,0-9]*)")


@dataclass(frozen=True, repr=False)
class Slots:
    """An immutable set of hash slots. Its text form is a list of ranges, such as `0-5460,9000`."""

    bits: int = 0
    """One bit for each slot, with slot 0 as the lowest."""

    @classmethod
    def between(cls, first: int, last: int) -> Self:
        """Returns the slots from `first` to `last`, both included. Raises `ValueError` if that is no valid range."""
        if not 0 <= first <= last < SLOT_COUNT:
            raise ValueError(f"{first}-{last} is not a range of hash slots")
        return cls((1 << last + 1) - (1 << first))

    @classmethod
    def of(cls, slots: Iterable[int]) -> Self:
        return cls.union(cls.between(slot, slot) for slot in slots)

    @classmethod
    def union(cls, sets: Iterable["Slots"]) -> Self:
        bits = 0
        for each in sets:
            bits |= each.bits
        return cls(bits)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Returns the slots in a text that `str` has produced. Raises `ValueError` for any other text."""
        matches = [_RANGE.fullmatch(part) for part in text.split(",")] if text else []
        if not all(matches):
            raise ValueError("this is not a list of hash slots such as 0-5460,9000")
        return cls.union(cls.between(int(each[1]), int(each[2] or each[1])) for each in matches if each)

    def ranges(self) -> Iterator[tuple[int, int]]:
        """Yields the first and the last slot of each run of consecutive slots, in ascending order."""
        for run in re.finditer("1+", f"{self.bits:b}"[::-1]):
            yield run.start(), run.end() - 1

    def lowest(self, count: int) -> Self:
        """Returns the `count` lowest slots, or all of them if there are fewer."""
        first_left_out = next(islice(self, count, None), SLOT_COUNT)
        return type(self)(self.bits & (1 << first_left_out) - 1)

    def highest(self, count: int) -> Self:
        return self - self.lowest(max(len(self) - count, 0))

    def __iter__(self) -> Iterator[int]:
        return (slot for first, last in self.ranges() for slot in range(first, last + 1))

    def __len__(self) -> int:
        return self.bits.bit_count()

    def __contains__(self, slot: int) -> bool:
        return bool(self.bits >> slot & 1)

    def __or__(self, other: "Slots") -> Self:
        return type(self)(self.bits | other.bits)

    def __and__(self, other: "Slots") -> Self:
        return type(self)(self.bits & other.bits)

    def __sub__(self, other: "Slots") -> Self:
        return type(self)(self.bits & ~other.bits)

    def __le__(self, other: "Slots") -> bool:
        return not self.bits & ~other.bits

    def __str__(self) -> str:
        return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in self.ranges())

    def __repr__(self) -> str:
        return f"Slots({self})"


NO_SLOTS = Slots()
ALL_SLOTS = Slots.between(0, SLOT_COUNT - 1)


def even_share(index: int, shards: int) -> Slots:
    """Returns the slots of shard number `index` in a new cluster with this many shards."""
    return Slots.between(index * SLOT_COUNT // shards, (index + 1) * SLOT_COUNT // shards - 1)


class SlotMarker(NamedTuple):
    """Says for which slots a shard's data is complete. Like the stamp, it is replicated and saved with the keys.

    While slots move, a shard can also hold copies of keys in other slots, and two shards' markers can list one slot.
    `owners` says which of them counts.
    """

    generation: int
    """The number of the last move that the shard took part in. The moves of one cluster are numbered in order."""
    slots: Slots

    @classmethod
    def parse(cls, reply: object) -> Self | None:
        """Returns the marker in a reply to `READ_MARKER`, or None if the reply is anything else."""
        match = _MARKER.fullmatch(reply) if isinstance(reply, str) else None
        try:
            return cls(int(match[1]), Slots.parse(match[2])) if match else None
        except ValueError:
            return None

    def __str__(self) -> str:
        return f"1:{self.generation}:{self.slots}"

    @property
    def command(self) -> tuple[str, ...]:
        """The command that stores this marker without a signature, for data that belongs to no shard yet."""
        return self.signed_command("")

    def signed_command(self, signature: str) -> tuple[str, ...]:
        """Returns the command that stores this marker with a hexadecimal signature."""
        library = (
            f"#!lua name={MARKER_FUNCTION}\n"
            f"redis.register_function{{function_name='{MARKER_FUNCTION}', flags={{'no-writes', 'allow-stale'}}, "
            f"callback=function(keys, args) return args[1] and '{signature}' or '{self}' end}}"
        )
        return "FUNCTION", "LOAD", "REPLACE", library


def owners(markers: dict[str, SlotMarker]) -> dict[str, Slots]:
    """Returns the slots for which each shard has the latest data, given the shards' markers by name.

    A slot that several markers list belongs to the highest generation. Among equals, the first shard gets it.
    """
    found, taken = {}, NO_SLOTS
    for name, marker in sorted(markers.items(), key=lambda item: -item[1].generation):
        found[name], taken = marker.slots - taken, taken | marker.slots
    return found
