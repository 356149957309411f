"""Tests sets of hash slots against Python's own sets, and the slot marker's format."""

import random

import pytest

from keelhold.resp.slots import ALL_SLOTS, NO_SLOTS, SLOT_COUNT, SlotMarker, Slots, even_share, owners


def random_set(chance):
    starts = [0, SLOT_COUNT - 3, *chance.sample(range(SLOT_COUNT), 3)]
    runs = (range(start, min(start + chance.randint(0, 4), SLOT_COUNT)) for start in starts)
    return {slot for run in runs for slot in run}


@pytest.mark.parametrize("seed", range(20))
def test_slots_behave_like_a_set_and_survive_their_text_form(seed):
    chance = random.Random(seed)
    left, right, count = random_set(chance), random_set(chance), chance.randint(1, 12)
    ours, theirs = Slots.of(left), Slots.of(right)
    assert (Slots.parse(str(ours)), len(ours), ours <= theirs) == (ours, len(left), left <= right)
    found = [ours | theirs, ours & theirs, ours - theirs, ours.lowest(count), ours.highest(count)]
    expected = [left | right, left & right, left - right, sorted(left)[:count], sorted(left)[-count:]]
    assert [list(each) for each in found] == [sorted(each) for each in expected]


@pytest.mark.parametrize("text", ["16384", "5-4", "1,", "-1", "1-2-3", " 1", "1\n", "\u0661"])
def test_text_that_is_not_a_list_of_slots_is_refused(text):
    with pytest.raises(ValueError, match="hash slots"):
        Slots.parse(text)


@pytest.mark.parametrize("shards", [1, 3, 7, 32])
def test_even_shares_cover_every_slot_once(shards):
    shares = [even_share(index, shards) for index in range(shards)]
    sizes = [len(share) for share in shares]
    assert (Slots.union(shares), sum(sizes), max(sizes) - min(sizes) <= 1) == (ALL_SLOTS, SLOT_COUNT, True)


@pytest.mark.parametrize(
    ("stored", "marker"),
    [
        ("1:7:0-5460,9000", SlotMarker(7, Slots.between(0, 5460) | Slots.of([9000]))),
        ("1:0:", SlotMarker(0, NO_SLOTS)),
    ],
)
def test_a_marker_of_format_1_is_read_and_written_unchanged(stored, marker):
    assert (SlotMarker.parse(stored), str(marker)) == (marker, stored)


@pytest.mark.parametrize("reply", [None, 1, "", "2:7:0-1", "1:7:9-1", "1:x:0", "1:7:0' end}"])
def test_any_other_reply_is_no_marker(reply):
    assert SlotMarker.parse(reply) is None


def test_a_slot_in_two_markers_belongs_to_the_later_generation():
    markers = {"source": SlotMarker(1, Slots.parse("0-9")), "target": SlotMarker(2, Slots.parse("8-12"))}
    assert owners(markers) == {"source": Slots.parse("0-7"), "target": Slots.parse("8-12")}
