"""Implements `ServerSet` for the Redis kind, so that users, TLS, configuration and backups can work on its members."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from keelhold.api.base import Kind, Metadata
from keelhold.api.redis import Redis
from keelhold.reasons import Reason
from keelhold.redis.failover.loop import FailoverLoop
from keelhold.redis.manifests.credentials import Credentials
from keelhold.redis.members.pods import MemberPod, cached_pods
from keelhold.redis.replicated.wakeups import Wakeups
from keelhold.redis.servers.secrets import SecretCache
from keelhold.redis.servers.states import FeatureStates
from keelhold.resp.connection import Words
from keelhold.runtime.children import Children
from keelhold.runtime.events import Events
from keelhold.runtime.kinds import POD
from keelhold.runtime.objects import Key
from keelhold.runtime.reconciler import Attempt


@dataclass(frozen=True)
class ReplicatedServers:
    """The members of one Redis during one reconcile. `ServerSet` documents each method."""

    redis: Redis
    attempt: Attempt
    events: Events
    loop: FailoverLoop
    run_ids: Mapping[str, str]
    wakeups: Wakeups

    @property
    def owner(self) -> Metadata:
        return self.redis.metadata

    @property
    def kind(self) -> Kind:
        return Redis.kind

    @property
    def children(self) -> Children:
        return self.attempt.children

    @property
    def secrets(self) -> SecretCache:
        return self.loop.secrets

    @property
    def states(self) -> FeatureStates:
        return self.loop.feature_states

    @property
    def primaries(self) -> frozenset[str]:
        return frozenset([primary] if (primary := self.redis.status.primary) else [])

    def pods(self) -> Mapping[str, MemberPod]:
        return cached_pods(self.children, self.owner.name)

    async def annotate_pod(self, member: str, annotations: dict[str, str]) -> None:
        if pod := self.children.cached(POD, member):
            await self.children.amend(POD, pod, {"metadata": {"annotations": annotations}})

    async def ask(self, member: str, commands: Sequence[Words]) -> list[Any]:
        return await self.loop.ask(member, self.run_ids.get(member, ""), commands)

    async def give_users(self, credentials: Credentials) -> set[str]:
        return await self.loop.give_users(credentials)

    def emit(self, reason: Reason, message: str, *, warning: bool = False) -> None:
        self.events.emit(Redis.kind, self.attempt.body, reason, message, warning=warning)

    def revisit_after(self, seconds: float) -> None:
        self.attempt.revisits.append(seconds)

    def revisit_when(self, wait: Callable[[], Awaitable[object]]) -> None:
        self.wakeups.add(Key.of(self.attempt.body), wait)
