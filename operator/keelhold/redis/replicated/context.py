"""Defines what every step of a Redis's reconcile is given."""

import asyncio
from dataclasses import dataclass
from functools import cached_property

from keelhold.api.cluster import RedisCluster
from keelhold.api.redis import Redis, count_databases
from keelhold.api.roles import RoleRecord
from keelhold.redis import names
from keelhold.redis.backups.inventory import Inventory
from keelhold.redis.config.live import DesiredConfig
from keelhold.redis.failover.loop import FailoverLoop
from keelhold.redis.failover.record import record_from_pvcs
from keelhold.redis.failover.snapshot import RoleSnapshot
from keelhold.redis.manifests import config
from keelhold.redis.manifests.certificates import Certificates
from keelhold.redis.manifests.platform import Platform
from keelhold.redis.manifests.revisions import PodRevision
from keelhold.redis.manifests.transport import Transport
from keelhold.redis.members.pods import MemberPod, cached_pods, cached_pvcs
from keelhold.redis.planner.restoring import temporary_members
from keelhold.redis.replicated.servers import ReplicatedServers
from keelhold.redis.replicated.wakeups import Wakeups
from keelhold.redis.servers.interface import ServerSet
from keelhold.redis.users.reconciler import UserReconciler
from keelhold.runtime.children import Children
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.objects import Key
from keelhold.runtime.reconciler import Attempt
from keelhold.workloads.claims import Claims
from keelhold.workloads.expansion import grown_size_of
from keelhold.workloads.views import Pvc


@dataclass(frozen=True)
class MemoryHold:
    """Describes a change of the memory settings that is held back, because the data does not fit it."""

    message: str
    keeps_pods: bool
    """True if no pod may be replaced. It is False if only the eviction policy is held."""


@dataclass(frozen=True)
class ReconcileContext:
    """The read-only inputs of one reconcile, and the values that derive from them.

    A step reports through `attempt`, and passes anything else to a later step as its result. The pods, the PVCs and the
    Secrets are read from the cache on each use, so a step sees what the earlier steps have written.
    """

    redis: Redis
    attempt: Attempt
    cluster: Cluster
    platform: Platform
    loop: FailoverLoop
    snapshot: RoleSnapshot | None
    """The roles when the reconcile began. Status must not report newer roles than the work was done for."""
    user_reconciler: UserReconciler
    backup_inventory: Inventory
    wakeups: Wakeups
    patch_queue: asyncio.Lock
    """The lock on which all groups that wait for their patch update queue up."""
    memory_hold: MemoryHold | None = None
    """If this is set, `redis.spec` has the memory settings that are in effect instead of those that were requested."""

    @property
    def resource(self) -> Redis:
        return self.redis

    @property
    def client_host(self) -> str:
        """The host in the connection Secrets."""
        return names.service_host(names.primary_service(self.name), self.redis.metadata.namespace)

    @property
    def name(self) -> str:
        return self.redis.metadata.name

    @property
    def children(self) -> Children:
        return self.attempt.children

    @cached_property
    def servers(self) -> ServerSet:
        run_ids = self.snapshot.run_ids if self.snapshot else {}
        return ReplicatedServers(self.redis, self.attempt, self.cluster.events, self.loop, run_ids, self.wakeups)

    @cached_property
    def record(self) -> RoleRecord | None:
        """The role record. Until status has one, it is rebuilt from the PVCs of an earlier Redis of this name.

        The failover loop cannot choose a primary until every member that those PVCs list has a pod.
        """
        if self.redis.status.roles is None and self.redis.spec.persistent:
            return record_from_pvcs(self.name, self.pvcs().values())
        return self.redis.status.roles

    @property
    def has_started(self) -> bool:
        """True once status records a confirmed primary. From then on the members may hold clients' data."""
        return self.redis.status.roles is not None and self.redis.status.roles.bootstrapped

    @cached_property
    def members(self) -> list[str]:
        """The members that should have a pod: those in `spec.size`, and any that the role record or a restore needs."""
        record, order = self.record, self.redis.status.restore
        needed = set(names.members(self.name, max(self.redis.spec.size, record.size if record else 0)))
        needed |= {*record.names, *(record.restore.temporary if record.restore else ())} if record else set()
        if record and order and order.stage != "Download" and not (record.restore and record.restore.uid == order.uid):
            needed |= set(temporary_members(self.name, record.size))
        return [name for name in names.possible_members(self.name) if name in needed]

    def pods(self) -> dict[str, MemberPod]:
        return cached_pods(self.children, self.name)

    @property
    def primary_pod(self) -> MemberPod | None:
        """The pod of the member that is serving as the primary."""
        if (snapshot := self.snapshot) is None:
            return None
        return next((pod for pod in self.pods().values() if snapshot.role_of(pod) == "Primary"), None)

    def pvcs(self) -> dict[str, Pvc]:
        return cached_pvcs(self.children, self.name)

    @property
    def volumes(self) -> Claims:
        return Claims(
            self.children, self.redis.spec.persistence, "spec.persistence", grown_size_of(self.pvcs().values())
        )

    @property
    def certificates(self) -> Certificates | None:
        return self.loop.secrets.certificates.get()

    @property
    def transport(self) -> Transport:
        return Transport.of(self.redis.spec.tls, (pod.body for pod in self.pods().values()), self.certificates)

    @property
    def pod_revision(self) -> PodRevision:
        return PodRevision.of(self.redis, self.platform, self.transport.listeners)

    @cached_property
    def desired_config(self) -> DesiredConfig:
        spec = self.redis.spec
        return DesiredConfig(
            config.requested_parameters(spec),
            config.operator_defaults(spec),
            lambda pod, listed: config.annotations(spec, pod.listeners, listed),
        )

    @property
    def databases_in_use(self) -> int:
        """How many databases the data may use. The PVCs remember the number for a Redis that adopts them."""
        recorded = (pvc.annotations.get(names.DATABASES_ANNOTATION, 0) for pvc in self.pvcs().values())
        primary = self.primary_pod
        running = count_databases(primary.parameters.get("databases")) if primary else 0
        return max(self.redis.status.databases or 0, running, *map(count_databases, recorded))

    @property
    def fewest_databases(self) -> int:
        """How many databases every member has. A server that lacks a database would put its keys into another one."""
        running = (count_databases(pod.parameters.get("databases")) for pod in self.pods().values())
        return min([self.redis.spec.databases, *running])

    def command_to_confirm(self, annotation: str) -> str:
        """Returns the kubectl command that confirms the current spec. For a shard, it annotates the RedisCluster."""
        metadata = self.redis.metadata
        kind, name, generation = "redis", metadata.name, metadata.generation
        shard = self.redis.spec.shard
        if shard and (owner := self.cluster.cache.get(RedisCluster.kind, Key(metadata.namespace, shard.cluster))):
            kind, name, generation = "rediscluster", shard.cluster, owner["metadata"]["generation"]
        return f"kubectl annotate --overwrite -n {metadata.namespace} {kind} {name} {annotation}={generation}"

    def is_outdated(self, pod: MemberPod) -> bool:
        """True if the pod must be replaced, because the spec has changed or the user has asked for a restart."""
        restart = self.redis.metadata.annotations.get(names.RESTART)
        # Removing the annotation does not ask for another restart.
        needs_restart = bool(restart) and restart != pod.annotations.get(names.RESTART)
        return needs_restart or not self.pod_revision.matches(pod.body)
