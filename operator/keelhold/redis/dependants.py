"""The objects that name a Redis in `spec.redisRef`."""

from keelhold.api.base import Json, Kind
from keelhold.runtime.cache import Cache
from keelhold.runtime.index import Index
from keelhold.runtime.objects import Key, dig


def redis_of(body: Json) -> Key:
    return Key(Key.of(body).namespace, dig(body, "spec", "redisRef", "name", default=""))


class Dependants:
    def __init__(self, cache: Cache, kind: Kind) -> None:
        self._cache, self._kind = cache, kind
        self._index = Index(cache, kind, redis_of)

    def of(self, redis: Key) -> list[Json]:
        """Oldest first."""
        bodies = filter(None, (self._cache.get(self._kind, key) for key in self._index.keys(redis)))
        return sorted(bodies, key=lambda body: (body["metadata"]["creationTimestamp"], Key.of(body)))
