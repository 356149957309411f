"""Implements `ServerSet` for the RedisCluster kind, so that users and TLS work on the members of all its shards."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from keelhold.api.base import Kind, Metadata
from keelhold.api.cluster import RedisCluster
from keelhold.api.redis import Redis
from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.redis.failover.loop import FailoverLoop
from keelhold.redis.manifests.credentials import Credentials
from keelhold.redis.members.pods import MemberPod, cached_pods
from keelhold.redis.replicated.wakeups import Wakeups
from keelhold.redis.servers.secrets import SecretCache
from keelhold.redis.servers.states import FeatureStates
from keelhold.redis.sharded.coordinator.loop import Coordinator
from keelhold.redis.stored import StoredRedis
from keelhold.resp.connection import Words
from keelhold.resp.errors import Lost
from keelhold.runtime.children import Children
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.kinds import POD
from keelhold.runtime.objects import Key
from keelhold.runtime.reconciler import Attempt


@dataclass(frozen=True)
class ShardedServers:
    """The members of one RedisCluster during one reconcile. `ServerSet` documents each method."""

    owner: Metadata
    attempt: Attempt
    cluster: Cluster
    coordinator: Coordinator
    shards: Mapping[str, StoredRedis]
    loops: Mapping[str, FailoverLoop]
    wakeups: Wakeups

    @property
    def kind(self) -> Kind:
        return RedisCluster.kind

    @property
    def children(self) -> Children:
        return self.attempt.children

    @property
    def secrets(self) -> SecretCache:
        return self.coordinator.secrets

    @property
    def states(self) -> FeatureStates:
        return self.coordinator.feature_states

    @property
    def primaries(self) -> frozenset[str]:
        return frozenset(shard.primary for shard in self.shards.values() if shard.primary)

    @cached_property
    def run_ids(self) -> Mapping[str, str]:
        return self.coordinator.snapshot.run_ids if self.coordinator.snapshot else {}

    def pods(self) -> Mapping[str, MemberPod]:
        return {member: pod for name in self.shards for member, pod in cached_pods(self._of(name), name).items()}

    async def annotate_pod(self, member: str, annotations: dict[str, str]) -> None:
        children = self._of(names.group_of(member))
        if pod := children.cached(POD, member):
            await children.amend(POD, pod, {"metadata": {"annotations": annotations}})

    async def ask(self, member: str, commands: Sequence[Words]) -> list[Any]:
        if (loop := self.loops.get(names.group_of(member))) is None:
            raise Lost("that process is not connected")
        return await loop.ask(member, self.run_ids.get(member, ""), commands)

    async def give_users(self, credentials: Credentials) -> set[str]:
        return set().union(*await asyncio.gather(*(loop.give_users(credentials) for loop in self.loops.values())))

    def emit(self, reason: Reason, message: str, *, warning: bool = False) -> None:
        self.cluster.events.emit(RedisCluster.kind, self.attempt.body, reason, message, warning=warning)

    def revisit_after(self, seconds: float) -> None:
        self.attempt.revisits.append(seconds)

    def revisit_when(self, wait: Callable[[], Awaitable[object]]) -> None:
        self.wakeups.add(Key.of(self.attempt.body), wait)

    def _of(self, shard: str) -> Children:
        return self.cluster.children(Redis.kind, self.shards[shard].body)
