"""Finds the RedisUsers and RedisBackups that name a Redis or a RedisCluster in `spec.redisRef`."""

from keelhold.api.base import Json, Kind
from keelhold.runtime.cache import Cache
from keelhold.runtime.index import Index
from keelhold.runtime.objects import Key, dig


def redis_of(body: Json) -> Key:
    """Returns the key of the Redis that this RedisUser or RedisBackup names, even if its spec is invalid."""
    return Key(Key.of(body).namespace, dig(body, "spec", "redisRef", "name", default=""))


def kind_of(body: Json) -> str:
    """Returns the name of the kind that this RedisUser or RedisBackup refers to, even if its spec is invalid."""
    return str(dig(body, "spec", "redisRef", "kind", default="Redis"))


class Dependents:
    """Indexes the cached objects of one kind by their Redis or RedisCluster."""

    def __init__(self, cache: Cache, kind: Kind) -> None:
        self._cache, self._kind = cache, kind
        self._index = Index(cache, kind, lambda body: (kind_of(body), redis_of(body)))

    def keys(self, redis: Key, kind: str = "Redis") -> frozenset[Key]:
        """Returns the keys of the objects that refer to the object with this key and kind."""
        return self._index.keys((kind, redis))

    def of(self, redis: Key, kind: str = "Redis") -> list[Json]:
        """Returns the objects that refer to the object with this key and kind, oldest first."""
        found = ((key, self._cache.get(self._kind, key)) for key in self.keys(redis, kind))
        by_age = sorted((body["metadata"]["creationTimestamp"], key, body) for key, body in found if body)
        return [body for _, _, body in by_age]
