"""Provides a client that writes numbered keys, and afterwards checks which of the acknowledged writes were lost.

It uses only the standard library, so that its source can also run in a pod. There it writes until its standard input is
closed, and prints its result as JSON.
"""

import binascii
import json
import math
import os
import secrets
import socket
import ssl
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cache
from itertools import count, pairwise
from typing import BinaryIO, Self

_OUTAGE = 0.1
_MAX_REDIRECTS = 5
_SLOTS = 16384

Address = tuple[str, int]


@dataclass(frozen=True)
class Result:
    """The counts of a writer's run.

    A write is acknowledged when SET replies, and confirmed when WAIT meets the quorum.
    """

    acknowledged: int
    confirmed: int
    lost_acknowledged: int
    lost_confirmed: int
    longest_outage: float
    outages: tuple[tuple[float, float], ...] = ()
    """The start, by the monotonic clock, and the length of each gap that exceeds the pause by 0.1 s or more."""
    failed: int = 0
    """The number of writes that were sent and got an error or no reply."""


class Writer:
    """A client that repeats SET and `WAIT quorum` in a background thread, during its `with` block."""

    def __init__(
        self,
        host: str,
        password: str,
        quorum: int = 1,
        *,
        pause: float = 0.002,
        limit: float = 900,
        port: int = 6379,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._pause, self._limit = pause, limit
        self.address, self.password, self.tls = (host, port), password, tls
        self._quorum = quorum
        self._prefix = secrets.token_hex(4)
        self._acknowledged: list[tuple[int, float]] = []
        self._confirmed: list[int] = []
        self._sent = 0
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._write, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def wait_for_writes(self, count: int = 100, timeout: float = 60) -> None:
        """Returns once this many further writes are confirmed."""
        target, deadline = len(self._confirmed) + count, time.monotonic() + timeout
        while len(self._confirmed) < target:
            if time.monotonic() > deadline:
                raise TimeoutError(f"{count} writes were not confirmed within {timeout} s")
            time.sleep(0.01)

    def acknowledged_at(self) -> list[float]:
        return [moment for _, moment in self._acknowledged]

    def longest_outage(self, since: float = 0, until: float = math.inf) -> float:
        """Returns the longest gap between two writes that overlaps this period of the monotonic clock."""
        gaps = pairwise(self.acknowledged_at())
        return max((later - earlier for earlier, later in gaps if later > since and earlier < until), default=0.0)

    def result(self) -> Result:
        """Checks which acknowledged keys are missing from the server, and returns the counts."""
        numbers = [number for number, _ in self._acknowledged]
        lost = set(self._missing(numbers))
        gaps = [(a, b - a) for (_, a), (_, b) in pairwise(self._acknowledged)]
        return Result(
            acknowledged=len(numbers),
            confirmed=len(self._confirmed),
            lost_acknowledged=len(lost),
            lost_confirmed=len(lost.intersection(self._confirmed)),
            failed=self._sent - len(numbers),
            longest_outage=self.longest_outage(),
            outages=tuple(gap for gap in gaps if gap[1] >= self._pause + _OUTAGE),
        )

    def _locate(self) -> tuple[str, int]:
        """Returns the address for the next connection. Subclasses override this to find the primary themselves."""
        return self.address

    def _write(self) -> None:
        deadline = time.monotonic() + self._limit
        while not self._stop.wait(self._pause) and time.monotonic() < deadline:
            # Any error leads to a new connection, as it does in a client library.
            with suppress(OSError), self._connection(0.25, 1.5) as (link, replies):
                while not self._stop.wait(self._pause) and time.monotonic() < deadline:
                    self._sent += 1
                    link.sendall(_pack("SET", f"{self._prefix}:{self._sent}", 1) + _pack("WAIT", self._quorum, 1000))
                    _reply(replies)
                    self._acknowledged.append((self._sent, time.monotonic()))
                    if int(_reply(replies)) >= self._quorum:
                        self._confirmed.append(self._sent)

    def _missing(self, numbers: Sequence[int]) -> Iterator[int]:
        with self._connection(10, 10) as (link, replies):
            for start in range(0, len(numbers), 1000):
                batch = numbers[start : start + 1000]
                link.sendall(b"".join(_pack("EXISTS", f"{self._prefix}:{number}") for number in batch))
                yield from [number for number in batch if _reply(replies) == b"0"]

    @contextmanager
    def _connection(
        self, connect_seconds: float, reply_seconds: float, address: Address | None = None
    ) -> Iterator[tuple[socket.socket, BinaryIO]]:
        plain = socket.create_connection(address or self._locate(), timeout=connect_seconds)
        with self.tls.wrap_socket(plain) if self.tls else plain as link, link.makefile("rb") as replies:
            # A frozen server's kernel still accepts connections, so the login counts as part of connecting.
            link.sendall(_pack("AUTH", self.password))
            _reply(replies)
            link.settimeout(reply_seconds)
            yield link, replies


class RedirectedWriter(Writer):
    """A `Writer` for cluster mode, which follows redirects.

    It repeats each write until that is acknowledged, so a gap lasts for as long as any one shard accepts no writes.
    """

    def __init__(self, seeds: Callable[[], Sequence[str]], password: str, *, pause: float = 0.002, limit: float = 900):
        """`seeds` returns the addresses that the client tries in turn, at the start and after an error."""
        super().__init__("", password, pause=pause, limit=limit)
        self._seeds, self._turns = seeds, count()
        self._owners: dict[int, Address] = {}

    def _next_seed(self) -> Address:
        seeds = self._seeds()
        return seeds[next(self._turns) % len(seeds)], self.address[1]

    def _write(self) -> None:
        deadline = time.monotonic() + self._limit
        while not self._stop.wait(self._pause) and time.monotonic() < deadline:
            self.address = self._next_seed()
            self._owners.clear()
            with suppress(OSError), ExitStack() as stack:
                connect = cache(lambda address: stack.enter_context(self._connection(0.25, 1.5, address)))
                while not self._stop.wait(self._pause) and time.monotonic() < deadline:
                    self._sent += 1
                    self._write_key(len(self._acknowledged), connect)

    def _write_key(self, number: int, connect: Callable[[Address], tuple[socket.socket, BinaryIO]]) -> None:
        key = f"{self._prefix}:{number}"
        slot = binascii.crc_hqx(key.encode(), 0) % _SLOTS
        address, is_asking = self._owners.get(slot, self.address), False
        for _ in range(_MAX_REDIRECTS):
            link, replies = connect(address)
            if is_asking:
                link.sendall(_pack("ASKING"))
                _reply(replies)
            link.sendall(_pack("SET", key, 1))
            try:
                _reply(replies)
            except _Redirect as redirect:
                address, is_asking = redirect.address, redirect.is_temporary
                if not is_asking:
                    self._owners[slot] = address
                continue
            self._acknowledged.append((number, time.monotonic()))
            link.sendall(_pack("WAIT", self._quorum, 1000))
            if int(_reply(replies)) >= self._quorum:
                self._confirmed.append(number)
            return

    def _missing(self, numbers: Sequence[int]) -> Iterator[int]:
        waiting = defaultdict(list, {self.address: list(numbers)})
        while waiting:
            address, asked = waiting.popitem()
            with self._connection(10, 10, address) as (link, replies):
                for start in range(0, len(asked), 1000):
                    batch = asked[start : start + 1000]
                    link.sendall(b"".join(_pack("EXISTS", f"{self._prefix}:{number}") for number in batch))
                    for number in batch:
                        try:
                            if _reply(replies) == b"0":
                                yield number
                        except _Redirect as redirect:
                            waiting[redirect.address].append(number)


class _Redirect(ConnectionError):
    """A MOVED or ASK reply."""

    def __init__(self, reply: str) -> None:
        super().__init__(reply)
        host, _, port = reply.split()[2].rpartition(":")
        self.address, self.is_temporary = (host, int(port)), reply.startswith("-ASK")


def _pack(*words: object) -> bytes:
    encoded = [str(word).encode() for word in words]
    return b"*%d\r\n" % len(encoded) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in encoded)


def _reply(replies: BinaryIO) -> bytes:
    line = replies.readline()
    if line.startswith((b"-MOVED ", b"-ASK ")) and line.endswith(b"\r\n"):
        raise _Redirect(line.decode().strip())
    if not line.endswith(b"\r\n") or line.startswith(b"-"):
        raise ConnectionError(line.decode().strip() or "the connection was closed")
    return line[1:-2]


def _main() -> None:
    host, password = socket.gethostbyname(os.environ["host"]), os.environ["password"]  # noqa: SIM112
    with RedirectedWriter(lambda: [host], password) if "--sharded" in sys.argv else Writer(host, password) as writer:
        writer.wait_for_writes(500)
        print("writing", flush=True)
        sys.stdin.read()
        writer.wait_for_writes(500)
    print(json.dumps(asdict(writer.result())))


if __name__ == "__main__":
    _main()
