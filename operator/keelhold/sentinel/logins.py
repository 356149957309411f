"""Checks the logins of the sidecar's clients.

Asking a server keeps the passwords out of the sidecar, and makes a new user or password work at once.
"""

import asyncio
import hashlib
import time
from collections.abc import Collection
from contextlib import closing, suppress

from keelhold.sentinel.dialing import FAILURES, dial
from keelhold.sentinel.peer import Peer
from keelhold.sentinel.replies import Error
from keelhold.sentinel.settings import Mounts

_REPLY_SECONDS = 1.0
_AT_ONCE = 4  # Each check takes one of a member's connections.
# After a failover, a thousand clients can log in with the same password in the same second.
_REMEMBER_SECONDS = 5.0
_MOST_REMEMBERED = 1000


class Logins:
    """Asks a member about each login, unless one has accepted the same login a moment ago."""

    def __init__(self, mounts: Mounts) -> None:
        self._mounts = mounts
        self._checking = asyncio.Semaphore(_AT_ONCE)
        self._accepted: set[bytes] = set()
        self._forget_at = 0.0

    async def check(self, login: list[bytes], peers: Collection[Peer]) -> None:
        """Raises `Error` unless a member accepts these arguments of AUTH."""
        digest = hashlib.sha256(repr(login).encode()).digest()
        if self._is_remembered(digest):
            return
        async with self._checking:
            if not self._is_remembered(digest):
                await self._ask(login, peers)
                self._accepted.add(digest)

    def _is_remembered(self, digest: bytes) -> bool:
        if (now := time.monotonic()) > self._forget_at or len(self._accepted) > _MOST_REMEMBERED:
            self._accepted, self._forget_at = set(), now + _REMEMBER_SECONDS
        return digest in self._accepted

    async def _ask(self, login: list[bytes], peers: Collection[Peer]) -> None:
        # A client's password goes only to a server that has just proven to be a member.
        for peer in sorted((peer for peer in peers if peer.member), key=lambda peer: not peer.is_responsive):
            with suppress(*FAILURES), closing(await dial(self._mounts, peer.address)) as connection:
                (reply,) = await connection.ask([("AUTH", *login)], _REPLY_SECONDS)
                if reply == "OK":
                    return
                if str(reply).startswith(("WRONGPASS", "ERR AUTH")):
                    raise Error(str(reply))
        raise Error("LOADING no member can check the password now. Try again")
