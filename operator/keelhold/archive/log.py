"""Finds the places where an append-only log can be cut: between commands, and never inside a transaction.

It follows the lengths, since a value can hold anything, `#TS:` included. Values are stepped over and never
held, so memory does not depend on the log.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

_WINDOW = 2**18
_LONGEST_TOKEN = 64

_MOST_WORDS_IN_A_RUN = 12
_LONGEST_WORD_IN_A_RUN = 499
_NOTABLE = rb"(?i:multi|exec|flushall|flushdb)"
_COMMAND = re.compile(rb"\*([1-9]\d{0,9})\r\n\$(\d{1,12})\r\n(%s)?" % _NOTABLE).match
_ARGUMENT = re.compile(rb"\r\n\$(\d{1,12})\r\n").match
_ANNOTATION = re.compile(rb"#(?:TS:(\d{1,12})|[^\r\n]{0,60})\r\n").match
_END = re.compile(rb"\r\n").match

Read = Callable[[int, int], bytes]
"""Takes a count and an offset, as `os.pread` does."""


class Malformed(ValueError):
    def __init__(self, offset: int, expected: str) -> None:
        super().__init__(f"expected {expected} at byte {offset}")


class Cut(NamedTuple):
    offset: int
    second: int
    """Of the last write before it, or 0 if that is unknown."""


class Scan(NamedTuple):
    end: Cut
    """The furthest place to cut."""
    flush: Cut | None
    """Just before the last FLUSHALL or FLUSHDB, or the transaction that holds it, with the flush's own second."""


class _Unfinished(Exception):
    """The log ends inside a command, as it does while the server writes."""


def scan(read: Read, start: Cut, end: int, *, enough: int | None = None, last_second: int | None = None) -> Scan:
    """Reads from a place to cut. It stops at `end`, after `enough` bytes, or at a write after `last_second`."""
    reader = _Reader(read, start.offset, end)
    whole, second = start
    flush, is_flushing, is_in_transaction = None, False, False
    stop = end if enough is None else min(end, start.offset + enough)
    try:
        while whole < stop:
            name, stamped = reader.entry(stop)
            if name is not None:
                is_flushing |= name.startswith(b"flush")
                is_in_transaction = name == b"multi" or (is_in_transaction and name != b"exec")
            if stamped > second:
                if last_second is not None and stamped > last_second:
                    break  # Inside a transaction too: that one ended too late.
                second = stamped
            if not is_in_transaction:
                if is_flushing:
                    flush, is_flushing = Cut(whole, second), False
                whole, whole_second = reader.offset, second
    except _Unfinished:
        pass
    return Scan(Cut(whole, whole_second) if whole > start.offset else start, flush)


class _Reader:
    def __init__(self, read: Read, offset: int, end: int) -> None:
        self.offset = offset
        self._read, self._end = read, end
        self._window, self._base = b"", offset

    def entry(self, stop: int) -> tuple[bytes | None, int]:
        """Steps over one command or annotation, or over several plain commands that end by `stop`.

        Returns the command's name if it matters, and a timestamp or 0.
        """
        window, at = self._window, self.offset - self._base
        if at + _LONGEST_TOKEN > len(window):  # Here even a match could be cut short, in the name.
            window, at = self._move(at), 0
        if not (command := _COMMAND(window, at)):
            annotation = self._expect(_ANNOTATION, at, "a command")
            self.offset = self._base + annotation.end()
            return None, int(annotation[1] or 0)
        words, length, name = int(command[1]), command[2], command[3]
        if words <= _MOST_WORDS_IN_A_RUN and (run := _run_of(words).match(window, at, stop - self._base)):
            self.offset = self._base + run.end()
            return None, 0
        at = command.end(2) + 2 + int(length)
        for _ in range(words - 1):
            if not (argument := _ARGUMENT(window, at)):
                argument, window = self._expect(_ARGUMENT, at, "an argument"), self._window
            at = argument.end() + int(argument[1])
        end = _END(window, at) or self._expect(_END, at, "the end of a command")
        self.offset = self._base + end.end()
        return name.lower() if name and len(name) == int(length) else None, 0

    def _expect(self, token: Callable[[bytes, int], re.Match[bytes] | None], at: int, what: str) -> re.Match[bytes]:
        if at + _LONGEST_TOKEN > len(self._window):
            self._move(at)
            at = 0
        if match := token(self._window, at):
            return match
        raise _Unfinished if at + _LONGEST_TOKEN > len(self._window) else Malformed(self._base + at, what)

    def _move(self, at: int) -> bytes:
        self._base += at
        self._window = self._read(min(_WINDOW, self._end - self._base), self._base) if self._base < self._end else b""
        return self._window


@cache
def _run_of(words: int) -> re.Pattern[bytes]:
    """Commands of this many short words, none of them notable. Word by word, they take ten times as long."""
    word = rb"\$(?:0\r\n|%s)\r\n" % b"|".join(b"%d%s" % (digit, _rest_of_word(digit)) for digit in range(1, 10))
    command = rb"\*%d\r\n(?!\$\d\r\n%s)(?:%s){%d}" % (words, _NOTABLE, word, words)
    return re.compile(rb"(?:%s){1,100}" % command, re.DOTALL)  # Bounded, since each repeat takes memory.


def _rest_of_word(length: int) -> bytes:
    """What can follow these first digits of a length. A pattern cannot count, so it has a branch for each length."""
    longer = range(10 * length, min(10 * length + 9, _LONGEST_WORD_IN_A_RUN) + 1)
    branches = (b"%d%s" % (each % 10, _rest_of_word(each)) for each in longer)
    return b"(?:%s)" % b"|".join([rb"\r\n.{%d}" % length, *branches])
