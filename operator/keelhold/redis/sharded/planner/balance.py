"""Works out how many slots each shard should have, so that they are even and as few as possible have to move."""

from collections.abc import Mapping

from keelhold.resp.slots import NO_SLOTS, SLOT_COUNT, Slots


def target_counts(owned: Mapping[str, Slots], wanted: tuple[str, ...]) -> dict[str, int]:
    """Returns the number of slots for each wanted shard. Those that already have the most get the remainder."""
    share, remainder = divmod(SLOT_COUNT, len(wanted))
    fullest = sorted(wanted, key=lambda name: -min(len(owned.get(name, NO_SLOTS)), share + 1))[:remainder]
    return {name: share + (name in fullest) for name in wanted}


def surpluses(owned: Mapping[str, Slots], wanted: tuple[str, ...]) -> dict[str, int]:
    """Returns how many slots each shard has too many. The number is negative for a shard that has too few."""
    targets = target_counts(owned, wanted)
    return {name: len(owned.get(name, NO_SLOTS)) - targets.get(name, 0) for name in (*owned, *wanted)}
