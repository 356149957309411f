"""Defines what every step of a RedisCluster's reconcile is given."""

from dataclasses import dataclass
from functools import cached_property

from keelhold.api.cluster import RedisCluster
from keelhold.redis import names
from keelhold.redis.failover.supervisor import FailoverSupervisor
from keelhold.redis.manifests.certificates import Certificates
from keelhold.redis.manifests.platform import Platform
from keelhold.redis.manifests.transport import Transport
from keelhold.redis.replicated.wakeups import Wakeups
from keelhold.redis.servers.interface import ServerSet
from keelhold.redis.sharded.coordinator.loop import Coordinator
from keelhold.redis.sharded.servers import ShardedServers
from keelhold.redis.sharded.stored import StoredCluster
from keelhold.redis.stored import StoredRedis
from keelhold.redis.users.reconciler import UserReconciler
from keelhold.runtime.children import Children
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.reconciler import Attempt


@dataclass(frozen=True)
class ClusterContext:
    """The read-only inputs of one reconcile. The shards are read from the cache on each use."""

    resource: RedisCluster
    attempt: Attempt
    cluster: Cluster
    """The Kubernetes cluster."""
    platform: Platform
    coordinator: Coordinator
    supervisor: FailoverSupervisor
    user_reconciler: UserReconciler
    wakeups: Wakeups

    @property
    def name(self) -> str:
        return self.resource.metadata.name

    @property
    def children(self) -> Children:
        return self.attempt.children

    @cached_property
    def stored(self) -> StoredCluster:
        return StoredCluster(self.attempt.body)

    def shards(self) -> dict[str, StoredRedis]:
        return self.stored.shards(self.children)

    @cached_property
    def servers(self) -> ServerSet:
        shards = self.shards()
        loops = {name: loop for name, shard in shards.items() if (loop := self.supervisor.loop_of(shard.body))}
        owner = self.resource.metadata
        return ShardedServers(owner, self.attempt, self.cluster, self.coordinator, shards, loops, self.wakeups)

    @property
    def certificates(self) -> Certificates | None:
        return self.coordinator.secrets.certificates.get()

    @property
    def transport(self) -> Transport:
        return Transport.of(
            self.resource.spec.tls, (pod.body for pod in self.servers.pods().values()), self.certificates
        )

    @property
    def client_host(self) -> str:
        """The host in the connection Secrets."""
        return names.service_host(names.cluster_service(self.name), self.resource.metadata.namespace)
