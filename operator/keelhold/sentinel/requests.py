"""Parses the commands that clients send, which come from the network and may be anything.

hiredis is not used here. It parses replies, so it accepts nested arrays, allocates as much as a header announces, and
does not know inline commands, which health checks send.
"""

import re

MAX_COMMAND_BYTES = 8 * 1024
MAX_ARGUMENTS = 64

_LONGEST_HEADER = len(b"$00000000\r\n")
_HEADER = re.compile(rb"[*$]([0-9]{1,8})\r\n")
_UNFINISHED_HEADER = re.compile(rb"(?:[*$](?:[0-9]{1,8}\r?)?)?")
_TOO_LARGE = f"a command may have at most {MAX_COMMAND_BYTES} bytes"
_TOO_MANY = f"a command may have at most {MAX_ARGUMENTS} arguments"


class ProtocolError(Exception):
    """Raised for input that is not a command or is past a limit. The connection cannot be used afterwards."""


class _Unfinished(Exception):
    pass


def parse_command(data: bytes) -> tuple[list[bytes], int] | None:
    """Returns the words of the first command in `data` and its length in bytes, or None if it is not complete yet.

    An empty line or array gives no words. Raises `ProtocolError` as soon as the command is known to be unacceptable, so
    None is never returned for `MAX_COMMAND_BYTES` bytes or more.
    """
    data = data[:MAX_COMMAND_BYTES]
    try:
        return _parse_array(data) if data.startswith(b"*") else _parse_inline(data)
    except _Unfinished:
        if len(data) == MAX_COMMAND_BYTES:
            raise ProtocolError(_TOO_LARGE) from None
        return None


def _parse_inline(data: bytes) -> tuple[list[bytes], int]:
    line, newline, _ = data.partition(b"\n")
    if not newline:
        raise _Unfinished
    if len(words := line.split()) > MAX_ARGUMENTS:
        raise ProtocolError(_TOO_MANY)
    return words, len(line) + 1


def _parse_array(data: bytes) -> tuple[list[bytes], int]:
    count, position = _parse_header(data, 0, b"*")
    if count > MAX_ARGUMENTS:
        raise ProtocolError(_TOO_MANY)
    words = []
    for _ in range(count):
        length, start = _parse_header(data, position, b"$")
        if (position := start + length + 2) > MAX_COMMAND_BYTES:
            raise ProtocolError(_TOO_LARGE)
        if position > len(data):
            raise _Unfinished
        if data[position - 2 : position] != b"\r\n":
            raise ProtocolError("a bulk string is longer than its header says")
        words.append(data[start : start + length])
    return words, position


def _parse_header(data: bytes, position: int, kind: bytes) -> tuple[int, int]:
    """Returns the number in the header at `position`, and the position after that header."""
    header = data[position : position + _LONGEST_HEADER]
    if header[:1] in (kind, b""):
        if found := _HEADER.match(header):
            return int(found[1]), position + found.end()
        if _UNFINISHED_HEADER.fullmatch(header):
            raise _Unfinished
    raise ProtocolError(f"expected '{kind.decode()}' and a length of at most {MAX_COMMAND_BYTES}")
