"""Keeps the pub/sub subscriptions of one client."""

import re
from collections.abc import Iterator
from fnmatch import translate

from keelhold.sentinel.descriptions import CHANNELS
from keelhold.sentinel.replies import Error, Null, Push

MAX_SUBSCRIPTIONS = 64
MAX_NAME_BYTES = 128


class Subscriptions:
    """Holds the channels and the patterns to which a client has subscribed."""

    def __init__(self) -> None:
        self._channels: dict[bytes, tuple[bytes, ...]] = {}
        self._patterns: dict[bytes, tuple[bytes, ...]] = {}
        """The channels that each pattern matches. They are found once, because the set of channels is fixed."""

    def __len__(self) -> int:
        return len(self._channels) + len(self._patterns)

    def add(self, names: list[bytes], *, as_patterns: bool) -> list[Push]:
        """Subscribes, and returns one confirmation for each name. Past a limit, it raises `Error` and adds nothing."""
        kind, held = ("psubscribe", self._patterns) if as_patterns else ("subscribe", self._channels)
        if len(self) + len(set(names) - held.keys()) > MAX_SUBSCRIPTIONS:
            raise Error(f"ERR a connection may have at most {MAX_SUBSCRIPTIONS} subscriptions")
        if any(len(name) > MAX_NAME_BYTES for name in names):
            raise Error(f"ERR a channel or a pattern may have at most {MAX_NAME_BYTES} bytes")
        confirmations = []
        for name in names:
            held[name] = _matched_by(name) if as_patterns else (name,)
            confirmations.append(Push([kind, name, len(self)]))
        return confirmations

    def remove(self, names: list[bytes], *, as_patterns: bool) -> list[Push]:
        """Ends the named subscriptions, or all if there are no names. Returns the confirmations."""
        kind, held = ("punsubscribe", self._patterns) if as_patterns else ("unsubscribe", self._channels)
        confirmations = []
        for name in names or list(held):
            held.pop(name, None)
            confirmations.append(Push([kind, name, len(self)]))
        return confirmations or [Push([kind, Null.STRING, len(self)])]

    def messages(self, channel: bytes, text: str) -> Iterator[Push]:
        """Yields one message for each subscription that covers the channel."""
        if channel in self._channels:
            yield Push(["message", channel, text])
        for pattern in (pattern for pattern, matched in self._patterns.items() if channel in matched):
            yield Push(["pmessage", pattern, channel, text])


def _matched_by(pattern: bytes) -> tuple[bytes, ...]:
    # `fnmatchcase` would keep 32,768 of the clients' patterns in memory.
    expression = translate(pattern.decode("latin-1").replace("[^", "[!"))
    return tuple(channel for channel in CHANNELS if re.match(expression, channel.decode()))
