"""Waits in the background for the changes that no watch reports, and asks for a reconcile when one has happened.

Polling with whole reconciles would cost milliseconds for each group and poll, which is too much for a large fleet.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextvars import Context

from keelhold.api.base import Json, Kind
from keelhold.api.redis import Redis
from keelhold.runtime.cache import Cache
from keelhold.runtime.errors import ApiError
from keelhold.runtime.objects import Key, is_deleting
from keelhold.telemetry.logs import about

logger = logging.getLogger(__name__)


class Wakeups:
    """Runs the waits that the latest reconcile of each object of one kind has asked for."""

    def __init__(self, cache: Cache, kind: Kind = Redis.kind) -> None:
        self._cache, self._kind = cache, kind
        self._waits: dict[Key, list[asyncio.Task[None]]] = {}
        self._due: asyncio.Queue[Key] = asyncio.Queue()
        cache.listen(kind, self._on_redis)

    def add(self, key: Key, wait: Callable[[], Awaitable[object]]) -> None:
        """Runs `wait` in the background, and has the Redis reconciled when it returns or raises."""
        if (redis := self._cache.get(self._kind, key)) is None or is_deleting(redis):
            return  # The Redis was deleted during its reconcile, so nothing would end the wait.
        # The empty context keeps the task out of the trace of the reconcile that started it.
        task = asyncio.create_task(self._run(key, wait), name=f"wakeup of {key}", context=Context())
        self._waits.setdefault(key, []).append(task)

    def cancel(self, key: Key) -> None:
        """Ends the waits of a Redis. Call it before each reconcile, which adds those that are still needed."""
        for task in self._waits.pop(key, ()):
            task.cancel()

    async def due(self) -> AsyncIterator[Key]:
        """Yields each Redis whose wait has ended. When the iteration ends, as the leadership does, so do all waits."""
        try:
            while True:
                yield await self._due.get()
        finally:
            for key in list(self._waits):
                self.cancel(key)

    async def _run(self, key: Key, wait: Callable[[], Awaitable[object]]) -> None:
        with about(self._kind.name, *key):
            try:
                await wait()
            except ApiError:
                pass  # The reconcile makes the same request, and reports the error.
            except Exception:
                logger.exception("A check between two reconciles failed unexpectedly")
        self._due.put_nowait(key)

    def _on_redis(self, before: Json | None, after: Json | None) -> None:
        if before and (after is None or is_deleting(after)):
            self.cancel(Key.of(before))
