"""Runs one `Coordinator` for each RedisCluster, for as long as this replica of the operator is the leader."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import ExitStack
from contextvars import Context
from functools import partial

from keelhold.api.base import Json
from keelhold.api.cluster import RedisCluster
from keelhold.api.redis import Redis
from keelhold.redis import names
from keelhold.redis.failover.supervisor import FailoverSupervisor
from keelhold.redis.servers.states import FeatureStates
from keelhold.redis.sharded.coordinator.loop import Coordinator
from keelhold.redis.sharded.stored import StoredCluster
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.objects import Key, uid_of


class Coordinators:
    """Starts and stops the coordinators as RedisClusters come and go, and wakes one when its objects change.

    A cluster that is being deleted keeps its coordinator, because its final backup may have to wait for a move to end.
    """

    def __init__(
        self, cluster: Cluster, loops: FailoverSupervisor, is_held: Callable[[Key], bool] = lambda _: False
    ) -> None:
        """No slots move in a cluster while `is_held` returns True for its key."""
        self.loops = loops
        self._cluster, self._is_held = cluster, is_held
        self._running: dict[Key, tuple[Coordinator, asyncio.Task[None]]] = {}
        self._changed: asyncio.Queue[Key] = asyncio.Queue()

    def of(self, body: Json) -> Coordinator | None:
        """Returns the coordinator of this RedisCluster, and never that of an earlier one with the same name."""
        coordinator, _ = self._running.get(Key.of(body), (None, None))
        return coordinator if coordinator and coordinator.uid == uid_of(body) else None

    def feature_states_of(self, body: Json) -> FeatureStates | None:
        return coordinator.feature_states if (coordinator := self.of(body)) else None

    async def run(self) -> AsyncGenerator[Key]:
        """Runs the coordinators for as long as it is iterated, and yields each cluster whose report has changed."""
        cache = self._cluster.cache
        with ExitStack() as stack:
            stack.callback(cache.listen(RedisCluster.kind, self._on_cluster))
            stack.callback(cache.listen(Redis.kind, self._on_shard))
            stack.callback(cache.listen_to_writes(Redis.kind, self._on_shard))
            try:
                for body in cache.objects(RedisCluster.kind):
                    self._start(body)
                while True:
                    yield await self._changed.get()
            finally:
                # The Lease is released after this, so no coordinator may still be sending a command.
                await asyncio.gather(*(self._stop(key) for key in list(self._running)), return_exceptions=True)

    def _on_cluster(self, before: Json | None, after: Json | None) -> None:
        if before and Key.of(before) in self._running and not (after and self.of(after)):
            self._stop(Key.of(before))
        if after:
            (self.of(after) or self._start(after)).wake()

    def _on_shard(self, *states: Json | None) -> None:
        namespace, name = Key.of(next(filter(None, states)))
        if names.is_shard(name) and (running := self._running.get(Key(namespace, names.owner_of(name)))):
            running[0].wake()

    def _start(self, body: Json) -> Coordinator:
        key = Key.of(body)
        on_change, is_held = partial(self._changed.put_nowait, key), partial(self._is_held, key)
        coordinator = Coordinator(self._cluster, StoredCluster(body), self.loops, on_change, is_held)
        task = asyncio.create_task(coordinator.run(), name=f"coordinator of {key}", context=Context())
        self._running[key] = (coordinator, task)
        return coordinator

    def _stop(self, key: Key) -> asyncio.Task[None]:
        _, task = self._running.pop(key)
        task.cancel()
        return task
