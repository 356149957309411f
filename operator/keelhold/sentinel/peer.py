"""Reads the server at one address, over a connection that stays open between the reads."""

import logging
import time
from collections.abc import Callable

from keelhold.resp.connection import Connection, Words
from keelhold.sentinel.dialing import FAILURES, dial
from keelhold.sentinel.roles import STATE_QUERIES, Member
from keelhold.sentinel.settings import USER, Mounts

logger = logging.getLogger(__name__)

_READ_SECONDS = 3.0
_OVERDUE_SECONDS = 0.25


class Peer:
    """Holds the result of the latest read of one server. `on_lost` is called if an idle connection closes."""

    def __init__(self, address: str, mounts: Mounts, on_lost: Callable[[], None]) -> None:
        self.address = address
        self.member: Member | None = None
        """What the server said in the latest read, or None if that read failed."""
        self.read_at = 0.0
        """The monotonic time at which that read began. The server's answer is no older than this."""
        self.known_at = time.monotonic()
        """The monotonic time at which this address was last known to belong to the group."""
        self._mounts, self._on_lost = mounts, on_lost
        self._connection: Connection | None = None
        self._reading_since: float | None = None

    @property
    def is_responsive(self) -> bool:
        """True if the latest read succeeded, and the next one is not overdue."""
        is_overdue = self._reading_since is not None and time.monotonic() > self._reading_since + _OVERDUE_SECONDS
        return self.member is not None and not is_overdue

    async def read(self) -> None:
        began = self._reading_since = time.monotonic()
        try:
            connection = await self._connected()
            self.member = Member.of(self.address, await connection.ask(STATE_QUERIES, _READ_SECONDS))
            self.known_at = began
        except FAILURES as error:
            if self.member or not self.read_at:
                logger.info("Cannot read the server at %s: %s", self.address, str(error) or "no answer in time")
            self.member = None
            self.close()
        self.read_at, self._reading_since = began, None

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    async def _connected(self) -> Connection:
        if not (self._connection and self._connection.is_open):
            self._connection = await dial(self._mounts, self.address, self._on_lost)
            # The password is unique to the group, so a pod that has inherited a member's address is never believed.
            login: list[Words] = [("AUTH", USER, self._mounts.password()), ("CLIENT", "NO-EVICT", "on")]
            await self._connection.run(login, _READ_SECONDS)
        return self._connection
