"""Parses what a server says of itself. The operator and the archive's containers both use it."""

import re
from collections.abc import Iterator, Mapping

STAMP_FUNCTION = "keelhold_stamp"

# Each begins with a line break, and not with `^`, which would be tried at every character.
_NAME = re.compile(r"\n(\w+):")
_KEYS = re.compile(r"\ndb\d+:keys=(\d+)")
_REPLICA = re.compile(r"\nslave\d+:ip=([^,]+),.*?state=online,.*?offset=(\d+),.*?lag=(\d+)")
_STAMP = re.compile(r"1:([0-9a-f]{1,64}):([0-9]{1,18}):([0-9]{1,18})")


class Fields(Mapping[str, str]):
    """Those of INFO. Each is found when it is asked for, since a pass needs a dozen of some two hundred."""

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
    return sum(map(int, _KEYS.findall(info)))


def is_rewriting(fields: Fields) -> bool:
    return "1" in (fields["aof_rewrite_in_progress"], fields["aof_rewrite_scheduled"])


def replica_lags(info: str) -> dict[str, tuple[int, int]]:
    """How far behind each replica is, by its address: in bytes, and in seconds since it acknowledged."""
    own = int(Fields(info).get("master_repl_offset", 0))
    return {ip: (max(own - int(offset), 0), int(lag)) for ip, offset, lag in _REPLICA.findall(info)}


def stamp_parts(reply: object) -> tuple[str, int, int] | None:
    """The history, the epoch and the seq."""
    match = _STAMP.fullmatch(reply) if isinstance(reply, str) else None
    return (match[1], int(match[2]), int(match[3])) if match else None
