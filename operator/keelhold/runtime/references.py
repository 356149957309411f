"""Reads Secrets that a spec names. They bear no label of ours, and watching every Secret would exhaust memory."""

import time

from keelhold.api.base import Json
from keelhold.runtime.client import Client
from keelhold.runtime.kinds import SECRET
from keelhold.runtime.objects import Key, dig

_FRESH_SECONDS = 20.0
_MISSING_SECONDS = 3.0


class References:
    """For one owner, so that its reconciles share their reads."""

    def __init__(self, client: Client, namespace: str) -> None:
        self._client = client
        self._namespace = namespace
        self._read: dict[str, tuple[Json | None, float]] = {}
        self._occasion: object = None

    def refresh(self, occasion: object) -> None:
        """Forgets what is old, and everything if the occasion is a new one."""
        now, is_same, self._occasion = time.monotonic(), occasion == self._occasion, occasion
        self._read = {name: read for name, read in self._read.items() if is_same and read[1] > now}

    async def secret(self, name: str) -> Json | None:
        if name not in self._read:
            found = await self._client.get(SECRET, Key(self._namespace, name))
            data = None if found is None else {"data": dig(found, "data", default={})}
            self._read[name] = (data, time.monotonic() + (_FRESH_SECONDS if data else _MISSING_SECONDS))
        return self._read[name][0]

    def revisits(self) -> list[float]:
        """Seconds until each has to be read again."""
        return [max(until - time.monotonic(), 0) + 0.1 for _, until in self._read.values()]
