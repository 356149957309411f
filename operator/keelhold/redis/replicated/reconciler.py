"""Reconciles a Redis: it ensures the Kubernetes objects that the spec asks for, and reports the group's status.

`STEPS` lists the work in order. The reconciler never chooses a primary and never deletes the running pod of a member
that has a role. The group's `FailoverLoop` does both.
"""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Sequence
from contextlib import ExitStack, aclosing

from prometheus_client.registry import Collector

from keelhold.api.backup import RedisBackup
from keelhold.api.base import Json
from keelhold.api.redis import Redis
from keelhold.api.user import RedisUser
from keelhold.reasons import Reason
from keelhold.redis.backups.inventory import Inventory
from keelhold.redis.failover.supervisor import FailoverSupervisor
from keelhold.redis.manifests.platform import Platform
from keelhold.redis.replicated import access, readiness, refusals, services
from keelhold.redis.replicated.aliases import ensure_aliases
from keelhold.redis.replicated.backups import manage_backups
from keelhold.redis.replicated.context import ReconcileContext
from keelhold.redis.replicated.deletion import finalize_redis
from keelhold.redis.replicated.importing import prepare_import
from keelhold.redis.replicated.memory_hold import hold_harmful_memory_change
from keelhold.redis.replicated.memory_status import memory_changes, report_memory
from keelhold.redis.replicated.modules import guard_modules
from keelhold.redis.replicated.network_policies import ensure_network_policies
from keelhold.redis.replicated.patch_updates import choose_patch_update
from keelhold.redis.replicated.pods import delete_surplus_pods, ensure_member_pods, grow_volumes
from keelhold.redis.replicated.restore import check_bootstrap_was_applied, restore_data
from keelhold.redis.replicated.standby import prepare_standby, publish_standby_secret
from keelhold.redis.replicated.status import report_members
from keelhold.redis.replicated.temporary_members import manage_temporary_members
from keelhold.redis.replicated.updates import update_members
from keelhold.redis.replicated.volume_growth import grow_volumes_automatically
from keelhold.redis.replicated.wakeups import Wakeups
from keelhold.redis.servers.dependents import redis_of
from keelhold.redis.stored import StoredRedis
from keelhold.redis.users.desired import revision_of
from keelhold.redis.users.reconciler import UserReconciler
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.kinds import CLAIM, DISRUPTION_BUDGET, JOB, NETWORK_POLICY, POD, SECRET, SERVICE
from keelhold.runtime.objects import Key
from keelhold.runtime.outcome import Outcome, Undecided
from keelhold.runtime.reconciler import Attempt, Mapping, Reconciler
from keelhold.runtime.steps import Results, run_steps, step
from keelhold.runtime.watches import Watch
from keelhold.telemetry.metrics import collecting
from keelhold.workloads.claims import FINALIZER

# A step that fails skips only the steps that depend on it. `refusals` chooses which failure Ready reports.
STEPS = (
    step(ensure_network_policies),
    step(restore_data),
    # The passwords depend on what was restored, and no pod can start without the two Secrets.
    step(access.store_users, after=restore_data),
    step(access.store_certificates, after=access.store_users),
    step(services.ensure_primary_service, after=access.store_certificates),
    step(services.ensure_sentinel_service, after=access.store_certificates),
    step(access.reload_certificates, after=access.store_certificates),
    step(access.publish_users, inputs=(access.store_users,), after=access.reload_certificates),
    step(services.ensure_headless_service, after=access.store_certificates),
    step(services.ensure_disruption_budget, after=access.store_certificates),
    step(services.ensure_replica_service, after=access.store_certificates),
    step(services.ensure_metrics_service, after=access.store_certificates),
    step(ensure_member_pods, after=access.store_certificates),
    step(delete_surplus_pods, after=access.store_certificates),
    step(manage_temporary_members, after=access.store_certificates),
    step(guard_modules, after=access.store_certificates),
    step(update_members, after=access.store_certificates),
    step(grow_volumes, after=access.store_certificates),
    step(grow_volumes_automatically, after=access.store_certificates),
    step(check_bootstrap_was_applied, after=access.store_certificates),
    step(prepare_import, after=access.store_certificates),
    step(publish_standby_secret, after=access.store_certificates),
    step(prepare_standby),
    step(ensure_aliases, after=access.store_certificates),
    step(choose_patch_update),
    step(manage_backups),
    step(report_memory),
)
# A shard's RedisCluster has the users, the certificates and the Services.
SHARD_STEPS = (
    step(ensure_network_policies),
    step(restore_data),
    step(access.await_cluster_secrets, after=restore_data),
    step(services.ensure_disruption_budget, after=access.await_cluster_secrets),
    step(ensure_member_pods, after=access.await_cluster_secrets),
    step(delete_surplus_pods, after=access.await_cluster_secrets),
    step(manage_temporary_members, after=access.await_cluster_secrets),
    step(guard_modules, after=access.await_cluster_secrets),
    step(update_members, after=access.await_cluster_secrets),
    step(grow_volumes, after=access.await_cluster_secrets),
    step(grow_volumes_automatically, after=access.await_cluster_secrets),
    step(check_bootstrap_was_applied, after=access.await_cluster_secrets),
    step(choose_patch_update),
    step(manage_backups),
    step(report_memory),
)
# While the Redis is paused, these steps only report.
STEPS_WHILE_PAUSED = (step(prepare_standby), step(manage_backups), step(report_memory))


class RedisReconciler(Reconciler[Redis]):
    model = Redis
    owns = (POD, CLAIM, SERVICE, SECRET, DISRUPTION_BUDGET, JOB, NETWORK_POLICY)
    finalizer = FINALIZER
    announces = True

    def __init__(
        self,
        cluster: Cluster,
        supervisor: FailoverSupervisor,
        users: UserReconciler,
        platform: Platform,
        collectors: Sequence[Collector],
    ) -> None:
        """The `collectors` export their metrics while the failover loops run."""
        self._collectors = collectors
        self._cluster = cluster
        self._supervisor = supervisor
        self._users = users
        self._platform = platform
        self._inventory = Inventory(cluster)
        self._wakeups = Wakeups(cluster.cache)
        self._patch_queue = asyncio.Lock()

    def mappings(self) -> Sequence[Mapping]:
        return [
            Mapping(Watch(RedisBackup.kind), lambda body: [redis_of(body)]),
            Mapping(Watch(RedisUser.kind), lambda body: [redis_of(body)], depends_on=revision_of),
        ]

    def sources(self) -> Sequence[AsyncIterable[Key]]:
        return [self._role_changes(), memory_changes(self._supervisor.loops), self._wakeups.due()]

    async def stand_by(self) -> None:
        await self._supervisor.standby.run()

    def needs_leader(self) -> bool:
        return self._supervisor.standby.is_failover_due()

    async def reconcile(self, resource: Redis, attempt: Attempt) -> Outcome:
        loop = self._supervisor.loop_of(attempt.body)
        if loop is None or loop.is_holding_reconciles:
            return Undecided()
        if resource.status.roles is None:
            await loop.retained.refresh(resource.metadata.generation)
        self._wakeups.cancel(Key.of(attempt.body))
        shared = (self._users, self._inventory, self._wakeups, self._patch_queue)
        context = ReconcileContext(resource, attempt, self._cluster, self._platform, loop, loop.snapshot, *shared)
        context = await hold_harmful_memory_change(context)
        failures: list[Exception] = []
        steps = SHARD_STEPS if resource.spec.shard else STEPS
        try:
            with access.reading_referenced_secrets(context):
                results = await run_steps(STEPS_WHILE_PAUSED if resource.spec.paused else steps, context, failures)
        finally:
            loop.wake()  # The operator's own writes, such as a new pod, do not wake it.
            report_members(context)
        if failures:
            return await refusals.outcome_of_failures(context, failures)
        return await refusals.with_refusals(context, await _outcome(context, results))

    def is_disrupting(self, body: Json) -> bool:
        """True if an upgrade of the operator should wait, because this Redis is in the middle of a change.

        It is False for a group whose Ready condition reports a lasting problem, because the upgrade may be the fix.
        """
        redis = StoredRedis(body)
        if redis.restore_order:
            return True
        if redis.ready_reason in readiness.ROUTINE_REASONS:
            return redis.is_changing_primary
        return redis.ready_reason in (Reason.UPDATING, Reason.RESIZING)

    async def finalize(self, attempt: Attempt) -> Outcome:
        return await finalize_redis(self._cluster, self._inventory, attempt)

    async def _role_changes(self) -> AsyncIterator[Key]:
        """Yields the key of each Redis that its failover loop wants reconciled.

        Iterating over it runs the failover loops and exports their metrics, for as long as this replica is the leader.
        """
        with ExitStack() as stack:
            for collector in self._collectors:
                stack.enter_context(collecting(collector))
            async with aclosing(self._supervisor.run()) as changes:
                async for key in changes:
                    yield key


async def _outcome(context: ReconcileContext, results: Results) -> Outcome:
    """Returns the outcome that becomes the condition Ready. It is called only if every step has succeeded."""
    snapshot = context.snapshot
    if snapshot is None and context.loop.secrets.credentials.get():
        return Undecided()  # The failover loop is about to publish its first snapshot.
    if context.redis.spec.paused:
        return readiness.paused_outcome(context)
    if snapshot is None:
        return Undecided()
    members = await readiness.members_outcome(context, snapshot, results[update_members])
    if context.redis.spec.shard:
        return members
    return access.combined_outcome(
        context,
        members,
        users=results[access.store_users],
        certificate_trouble=results[access.store_certificates],
        members_loading_certificates=results[access.reload_certificates],
    )
