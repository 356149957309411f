"""Defines the few keys that stand for a cluster's data. Each is in a hash slot of its own.

A set of keys is an integer with one bit for each. A dataset holds the *history* of a key: one bit for each overwrite
or deletion that led to its state. So an older value and a deleted key that came back both show as a missing write.
"""

from functools import lru_cache

from keelhold.resp.slots import SLOT_COUNT, Slots

KEY_COUNT = 16
ALL_KEYS = (1 << KEY_COUNT) - 1
MOST_WRITES_TO_A_KEY = 100

_SLOTS = [(2 * index + 1) * SLOT_COUNT // (2 * KEY_COUNT) for index in range(KEY_COUNT)]
_FIRST_KEYS_HISTORY = sum(1 << number * KEY_COUNT for number in range(MOST_WRITES_TO_A_KEY))


def write_bit(key, number):
    """Returns the bit of the key's write with this number."""
    return key << number * KEY_COUNT


def history_of(keys):
    """Returns the bits of every possible write to these keys."""
    return keys * _FIRST_KEYS_HISTORY


@lru_cache(maxsize=4096)
def keys_in(slot_bits):
    return sum(1 << index for index, slot in enumerate(_SLOTS) if slot_bits >> slot & 1)


@lru_cache(maxsize=4096)
def slots_of(keys):
    return Slots.of(slot for index, slot in enumerate(_SLOTS) if keys >> index & 1)


@lru_cache(maxsize=4096)
def keys_in_ranges(*texts):
    """Returns the keys in the slots that these fields of a role record list."""
    return keys_in(Slots.union(map(Slots.parse, texts)).bits)
