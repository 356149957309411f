"""Parses what a server says of itself. The operator and the archive's containers both use it."""

import re

STAMP_FUNCTION = "keelhold_stamp"

_FIELD = re.compile(r"^(\w+):(.*)\r$", re.MULTILINE)
_KEYS = re.compile(r"^db\d+:keys=(\d+)", re.MULTILINE)
_OFFSET = re.compile(r"^master_repl_offset:(\d+)", re.MULTILINE)
_REPLICA = re.compile(r"^slave\d+:ip=([^,]+),.*state=online,.*offset=(\d+),.*lag=(\d+)", re.MULTILINE)
_STAMP = re.compile(r"1:([0-9a-f]{1,64}):([0-9]{1,18}):([0-9]{1,18})")


def fields_of(info: str) -> dict[str, str]:
    return dict(_FIELD.findall(info))


def key_count(info: str) -> int:
    return sum(map(int, _KEYS.findall(info)))


def is_rewriting(fields: dict[str, str]) -> bool:
    return "1" in (fields["aof_rewrite_in_progress"], fields["aof_rewrite_scheduled"])


def replica_lags(info: str) -> dict[str, tuple[int, int]]:
    """How far behind each replica is, by its address: in bytes, and in seconds since it acknowledged."""
    own = int(found[1]) if (found := _OFFSET.search(info)) else 0
    return {ip: (max(own - int(offset), 0), int(lag)) for ip, offset, lag in _REPLICA.findall(info)}


def stamp_parts(reply: object) -> tuple[str, int, int] | None:
    """The history, the epoch and the seq."""
    match = _STAMP.fullmatch(reply) if isinstance(reply, str) else None
    return (match[1], int(match[2]), int(match[3])) if match else None
