"""Caches the passwords and the certificates that a set of servers runs with."""

from dataclasses import dataclass
from typing import Generic, Protocol, Self, TypeVar

from keelhold.api.base import Json, Kind
from keelhold.api.redis import Redis
from keelhold.redis import names
from keelhold.redis.manifests.certificates import Certificates
from keelhold.redis.manifests.credentials import Credentials
from keelhold.runtime.cache import Cache
from keelhold.runtime.client import Client
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.kinds import SECRET
from keelhold.runtime.objects import Key, dig
from keelhold.runtime.references import References

T = TypeVar("T", Credentials, Certificates)


class _OwnObjects(Protocol):
    def cached(self, kind: Kind, name: str) -> Json | None: ...


@dataclass(frozen=True)
class _ClusterObjects:
    """Finds the cached objects of the RedisCluster that a shard belongs to."""

    cache: Cache
    shard: Key

    def cached(self, kind: Kind, name: str) -> Json | None:
        body = self.cache.get(kind, Key(self.shard.namespace, name))
        return body if dig(body, "metadata", "labels", names.CLUSTER_LABEL) == names.owner_of(self.shard.name) else None


class CachedSecret(Generic[T]):
    """Says which credentials or certificates are current, from one of the operator's Secrets in the cache.

    It keeps the last good value if the Secret is deleted or edited, so that the next reconcile can restore the Secret.
    """

    def __init__(self, children: _OwnObjects, name: str, content_class: type[T]) -> None:
        self._children, self._name = children, name
        self._content_class: type[T] = content_class
        self._secret: Json | None = None
        self._value: T | None = None

    def get(self) -> T | None:
        """Returns the newest content seen so far, judged by the counter `revision` that is stored in the Secret.

        Returns None if no valid Secret has been seen.
        """
        if (secret := self._children.cached(SECRET, self._name)) is not self._secret:
            self._secret, stored = secret, self._content_class.from_secret(secret)
            # Only an operator raises the revision: this one, or a former leader whose write arrives late.
            if stored and (self._value is None or stored.revision > self._value.revision):
                self._value = stored
        return self._value

    def remember(self, secret: Json, value: T) -> None:
        """Records that the operator has just stored `value` as `secret`, which saves parsing that Secret."""
        if self._value is None or value.revision > self._value.revision:
            self._secret, self._value = secret, value

    def forget(self) -> None:
        """Drops the value, after the operator has deleted the Secret on purpose."""
        self._value = None


class SecretCache:
    """Gives the reconciler and the failover loop one shared view of the passwords and certificates of the servers."""

    def __init__(self, client: Client, children: _OwnObjects, owner: Key) -> None:
        self.credentials = CachedSecret(children, names.credentials_secret(owner.name), Credentials)
        self.certificates = CachedSecret(children, names.certificates_secret(owner.name), Certificates)
        self.referenced = References(client, owner.namespace)
        """Reads the user's own Secrets, which the spec names."""

    @classmethod
    def of_group(cls, cluster: Cluster, redis: Json) -> Self:
        """Returns a new cache for a Redis. A shard's cache reads the Secrets of its RedisCluster."""
        key = Key.of(redis)
        owned = _ClusterObjects(cluster.cache, key) if names.is_shard(key.name) else cluster.children(Redis.kind, redis)
        return cls(cluster.client, owned, key)
