"""Finds the group's members, and reads them whenever someone wants to know the primary.

No answer comes from a cache. A client's question is answered from reads that began after it was asked, so a sidecar
that was frozen together with its primary cannot give an outdated answer when it wakes.
"""

import asyncio
import logging
import socket
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress

from keelhold.sentinel.logins import Logins
from keelhold.sentinel.peer import Peer
from keelhold.sentinel.roles import Member, Roles, replicas_of, serving_primary
from keelhold.sentinel.settings import Mounts

logger = logging.getLogger(__name__)

# A failover takes much less than this, so a client that asks during one gets the new primary instead of an error. It is
# shorter than the 2 s after which Jedis gives up.
WAIT_SECONDS = 1.5
_IDLE_SECONDS = 1.0
# However many clients ask, a server is read no more often than this. Without a primary, the pause grows with the time.
_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS, _PAUSE_GROWTH = 0.01, 0.5, 0.02
_PAUSE_AFTER_FAILURE_SECONDS = 0.05
# In a group with no fence, the other members get this long to show that there is a newer primary.
_OBJECTION_SECONDS = 0.25
# A primary that was not found for as long as a failover takes may have been replaced, so the others then get longer.
_SHORTEST_FAILOVER_SECONDS, _LONG_OBJECTION_SECONDS = 2.0, 1.0
# Another pod can get the address of a deleted member, and should not be sent the sidecar's password for long.
_FORGET_SECONDS = 10.0
_LOOKUP_SECONDS = 5.0
_REMEMBERED_PRIMARIES = 16

Listener = Callable[[Roles | None, Roles], None]
"""A function that is given the previous roles, if there were any, and the new ones."""


class Watcher:
    """Watches the group of the member at `address`. It reads nothing until `run` is called."""

    def __init__(self, mounts: Mounts, address: str) -> None:
        self.listeners: set[Listener] = set()
        """The functions to call when the primary or the set of its replicas changes."""
        self.last_roles: Roles | None = None
        """The roles as they were last found. They may be out of date, and must not be given to a client."""
        self._mounts, self._address = mounts, address
        self._peers: dict[str, Peer] = {}
        self._tasks = asyncio.TaskGroup()
        self._searches = 0
        self._is_searching, self._has_read, self._has_lost = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._found_at = time.monotonic()
        self._logins = Logins(mounts)
        self._replaced: deque[tuple[str, int]] = deque(maxlen=_REMEMBERED_PRIMARIES)
        """The run ID and the epoch of each former primary. Without a fence, nothing else keeps it from being named."""

    @property
    def members(self) -> list[Member]:
        """What each server said in its latest read, if that succeeded."""
        return [peer.member for peer in self._peers.values() if peer.member]

    async def run(self) -> None:
        """Keeps looking for changes until it is cancelled, so that the listeners learn of them without asking."""
        async with self._tasks:
            self._remember([self._address])
            self._tasks.create_task(self._look_up_members())
            while True:
                self._has_lost.clear()
                if await self.find():
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._has_lost.wait(), _IDLE_SECONDS)

    async def find(self) -> Roles | None:
        """Returns the current roles, or None if no primary accepts writes within `WAIT_SECONDS`."""
        since = time.monotonic()
        self._searches += 1
        self._is_searching.set()
        try:
            while time.monotonic() < since + WAIT_SECONDS:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_OBJECTION_SECONDS):
                        await self._has_read.wait()
                if roles := self._roles_since(since):
                    self._note(roles, since)
                    return roles
            return None
        finally:
            self._searches -= 1
            if not self._searches:
                self._is_searching.clear()

    async def check_login(self, login: list[bytes]) -> None:
        """Raises `Error` unless a member accepts these arguments of AUTH."""
        await self._logins.check(login, self._peers.values())

    def _roles_since(self, since: float) -> Roles | None:
        peers = self._peers.values()
        fresh = (peer.member for peer in peers if peer.member and peer.read_at >= since)
        primary = serving_primary([m for m in fresh if not (m.is_primary and (m.run_id, m.epoch) in self._replaced)])
        if primary is None or not self._mounts.settings().has_started:
            return None
        if not primary.fence and self._awaits_objection(primary, since):
            return None
        return Roles(primary, replicas_of(primary, self.members))

    def _awaits_objection(self, primary: Member, since: float) -> bool:
        """True while a member that has not been read since then could still show that there is a newer primary."""
        unread, waited = [peer for peer in self._peers.values() if peer.read_at < since], time.monotonic() - since
        is_same = self.last_roles is not None and self.last_roles.primary.run_id == primary.run_id
        if is_same and since - self._found_at >= _SHORTEST_FAILOVER_SECONDS:
            # A failed read proves nothing here, because this sidecar may have been frozen in the middle of it.
            return bool(unread) and waited < _LONG_OBJECTION_SECONDS
        return any(peer.member or not peer.read_at for peer in unread) and waited < _OBJECTION_SECONDS

    def _note(self, roles: Roles, since: float) -> None:
        before, self.last_roles, self._found_at = self.last_roles, roles, max(self._found_at, since)
        for member in (*self.members, *([before.primary] if before else ())):
            is_former = (
                member.is_primary and member.run_id != roles.primary.run_id and member.epoch < roles.primary.epoch
            )
            if is_former and (member.run_id, member.epoch) not in self._replaced:
                self._replaced.append((member.run_id, member.epoch))
        if before is None or before.primary.address != roles.primary.address:
            logger.info("The primary is %s at %s", roles.primary.name, roles.primary.address)
        if before is None or _addresses(before) != _addresses(roles):
            for listener in list(self.listeners):
                listener(before, roles)

    def _remember(self, addresses: Iterable[str]) -> None:
        for address in addresses:
            if address not in self._peers:
                self._peers[address] = Peer(address, self._mounts, self._has_lost.set)
                self._tasks.create_task(self._keep_reading(self._peers[address]))
            self._peers[address].known_at = time.monotonic()

    async def _keep_reading(self, peer: Peer) -> None:
        """Reads the server for as long as anyone is searching, until its address no longer belongs to the group."""
        while peer.member or peer.address == self._address or time.monotonic() < peer.known_at + _FORGET_SECONDS:
            await self._is_searching.wait()
            await peer.read()
            # Until the group has started, a server's primary can be the source of an import, which is not a member.
            if peer.member and self._mounts.settings().has_started:
                self._remember(filter(None, (peer.member.upstream, *peer.member.replicas)))
            self._has_read.set()
            self._has_read.clear()
            without_primary = time.monotonic() - self._found_at - _IDLE_SECONDS
            shortest = _SHORTEST_PAUSE_SECONDS if peer.member else _PAUSE_AFTER_FAILURE_SECONDS
            await asyncio.sleep(min(max(without_primary * _PAUSE_GROWTH, shortest), _LONGEST_PAUSE_SECONDS))
        peer.close()
        del self._peers[peer.address]

    async def _look_up_members(self) -> None:
        """Adds the addresses from DNS. A sidecar needs them while its own member is down or has no role."""
        while True:
            for host in self._mounts.settings().hosts:
                with suppress(OSError):
                    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
                    self._remember(str(address) for *_, (address, *_) in found)
            await asyncio.sleep(_LOOKUP_SECONDS)


def _addresses(roles: Roles) -> list[str]:
    return [member.address for member in (roles.primary, *roles.replicas)]
