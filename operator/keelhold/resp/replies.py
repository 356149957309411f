"""Parses the replies in which a server describes itself: the output of INFO, and its stamp.

A stamp is a marker that the operator stores with the data. It says which dataset the server holds, and the last role
change that the data includes. Both the operator and the backup containers use this module.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

STAMP_FUNCTION = "keelhold_stamp"
# With the argument "full", the function also returns the time of the promotion and a signature. A function that an
# older operator wrote ignores the argument.
READ_FULL_STAMP = ("FCALL_RO", STAMP_FUNCTION, 0, "full")
# With a second argument, it also returns the stamp's `Lineage`. The sidecars do not ask for that.
READ_STAMP_WITH_LINEAGE = (*READ_FULL_STAMP, "lineage")

# The patterns for INFO begin with a line break for speed. A `^` would be tried at every character.
_NAME = re.compile(r"\n(\w+):")
_KEYS = re.compile(r"\ndb\d+:keys=(\d+)")
# The server subtracts the readings of two clocks, so a replica that has just responded can have a lag of -1.
_REPLICA = re.compile(r"\nslave\d+:ip=([^,]+),.*?state=online,.*?offset=(\d+),.*?lag=(-?\d+)")
_SYNCING_REPLICA = re.compile(r"\nslave\d+:ip=([^,]+),[^\r]*?state=(?!online)")
_STAMP = re.compile(r"1:([0-9a-f]{1,64}):([0-9]{1,18}):([0-9]{1,18})")
_HANDOVER = r"([0-9a-f]{1,64}):([0-9]{1,18})"
_FULL_STAMP = re.compile(
    rf"{_STAMP.pattern}(?: ([0-9]{{1,12}}) ([0-9a-f]{{32}})(?: from:{_HANDOVER})?(?: to:{_HANDOVER})?)?"
)


class Fields(Mapping[str, str]):
    """Maps the field names in an INFO reply to their values.

    A field is looked up only when it is requested, because a pass of the failover loop needs about a dozen of the two
    hundred fields.
    """

    def __init__(self, info: str) -> None:
        self._info = f"\n{info}"

    def __getitem__(self, name: str) -> str:
        start = self._info.find(label := f"\n{name}:")
        if start < 0 or (end := self._info.find("\r", start)) < 0:
            raise KeyError(name)
        return self._info[start + len(label) : end]

    def __iter__(self) -> Iterator[str]:
        return iter(_NAME.findall(self._info))

    def __len__(self) -> int:
        return len(_NAME.findall(self._info))


def key_count(info: str) -> int:
    """Returns the number of keys in all databases, from the keyspace section of INFO."""
    return sum(map(int, _KEYS.findall(info)))


def is_rewriting(fields: Fields) -> bool:
    """True if an AOF rewrite is running or is scheduled."""
    return "1" in (fields["aof_rewrite_in_progress"], fields["aof_rewrite_scheduled"])


def replica_lags(info: str) -> dict[str, tuple[int, int]]:
    """Returns the lag of each online replica in a primary's INFO reply, by the replica's IP address.

    Each lag is a pair: the bytes of the replication stream that the replica has not confirmed with a replication ACK,
    and the seconds since its last ACK.
    """
    primary_offset = int(Fields(info).get("master_repl_offset", 0))
    return {ip: (max(primary_offset - int(offset), 0), max(int(lag), 0)) for ip, offset, lag in _REPLICA.findall(info)}


def syncing_replicas(info: str) -> frozenset[str]:
    """Returns the IP addresses of the replicas in a primary's INFO reply that await or receive a full sync."""
    return frozenset(_SYNCING_REPLICA.findall(info))


def is_busy(reply: object) -> bool:
    """True if this is the error that a server replies with while a slow script, function or module command runs."""
    return isinstance(reply, Exception) and str(reply).startswith("BUSY ")


def stamp_parts(reply: object) -> tuple[str, int, int] | None:
    """Returns the dataset ID, epoch and sequence number of a stamp in its short form, or None for any other reply."""
    match = _STAMP.fullmatch(reply) if isinstance(reply, str) else None
    return (match[1], int(match[2]), int(match[3])) if match else None


class Handover(NamedTuple):
    """Identifies one occasion on which a group gave up accepting writes in favour of its standby group."""

    dataset_id: str
    """The dataset ID of the other group."""
    epoch: int
    """The epoch of the group that gave up accepting writes."""


class Lineage(NamedTuple):
    """Says which handover a group's data continues, and which handover has ended its writes."""

    taken_from: Handover | None = None
    handed_to: Handover | None = None

    def __str__(self) -> str:
        """Returns the text that follows a stamp's signature."""
        parts = (("from", self.taken_from), ("to", self.handed_to))
        return "".join(f" {word}:{each.dataset_id}:{each.epoch}" for word, each in parts if each)


NO_LINEAGE = Lineage()


class FullStamp(NamedTuple):
    """Says which dataset and role change a server's data includes, with the promotion's time and a signature."""

    history: str
    """The dataset ID."""
    epoch: int
    seq: int
    """The number of the stamp within its epoch. The promotion itself writes number 0."""
    promoted_at: int
    """The Unix time of the promotion that began this epoch, by the primary's clock, or 0 if the stamp has no time."""
    signature: str
    """The operator's signature, or an empty string if the stamp is unsigned."""


def full_stamp(reply: object) -> FullStamp | None:
    """Returns the stamp in a reply to `READ_FULL_STAMP`, or None if the reply is not a stamp.

    The reply can be anything, because a client can overwrite the function that returns the stamp.
    """
    match = _FULL_STAMP.fullmatch(reply) if isinstance(reply, str) else None
    return FullStamp(match[1], int(match[2]), int(match[3]), int(match[4] or 0), match[5] or "") if match else None


def lineage_in(reply: object) -> Lineage:
    """Returns the lineage in a reply to `READ_STAMP_WITH_LINEAGE`. A reply that is not a stamp has none."""
    match = _FULL_STAMP.fullmatch(reply) if isinstance(reply, str) else None
    return Lineage(*(Handover(match[n], int(match[n + 1])) if match and match[n] else None for n in (6, 8)))


def error_count(fields: Fields, code: str) -> int:
    """Returns how often the server has replied with this error code, from the errorstats section of INFO."""
    return int(fields.get(f"errorstat_{code}", "count=0").removeprefix("count=").partition(",")[0])
