"""Watches each group's primary while this replica of the operator is a standby.

One lost node can take both a primary and the operator's leader. The standby then already knows for how long the primary
has been silent. That lets it take the Lease early (`keelhold.runtime.leader`), and its failover loop continues the same
clock.

The standby only sends PING, as the probe's ACL user. That user can change nothing, and the leader's login leaves its
connection open.
"""

import asyncio
import time
from contextlib import ExitStack, suppress
from typing import NamedTuple

from pydantic import ValidationError

from keelhold.api.base import Json
from keelhold.api.redis import Redis
from keelhold.redis import names
from keelhold.redis.members.links import Endpoint, Silence
from keelhold.redis.members.login import REPLY_TIMEOUT_SECONDS, open_socket
from keelhold.redis.members.pods import MemberPod
from keelhold.redis.servers.secrets import SecretCache
from keelhold.redis.stored import StoredRedis
from keelhold.resp.connection import Connection, Words
from keelhold.resp.errors import Lost, Rejected
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.fairness import take_turn
from keelhold.runtime.kinds import POD
from keelhold.runtime.objects import Key
from keelhold.runtime.views import ObjectView

_PING_SECONDS = 1.0
# The takeover may begin this long before the failover is due, so that it does not add to the outage.
_LEAD_SECONDS = 1.0
# A primary that stays down is no sign of a lost leader. Otherwise any late renewal would move the Lease.
_EVIDENCE_SECONDS = 30.0


class _NoLongerPrimary(Exception):
    """Raised if the member that the role record names as the primary has no role."""


class _Primary(NamedTuple):
    member: str
    endpoint: Endpoint
    after_seconds: int


class _PrimaryWatch:
    """Pings one primary, and remembers since when it has not responded."""

    def __init__(self, namespace: str, primary: _Primary, secrets: SecretCache) -> None:
        self.primary = primary
        self._namespace, self._secrets = namespace, secrets
        self._connection: Connection | None = None
        self._has_ever_responded = self._has_stopped = False
        self._unanswered_since: float | None = None
        self.task = asyncio.create_task(self._run())

    @property
    def silence(self) -> Silence | None:
        """How long the primary has not responded, or None if it responds or this replica has never reached it."""
        since = self._unanswered_since if self._has_ever_responded else None
        return None if since is None else Silence(self.primary.member, self.primary.endpoint, since)

    def is_failover_due(self, now: float) -> bool:
        """True if the primary, which this replica has seen working, has just stopped or is about to be overdue."""
        if (silence := self.silence) is None:
            return False
        due_after = 0.0 if self._has_stopped else self.primary.after_seconds - _LEAD_SECONDS
        return due_after <= now - silence.since < due_after + _EVIDENCE_SECONDS

    async def _run(self) -> None:
        try:
            while True:
                await take_turn(self._namespace, is_pausable=False)
                await self._note_response()
                await asyncio.sleep(_PING_SECONDS - time.monotonic() % _PING_SECONDS)
        finally:
            if self._connection:
                self._connection.close()

    async def _note_response(self) -> None:
        self._unanswered_since = self._unanswered_since or time.monotonic()
        try:
            await self._ping()
        except (ConnectionRefusedError, _NoLongerPrimary):
            self._has_stopped = True
        except (Lost, Rejected, ConnectionError, ValueError):
            # Something has reacted, as a server does at maxclients, or this replica lacks a Secret. Neither is silence.
            self._unanswered_since, self._has_stopped = None, False
        except OSError:
            self._has_stopped = False
        else:
            self._unanswered_since, self._has_stopped, self._has_ever_responded = None, False, True

    async def _ping(self) -> None:
        """Returns once the server has replied. Raises `_NoLongerPrimary` if it has restarted or has been demoted.

        Any other error reply, such as BUSY, shows that the primary is alive.
        """
        commands: list[Words] = [("PING",)]
        if not (self._connection and self._connection.is_open):
            address, is_secure = self.primary.endpoint
            credentials, certificates = self._secrets.credentials.get(), self._secrets.certificates.get()
            tls = certificates.context if certificates and is_secure else None
            if address is None or credentials is None or (is_secure and tls is None):
                raise Lost("the primary's address or Secrets are not known")
            link = await open_socket(address, names.TLS_PORT if tls else names.PORT)
            self._connection = await Connection.over(link, address, lambda: None, tls)
            commands.insert(0, ("AUTH", names.PROBE_USER, credentials.probe))
        *login, reply = await self._connection.ask(commands, REPLY_TIMEOUT_SECONDS)
        if login not in ([], ["OK"]):
            self._connection.close()  # The next login may have a newer password.
        if str(reply).startswith(("MASTERDOWN", "LOADING")):
            raise _NoLongerPrimary


class Standby:
    """Keeps a watch on the primary of every group that could fail over."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._watches: dict[Key, _PrimaryWatch] = {}
        self._last_silences: dict[Key, Silence] = {}

    def is_failover_due(self) -> bool:
        now = time.monotonic()
        return any(watch.is_failover_due(now) for watch in self._watches.values())

    def take_silences(self) -> dict[Key, Silence]:
        """Returns, only once, the primaries that had not responded when `run` ended, by the key of their Redis."""
        silences, self._last_silences = self._last_silences, {}
        return silences

    async def run(self) -> None:
        """Watches the primaries until it is cancelled."""
        cache = self._cluster.cache
        with ExitStack() as stack:
            stack.callback(self._stop)
            stack.callback(cache.listen(Redis.kind, self._on_redis))
            stack.callback(cache.listen(POD, self._on_pod))
            for key in cache.keys(Redis.kind):
                self._update(key)
            await asyncio.Future()

    def _stop(self) -> None:
        watches, self._watches = self._watches, {}
        self._last_silences = {key: silence for key, watch in watches.items() if (silence := watch.silence)}
        for watch in watches.values():
            watch.task.cancel()

    def _on_redis(self, *states: Json | None) -> None:
        self._update(Key.of(next(filter(None, states))))

    def _on_pod(self, *states: Json | None) -> None:
        pod = ObjectView(next(filter(None, states)))
        self._update(Key(pod.key.namespace, pod.labels.get(names.GROUP_LABEL, "")))

    def _update(self, key: Key) -> None:
        redis = StoredRedis.of(self._cluster.cache.get(Redis.kind, key))
        watch = self._watches.get(key)
        primary = self._primary_of(redis, watch.primary if watch else None) if redis else None
        if watch and watch.primary != primary:
            self._watches.pop(key).task.cancel()
        if redis and primary and key not in self._watches:
            secrets = SecretCache.of_group(self._cluster, redis.body)
            self._watches[key] = _PrimaryWatch(key.namespace, primary, secrets)

    def _primary_of(self, redis: StoredRedis, watched: _Primary | None) -> _Primary | None:
        """Returns the group's primary, or None if its address is unknown or no failover would follow its loss."""
        if not (redis.has_started and redis.primary) or redis.paused or redis.hibernated or redis.is_deleting:
            return None
        pod = MemberPod.of(self._cluster.children(Redis.kind, redis.body).cached(POD, redis.primary))
        with suppress(ValidationError):
            if pod and pod.address:
                after_seconds = redis.group_spec.failover.after_seconds
                return _Primary(pod.name, Endpoint(pod.address, pod.listeners.tls), after_seconds)
        # If the primary's pod has been deleted, the silence at its last address shows that a failover is due.
        return watched if watched and watched.member == redis.primary else None
