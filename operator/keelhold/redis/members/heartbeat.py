"""Checks cheaply, once a second, that the members of a healthy group are still as the last pass found them.

A pass of the failover loop costs about ten times as much, and nearly every pass of a healthy group finds nothing new.
The heartbeat decides nothing. It only wakes the loop, which then reads the members again.
"""

import asyncio
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from keelhold.redis.members import stamps
from keelhold.redis.planner.observation import Server
from keelhold.resp.connection import Connection, PackedCommands
from keelhold.runtime.fairness import is_paused

PASS_EVERY_SECONDS = 15
"""A healthy group gets a pass this often, for its metrics and for anything that the heartbeat does not cover."""
LARGE_FLEET = 500
"""With more healthy groups than this, those passes are half as frequent. They would take a third of the idle CPU."""

# Waking the process for each group would take a third more CPU, but a larger batch would delay a failover.
_GROUPS_PER_BATCH = 32
# During another group's failover, a heartbeat is put off by this long, and a routine pass until that failover is over.
_GIVE_WAY_SECONDS = 0.25
_GOLDEN_RATIO = 0.618  # Its multiples spread any number of batches evenly over a second.
# Memory and volumes fill only by writes. So a pass is also due after this much replication data, or once the memory in
# use has moved by this share of `maxmemory`.
_WRITTEN_BYTES = 4 * 2**20
_MEMORY_SHARE = 0.02

_QUERIES = PackedCommands.of(
    ("PING",),
    stamps.READ,
    ("CONFIG", "GET", "min-replicas-to-write", "maxmemory", "min-replicas-max-lag"),
    ("INFO", "replication", "errorstats"),
    ("INFO", "clients", "memory"),
)
_ROLE_AND_ERRORS = re.compile(
    r"\n((?:role|master_(?:host|port|link_status|replid)|errorstat_(?:OOM|MISCONF|READONLY)):[^\r]*)"
)
_REPLICA_LAG = re.compile(r"state=online,offset=\d+,lag=(-?\d+)")  # As in `keelhold.resp.replies`, it can be -1.
_OFFSET = re.compile(r"master_repl_offset:(\d+)")
_CLIENTS = re.compile(r"connected_clients:(\d+)")
_MEMORY = re.compile(r"used_memory:(\d+)")


class Expectation:
    """Says whether a server's replies to a heartbeat agree with the state that a pass has read from it."""

    def __init__(self, server: Server) -> None:
        limits = server.limits
        self._server = server
        self._limits = {
            "min-replicas-to-write": str(limits.fence),
            "maxmemory": str(limits.maxmemory),
            "min-replicas-max-lag": str(limits.max_lag),
        }
        self._role_and_errors = _ROLE_AND_ERRORS.findall(server.info)
        self._offset, self._memory = _number(_OFFSET, server.info), _number(_MEMORY, server.info)
        self._memory_tolerance = limits.maxmemory * _MEMORY_SHARE or _WRITTEN_BYTES

    def is_met_by(self, replies: list[Any]) -> bool:
        ping, stamp, config, replication, load = replies
        if ping != "PONG" or not (isinstance(config, list) and isinstance(replication, str) and isinstance(load, str)):
            return False
        server = self._server
        live_replicas = sum(int(lag) <= server.limits.max_lag for lag in _REPLICA_LAG.findall(replication))
        return (
            stamp == server.stamp_reply
            and dict(zip(config[::2], config[1::2], strict=True)) == self._limits
            and _ROLE_AND_ERRORS.findall(replication) == self._role_and_errors
            and live_replicas == len(server.replicas)
            and _number(_OFFSET, replication) - self._offset < _WRITTEN_BYTES
            and abs(_number(_MEMORY, load) - self._memory) < self._memory_tolerance
            and _number(_CLIENTS, load) + live_replicas < server.load.maxclients
        )


def _number(pattern: re.Pattern[str], info: str) -> int:
    return int(match[1]) if (match := pattern.search(info)) else 0


class Heartbeat:
    """Watches one group between two passes. It uses timers and callbacks, because a task for each read costs more."""

    _watching: ClassVar[int] = 0
    """The number of groups in this process that are between two passes."""

    def __init__(self, number: int, wake: Callable[[], None]) -> None:
        """`number` counts the groups of the process, and spreads their heartbeats and their passes over time."""
        self._phase = number // _GROUPS_PER_BATCH * _GOLDEN_RATIO % 1
        self._number = number
        self._wake = wake
        self._is_pass_due = False
        self._checks: list[tuple[Connection, Callable[[list[Any]], None]]] = []
        self._timer: asyncio.TimerHandle | None = None

    @contextmanager
    def watching(self, members: Iterable[tuple[Connection, Server]]) -> Iterator[None]:
        """Calls `wake` during the block if a member differs from its `Server` or is late, or if a pass is due."""
        self._checks = [(connection, self._check_for(Expectation(server))) for connection, server in members]
        self._is_pass_due = False
        self._schedule(int(time.monotonic() - self._phase) + 1)
        Heartbeat._watching += 1
        try:
            yield
        finally:
            Heartbeat._watching -= 1
            assert self._timer
            self._timer.cancel()

    def _check_for(self, expectation: Expectation) -> Callable[[list[Any]], None]:
        return lambda replies: None if expectation.is_met_by(replies) else self._wake()

    def _schedule(self, second: int) -> None:
        delay = second + self._phase - time.monotonic()
        self._timer = asyncio.get_running_loop().call_later(delay, self._beat, second)

    def _beat(self, second: int, may_wait: bool = True) -> None:
        is_missing = any(link.polled_at is not None or not link.is_open for link, _ in self._checks)
        interval = PASS_EVERY_SECONDS * (2 if Heartbeat._watching > LARGE_FLEET else 1)
        self._is_pass_due |= (second - self._number) % interval == 0
        is_giving_way = is_paused()
        if is_missing or (self._is_pass_due and not is_giving_way):
            self._wake()
            return
        if is_giving_way and may_wait:
            self._timer = asyncio.get_running_loop().call_later(_GIVE_WAY_SECONDS, self._beat, second, False)
            return
        for connection, check in self._checks:
            connection.poll(_QUERIES, check)
        # After a stall of the event loop, the missed beats are skipped. Otherwise they would find every member late.
        self._schedule(max(second, round(time.monotonic() - self._phase)) + 1)
