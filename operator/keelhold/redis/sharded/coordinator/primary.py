"""Sends the coordinator's commands to one shard's primary."""

import asyncio
import time
from dataclasses import dataclass

from keelhold.redis import names
from keelhold.redis.failover.lending import LentConnection
from keelhold.redis.members import slot_scripts
from keelhold.redis.planner.observation import Server
from keelhold.redis.sharded.coordinator import scripts
from keelhold.redis.sharded.coordinator.imports import Imports
from keelhold.redis.sharded.coordinator.signatures import MarkerSigner
from keelhold.resp.connection import Words
from keelhold.resp.errors import Rejected
from keelhold.resp.slots import ALL_SLOTS, SlotMarker, Slots

_CLAIM_VALIDITY_MS = 1000  # This is less than the shortest time after which a silent primary is replaced.
_CONFIRM_SECONDS = 2.5  # The primary and its replicas each fsync their AOF only once a second.
_CONFIRM_POLL_MS = 100  # The shard's failover loop cannot run while the connection waits.
_PING_ROUND_SECONDS = 0.15  # A server sends the pings that are due ten times a second.
_SLOTS_PER_SEARCH = 2048
_SLOTS_PER_DELETION = 256
_KEYS_PER_DELETION = 3000  # This takes about 10 ms.
_DELETION_REST_SECONDS = 0.03


@dataclass(frozen=True)
class Primary:
    """One shard's primary, and the connection on which the pass observed it. Each method raises as that does."""

    connection: LentConnection
    server: Server
    imports: Imports
    is_persistent: bool
    signer: MarkerSigner

    async def claim(self, slots: Slots) -> None:
        ((seconds, microseconds),) = await self.connection.run([("TIME",)])
        deadline = int(seconds) * 1000 + int(microseconds) // 1000 + _CLAIM_VALIDITY_MS
        await self.connection.run([slot_scripts.claim(slots, deadline)])
        # The other nodes would hear of the claim only with the next pings, which are several seconds apart.
        await self.connection.ask([("CONFIG", "SET", "cluster-ping-interval", 1)])
        await asyncio.sleep(_PING_ROUND_SECONDS)
        await self.connection.ask([("CONFIG", "SET", "cluster-ping-interval", 0)])

    async def mark(self, marker: SlotMarker) -> None:
        """Stores the marker, even on a server that has filled its maxmemory."""
        unlimited, limited = (("CONFIG", "SET", "maxmemory", each) for each in (0, self.server.limits.maxmemory))
        await self.connection.run([unlimited, self.signer.command(marker), limited])

    async def confirm(self, replicas: int, *, on_disk: bool) -> None:
        """Waits until the primary and this many replicas have every write that was sent over the connection."""
        durable: Words = ("WAITAOF", 1, replicas, _CONFIRM_POLL_MS)
        command = durable if on_disk and self.is_persistent else ("WAIT", replicas, _CONFIRM_POLL_MS)
        deadline = time.monotonic() + _CONFIRM_SECONDS
        while time.monotonic() < deadline:
            (reply,) = await self.connection.run([command])
            local, reached = reply if command is durable else (1, reply)
            if local and reached >= replicas:
                return
        raise Rejected(f"a write quorum of the shard has not confirmed a write on pod {self.server.name} in time")

    async def purge(self, kept: Slots, open_slots: Slots) -> None:
        """Deletes the keys outside `kept`, in short commands. No key that is still on its way can arrive afterwards."""
        await self.connection.run([("ACL", "DELUSER", names.MOVE_USER)])  # This closes the source's connection.
        await self.imports.stop(open_slots)
        unsearched = ALL_SLOTS - kept
        while unsearched and (await self.connection.run([scripts.count_foreign_keys(kept)]))[0]:
            searched = unsearched.lowest(_SLOTS_PER_SEARCH)
            (found,) = await self.connection.run([scripts.find_filled(searched, self.imports.placeholder)])
            unsearched, filled = unsearched - searched, Slots.of(found)
            while batch := filled.lowest(_SLOTS_PER_DELETION):
                await self._delete_keys(batch)
                filled -= batch

    async def _delete_keys(self, slots: Slots) -> None:
        await self.imports.start(slots)
        while not (await self.connection.run(scripts.delete(slots, _KEYS_PER_DELETION)))[-1]:
            await asyncio.sleep(_DELETION_REST_SECONDS)
        await self.imports.stop(slots)
