"""The operator's connections to the source and its Sentinel. Until the cutover it only reads them."""

import re
import ssl
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, assert_never

from keelhold.redis import names
from keelhold.redis.imports import fitness
from keelhold.redis.imports.dialling import TIMEOUT, dial, log_in
from keelhold.redis.imports.origin import NO_LOGIN, Login, Origin, Unusable
from keelhold.redis.members import commands
from keelhold.redis.members.connection import Connection, Lost, Rejected
from keelhold.redis.planner import steps
from keelhold.redis.planner.observation import Obstacle, Source
from keelhold.replies import fields_of

Place = tuple[str, int]

_FOR_GOOD_MS = 10 * 365 * 86400 * 1000
_CATCH_UP_SECONDS = 3.0
_CUTOVER_INTERVAL = 10.0  # Each attempt holds the source's clients up.
_REPLICA = re.compile(r"^slave\d+:ip=([^,]+),port=(\d+)", re.MULTILINE)
_FAILURES = (OSError, Lost, Rejected, Unusable)


class SourceLink:
    def __init__(self, origin: Origin, tls: ssl.SSLContext | None) -> None:
        self.origin, self.tls = origin, tls
        self._connections: dict[Place, Connection] = {}
        self._primary: Place | None = None
        self._setback = ("", 0.0)
        """Why the last cutover failed, and when the next may begin."""

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    async def read(self, members: Collection[str]) -> Source | Obstacle:
        """`members` is what INFO gave for each that answers."""
        origin = self.origin
        place = (origin.spec.host, origin.spec.first_port)
        try:
            place = await self._find_primary()
            connection = await self._connect(place, origin.login)
            (info,) = await connection.run([("INFO",)], TIMEOUT)
            source = _described(connection.host, place[1], str(info), members, origin)
        except Unusable as error:
            self.close()  # The name may lead elsewhere next time.
            return error.obstacle
        except (OSError, Lost, Rejected) as error:
            self.close()
            return _obstacle_of(names.address(*place), error)
        self._primary = place
        return source

    async def execute(self, step: steps.ImportStep, members: Mapping[str, Connection]) -> None:
        own = {connection.host for connection in members.values()}
        try:
            match step:
                case steps.Follow():
                    await self._follow(members[step.member], step.source)
                case steps.PauseSource():
                    await self._cut_over(members[step.member], step.source, own)
                case steps.ResumeSource():
                    await self._resume(own)
                case _:
                    assert_never(step)
        except (OSError, Unusable) as error:
            raise Rejected(str(error) or "a server of the source did not answer in time") from None

    async def _follow(self, member: Connection, source: Source) -> None:
        # So that the source's Sentinels neither promote it nor send clients to it.
        await member.run([("CONFIG", "SET", "replica-priority", 0, "replica-announced", "no")], TIMEOUT)
        await commands.follow(member, source.host, source.port, self.origin.login, is_secure=self.tls is not None)

    async def _cut_over(self, member: Connection, source: Source, own: set[str]) -> None:
        cause, until = self._setback
        if time.monotonic() < until:
            raise Rejected(cause)
        try:
            await self._pause(member, source, await self._servers(own))
        except _FAILURES as error:
            self._setback = (str(error) or "no answer in time", time.monotonic() + _CUTOVER_INTERVAL)
            with suppress(*_FAILURES):
                await self._resume(own)
            raise

    async def _pause(self, member: Connection, source: Source, servers: list[Connection]) -> None:
        """The replicas too: Sentinel takes a paused primary for dead, and would promote one."""
        await _state_of_primary(servers)
        for server in servers:
            await server.run([("CLIENT", "PAUSE", _FOR_GOOD_MS, "WRITE")], TIMEOUT)
        primary = await _state_of_primary(servers)
        has_caught_up = await commands.catches_up(member, int(primary["master_repl_offset"]), _CATCH_UP_SECONDS)
        (info,) = await member.run([("INFO", "replication")], TIMEOUT)
        if (
            not has_caught_up
            or not primary["master_replid"] == fields_of(info)["master_replid"] == source.replication_id
        ):
            raise Rejected(f"the member did not catch up within {_CATCH_UP_SECONDS:.0f} s, so the source goes on")

    async def _resume(self, own: set[str]) -> None:
        for server in await self._servers(own, are_all_needed=False):
            await server.run([("CLIENT", "UNPAUSE")], TIMEOUT)

    async def _servers(self, own: set[str], *, are_all_needed: bool = True) -> list[Connection]:
        """The primary, and its replicas other than ours. Those that a Sentinel could promote must answer."""
        assert self._primary
        servers = [await self._connect(self._primary, self.origin.login)]
        if sentinel := self.origin.spec.sentinel:
            listed = await self._ask_sentinel("REPLICAS", sentinel.master_name)
            states = (dict(zip(each[::2], each[1::2], strict=True)) for each in listed)
            replicas = {(s["ip"], int(s["port"])): not re.search("down|disconnected", s["flags"]) for s in states}
        else:
            (info,) = await servers[0].run([("INFO", "replication")], TIMEOUT)
            replicas = {(host, int(port)): False for host, port in _REPLICA.findall(info)}
        for place, is_needed in replicas.items():
            try:
                servers += [] if place[0] in own else [await self._connect(place, self.origin.login)]
            except _FAILURES:
                if is_needed and are_all_needed:
                    raise Rejected(f"the source's replica {names.address(*place)} cannot be paused") from None
        return servers

    async def _find_primary(self) -> Place:
        spec = self.origin.spec
        if spec.sentinel is None:
            return spec.host, spec.first_port
        if not (found := await self._ask_sentinel("GET-MASTER-ADDR-BY-NAME", spec.sentinel.master_name)):
            message = f"The Sentinel at {spec.host} does not know that sentinel.masterName: see SENTINEL MASTERS."
            raise Unusable("SourceUnreachable", message)
        return found[0], int(found[1])

    async def _ask_sentinel(self, *words: str) -> list[Any]:
        origin, command = self.origin, ("SENTINEL", *words)
        sentinel = await self._connect((origin.spec.host, origin.spec.first_port), origin.sentinel_login)
        (reply,) = await sentinel.ask([command], TIMEOUT)
        if str(reply).startswith("NOAUTH") and origin.sentinel_login == NO_LOGIN:
            await log_in(sentinel, origin.login, origin.spec.first_port)
            (reply,) = await sentinel.ask([command], TIMEOUT)
        if isinstance(reply, Rejected):
            raise reply
        return list(reply or ())

    async def _connect(self, place: Place, login: Login) -> Connection:
        if not ((connection := self._connections.get(place)) and connection.is_open):
            connection = self._connections[place] = await dial(*place, self.origin.namespace, self.tls)
            await log_in(connection, login, place[1])
        return connection


async def _state_of_primary(servers: list[Connection]) -> dict[str, str]:
    primary, *replicas = [fields_of((await each.run([("INFO", "replication")], TIMEOUT))[0]) for each in servers]
    if primary["role"] != "master" or any(replica["role"] == "master" for replica in replicas):
        raise Rejected("the source is changing its primary")
    return primary


def _described(host: str, port: int, info: str, members: Collection[str], origin: Origin) -> Source:
    fields, address = fields_of(info), names.address(host, port)
    if refusal := fitness.refusal_of(info, members, origin.maxmemory, origin.databases):
        raise Unusable("SourceRefused", f"Nothing is imported, as {address} {refusal}.")
    if fields.get("role") != "master":
        message = f"{address} is not a primary now. Name the primary or its Sentinel in spec.bootstrap.external."
        raise Unusable("SourceNotPrimary", message)
    return Source(host, port, fields["master_replid"], int(fields["master_repl_offset"]))


def _obstacle_of(address: str, error: Exception) -> Obstacle:
    if isinstance(error, Rejected) and (code := re.search("NOAUTH|NOPERM|DENIED|certificate", str(error))):
        message = (
            f"{address} refuses the operator ({code[0]}): check spec.bootstrap.external.credentialsSecret and tls."
        )
        return Obstacle("SourceCredentials", message)
    cause = "it refuses the command" if isinstance(error, Rejected) else str(error) or "no answer in time"
    message = (
        f"The operator cannot use {address}: {cause}. Check host, port, sentinel and tls in spec.bootstrap.external, "
        "and that the source admits the operator's pods and the members."
    )
    return Obstacle("SourceUnreachable", message)
