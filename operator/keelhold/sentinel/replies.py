"""Encodes replies in RESP2 and RESP3. A `str` or `bytes` is a bulk string, and the classes here are the other types."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import chain
from typing import TypeAlias


@dataclass(frozen=True)
class Status:
    """A simple string, such as OK."""

    text: str


@dataclass(frozen=True)
class Verbatim:
    """Text that a client should show as it is, such as the reply to INFO."""

    text: str


@dataclass(frozen=True)
class Push:
    """A pub/sub message, or the confirmation of a subscription."""

    items: "Sequence[Reply]"


class Error(Exception):
    """An error reply. Its text begins with the error code. A command raises it, and the client stays connected."""


class Null(Enum):
    """The two kinds of null that RESP2 has."""

    STRING = b"$-1\r\n"
    ARRAY = b"*-1\r\n"


Reply: TypeAlias = "str | bytes | int | Null | Status | Verbatim | Push | Error | Sequence[Reply] | Mapping[str, Reply]"

OK = Status("OK")


def encode(reply: Reply, protocol: int) -> bytes:
    """Returns the reply in version `protocol` of RESP, which is 2 or 3."""
    match reply:
        case str() | bytes():
            return _sized(b"$", reply)
        case int():
            return b":%d\r\n" % reply
        case Null():
            return b"_\r\n" if protocol == 3 else reply.value
        case Status():
            return f"+{reply.text}\r\n".encode()
        case Error():
            # An error can quote a client's input, in which a line break would begin another reply.
            return f"-{' '.join(str(reply).split())}\r\n".encode(errors="replace")
        case Verbatim():
            return _sized(b"=", f"txt:{reply.text}") if protocol == 3 else _sized(b"$", reply.text)
        case _:
            return _aggregate(reply, protocol)


def _sized(kind: bytes, content: str | bytes) -> bytes:
    data = content.encode() if isinstance(content, str) else content
    return b"%s%d\r\n%s\r\n" % (kind, len(data), data)


def _aggregate(reply: Push | Sequence[Reply] | Mapping[str, Reply], protocol: int) -> bytes:
    items: Sequence[Reply]
    if isinstance(reply, Mapping):
        items, header = list(chain.from_iterable(reply.items())), b"%%%d" % len(reply)
    elif isinstance(reply, Push):
        items, header = reply.items, b">%d" % len(reply.items)
    else:
        items, header = reply, b"*%d" % len(reply)
    if protocol == 2:
        header = b"*%d" % len(items)
    return b"".join([header, b"\r\n", *(encode(item, protocol) for item in items)])
