"""Puts hash slots into the state IMPORTING on a primary, and takes them out of it again.

A server accepts or deletes a key in a slot that it does not own only in that state.
"""

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import suppress

from keelhold.redis import names
from keelhold.redis.failover.lending import LentConnection
from keelhold.redis.manifests.accounts import hash_of
from keelhold.redis.planner.observation import Server
from keelhold.resp.connection import Connection, Words
from keelhold.resp.errors import Lost, Rejected
from keelhold.resp.slots import Slots

_REPLICAS_TIMEOUT_MS = 700
_TIMEOUT_SECONDS = 1.0
_EXTRA_CONNECTIONS = 32


class Imports:
    """Sends CLUSTER SETSLOT to one primary. Call `close` afterwards.

    On Valkey each such command waits for the replicas, which takes milliseconds, and a pipeline makes that worse. So
    many commands are spread over extra connections, and wait together. Those connections can do nothing else.
    """

    def __init__(self, connection: LentConnection, server: Server) -> None:
        self.are_replicated = "\nvalkey_version:" in server.info
        """True if the replicas get each change of a slot's state too."""
        self.placeholder = names.placeholder_id(names.group_of(server.name))
        self._connection = connection
        self._extra: list[Connection] = []

    async def start(self, slots: Slots) -> None:
        # Valkey claims a slot by itself once the node that it imports from has released it. The placeholder never does.
        await self._set(slots, "IMPORTING", self.placeholder)

    async def stop(self, slots: Slots) -> None:
        await self._set(slots, "STABLE")

    async def finish(self, slot: int, own_id: str) -> None:
        """Makes the primary claim a slot that it imports. Only then does it tell the others of its slots at once."""
        await self._connection.run([self._command(slot, "NODE", own_id)])

    async def close(self) -> None:
        for connection in self._extra:
            connection.close()
        if self._extra:
            with suppress(Lost, Rejected, TimeoutError):  # The user is also deleted whenever the operator connects.
                await self._connection.run([("ACL", "DELUSER", names.IMPORT_USER)])

    def _command(self, slot: int, *state: str) -> Words:
        return "CLUSTER", "SETSLOT", slot, *state, *(("TIMEOUT", _REPLICAS_TIMEOUT_MS) if self.are_replicated else ())

    async def _set(self, slots: Slots, *state: str) -> None:
        commands = [self._command(slot, *state) for slot in slots]
        if self.are_replicated and len(commands) > 1:
            await self._connect()
            pending = iter(commands)
            results = await asyncio.gather(*(_send(each, pending) for each in self._extra), return_exceptions=True)
            if error := next(filter(None, results), None):
                raise error
        elif commands:
            await self._connection.run(commands)

    async def _connect(self) -> None:
        if self._extra:
            return
        password = secrets.token_hex(24)
        rules = ("on", f"#{hash_of(password)}", "+cluster|setslot")
        await self._connection.run([("ACL", "SETUSER", names.IMPORT_USER, "reset", *rules)])
        for _ in range(_EXTRA_CONNECTIONS):
            self._extra.append(await self._connection.connect_again())
            await self._extra[-1].run([("AUTH", names.IMPORT_USER, password)], _TIMEOUT_SECONDS)


async def _send(connection: Connection, commands: Iterator[Words]) -> None:
    for command in commands:
        await connection.run([command], _TIMEOUT_SECONDS)
