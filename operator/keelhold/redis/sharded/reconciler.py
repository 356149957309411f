"""Reconciles a RedisCluster: it ensures the shards and the objects that they share, and reports the cluster's status.

`STEPS` lists the work in order. The reconciler moves no slots and chooses no primary. The cluster's `Coordinator` and
the shards' failover loops do that.
"""

from collections.abc import AsyncIterable, Sequence

from keelhold.api.backup import RedisBackup
from keelhold.api.base import Json
from keelhold.api.cluster import RedisCluster
from keelhold.api.redis import Redis
from keelhold.api.user import RedisUser
from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.redis.backups.inventory import Inventory
from keelhold.redis.manifests.platform import Platform
from keelhold.redis.replicated.access import combined_outcome, reading_referenced_secrets
from keelhold.redis.replicated.wakeups import Wakeups
from keelhold.redis.servers.dependents import redis_of
from keelhold.redis.sharded import access, requests, shards, status
from keelhold.redis.sharded.backups import restore
from keelhold.redis.sharded.backups.network_policies import ensure_backup_policies
from keelhold.redis.sharded.backups.sync import manage_backups
from keelhold.redis.sharded.context import ClusterContext
from keelhold.redis.sharded.coordinator.supervisor import Coordinators
from keelhold.redis.sharded.deletion import finalize_cluster
from keelhold.redis.users.desired import revision_of
from keelhold.redis.users.reconciler import UserReconciler
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.kinds import NETWORK_POLICY, POD, SECRET, SERVICE
from keelhold.runtime.objects import Key, condition_of
from keelhold.runtime.outcome import Outcome, Stalled, Undecided
from keelhold.runtime.reconciler import Attempt, Mapping, Reconciler
from keelhold.runtime.steps import Step, run_steps, step
from keelhold.runtime.watches import Watch
from keelhold.workloads.claims import FINALIZER

STEPS = (
    step(access.check_name),
    step(access.store_users, after=access.check_name),
    step(access.store_certificates, after=access.store_users),
    step(access.ensure_services, after=access.store_certificates),
    step(access.reload_certificates, after=access.store_certificates),
    step(access.publish_users, inputs=(access.store_users,), after=access.reload_certificates),
    step(restore.track_restore, after=access.check_name),
    step(shards.ensure_shards, after=restore.track_restore),
    step(ensure_backup_policies, after=access.check_name),
    step(shards.remove_empty_shards, after=shards.ensure_shards),
    step(requests.pass_on_requests),
    step(requests.spread_primaries, after=requests.pass_on_requests),
)
# The passwords depend on what was restored, so they are stored only afterwards.
STEPS_WHILE_RESTORING = (
    step(access.check_name),
    step(restore.track_restore, after=access.check_name),
    step(shards.ensure_shards, after=restore.track_restore),
    step(ensure_backup_policies, after=access.check_name),
    step(shards.remove_empty_shards, after=shards.ensure_shards),
    step(requests.ignore_initial_requests),
)
# The shards must learn that they are paused.
STEPS_WHILE_PAUSED = (
    step(access.check_name),
    step(shards.ensure_shards, after=access.check_name),
    step(requests.ignore_initial_requests),
)


class ClusterReconciler(Reconciler[RedisCluster]):
    model = RedisCluster
    owns = (POD, SERVICE, SECRET, NETWORK_POLICY)
    finalizer = FINALIZER
    announces = True

    def __init__(
        self,
        cluster: Cluster,
        coordinators: Coordinators,
        users: UserReconciler,
        platform: Platform,
        inventory: Inventory,
    ) -> None:
        self._cluster = cluster
        self._coordinators = coordinators
        self._users = users
        self._platform = platform
        self._inventory = inventory
        self._wakeups = Wakeups(cluster.cache, RedisCluster.kind)

    def mappings(self) -> Sequence[Mapping]:
        return [
            # The shards are not in `owns`, because the Redis kind is watched without a label selector.
            Mapping(Watch(Redis.kind), _cluster_of),
            Mapping(Watch(RedisBackup.kind), lambda body: [redis_of(body)]),
            Mapping(Watch(RedisUser.kind), lambda body: [redis_of(body)], depends_on=revision_of),
        ]

    def sources(self) -> Sequence[AsyncIterable[Key]]:
        return [self._coordinators.run(), self._wakeups.due()]

    async def reconcile(self, resource: RedisCluster, attempt: Attempt) -> Outcome:
        coordinator = self._coordinators.of(attempt.body)
        if coordinator is None:
            return Undecided()
        self._wakeups.cancel(Key.of(attempt.body))
        shared = (self._coordinators.loops, self._users, self._wakeups)
        context = ClusterContext(resource, attempt, self._cluster, self._platform, coordinator, *shared)
        if not context.shards():
            await coordinator.retained.refresh(resource.metadata.generation)
        with reading_referenced_secrets(context):
            steps = _steps_for(context)
            results = await run_steps((*steps, step(self._manage_backups)), context)
        if (snapshot := coordinator.snapshot) is None or snapshot.generation != resource.metadata.generation:
            return Undecided()  # The coordinator's first report on this generation triggers another reconcile.
        status.report_shards(context, snapshot.report)
        outcome = restore.trouble_of_restore(context) or status.shards_outcome(
            context, snapshot.report, results[shards.ensure_shards]
        )
        if steps is not STEPS or isinstance(outcome, Stalled):
            return outcome
        return combined_outcome(
            context,
            outcome,
            users=results[access.store_users],
            certificate_trouble=results[access.store_certificates],
            members_loading_certificates=results[access.reload_certificates],
        )

    async def _manage_backups(self, context: ClusterContext) -> None:
        await manage_backups(self._inventory, context)

    def is_disrupting(self, body: Json) -> bool:
        """True while slots are moving. The shards speak for themselves about updates and changes of primary."""
        return condition_of(body, "Ready").get("reason") == Reason.RESHARDING

    async def finalize(self, attempt: Attempt) -> Outcome:
        return await finalize_cluster(self._cluster, self._inventory, attempt)


def _steps_for(context: ClusterContext) -> Sequence[Step[ClusterContext]]:
    if context.resource.spec.paused:
        return STEPS_WHILE_PAUSED
    return STEPS_WHILE_RESTORING if restore.is_under_way(context) else STEPS


def _cluster_of(redis: Json) -> list[Key]:
    namespace, name = Key.of(redis)
    return [Key(namespace, names.owner_of(name))] if names.is_shard(name) else []
