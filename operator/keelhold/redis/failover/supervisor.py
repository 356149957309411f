"""Runs one `FailoverLoop` for each Redis, for as long as this replica of the operator is the leader."""

import asyncio
import itertools
from collections.abc import AsyncGenerator
from contextlib import ExitStack
from contextvars import Context

from keelhold.api.base import Json
from keelhold.api.redis import Redis
from keelhold.redis import names
from keelhold.redis.failover.loop import FailoverLoop
from keelhold.redis.failover.standby import Standby
from keelhold.redis.members.links import Silence
from keelhold.redis.servers.states import FeatureStates
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.kinds import CLAIM, POD, SECRET, SERVICE
from keelhold.runtime.leader import Leadership
from keelhold.runtime.objects import Key, is_deleting, uid_of
from keelhold.runtime.views import ObjectView


class FailoverSupervisor:
    """Starts and stops the loops as Redis objects come and go, and wakes a loop when one of its objects changes."""

    def __init__(self, cluster: Cluster, leadership: Leadership) -> None:
        self.standby = Standby(cluster)
        self._cluster = cluster
        self._leadership = leadership
        self._numbers = itertools.count()
        self._running: dict[Key, tuple[FailoverLoop, asyncio.Task[None]]] = {}
        self._changed: asyncio.Queue[Key] = asyncio.Queue()

    def loop_of(self, redis: Json) -> FailoverLoop | None:
        """Returns the loop of this Redis, or None. It never returns that of an earlier Redis with the same name."""
        loop, _ = self._running.get(Key.of(redis), (None, None))
        return loop if loop and loop.uid == uid_of(redis) else None

    def feature_states_of(self, redis: Json) -> FeatureStates | None:
        return loop.feature_states if (loop := self.loop_of(redis)) else None

    def loops(self) -> dict[Key, FailoverLoop]:
        """Returns the running loops. Another thread may call this, because the dictionary is copied in one step."""
        return {key: loop for key, (loop, _) in self._running.copy().items()}

    async def run(self) -> AsyncGenerator[Key]:
        """Runs the loops for as long as it is iterated, and yields the key of each Redis that should be reconciled.

        A key is yielded after that group's roles have changed, when one of its volumes must grow, and when a hold on
        its reconciles ends.
        """
        cache = self._cluster.cache
        with ExitStack() as stack:
            stack.callback(cache.listen(Redis.kind, self._on_redis))
            stack.callback(cache.listen_to_writes(Redis.kind, self._on_own_write))
            for kind in (POD, CLAIM, SECRET, SERVICE):
                stack.callback(cache.listen(kind, self._on_child))
            try:
                silences = self.standby.take_silences()
                for redis in cache.objects(Redis.kind):
                    if not is_deleting(redis):
                        self._start(redis, silences.get(Key.of(redis)))
                while True:
                    yield await self._changed.get()
            finally:
                # The Lease is released after this, so no loop may still be sending a command.
                await asyncio.gather(*(self._stop(key) for key in list(self._running)), return_exceptions=True)

    def _on_redis(self, before: Json | None, after: Json | None) -> None:
        current = after if after and not is_deleting(after) else None
        if before and Key.of(before) in self._running and not (current and self.loop_of(current)):
            self._stop(Key.of(before))
        if current:
            (self.loop_of(current) or self._start(current)).wake()

    def _on_own_write(self, before: Json | None, after: Json | None) -> None:
        if before is None or after is None or uid_of(before) != uid_of(after):  # The operator has created a shard.
            self._on_redis(before, after)

    def _on_child(self, *states: Json | None) -> None:
        for child in map(ObjectView, filter(None, states)):
            key = Key(child.key.namespace, child.labels.get(names.GROUP_LABEL, ""))
            if key in self._running:
                self._running[key][0].wake()

    def _start(self, redis: Json, silence: Silence | None = None) -> FailoverLoop:
        key = Key.of(redis)
        loop = FailoverLoop(
            self._cluster, redis, self._leadership, lambda: self._changed.put_nowait(key), next(self._numbers), silence
        )
        # This can be called during a reconcile. The empty context keeps the task out of that reconcile's trace.
        self._running[key] = (loop, asyncio.create_task(loop.run(), name=f"failover of {key}", context=Context()))
        return loop

    def _stop(self, key: Key) -> asyncio.Task[None]:
        _, task = self._running.pop(key)
        task.cancel()
        return task
