"""The task that coordinates one RedisCluster. Each pass observes all members, asks the planner, and executes its plan.

A cluster at rest gets no passes. The shards' failover loops read every member anyway, and wake the coordinator when a
member's role, slots or known nodes have changed.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from pydantic import ValidationError

from keelhold.api.cluster import RedisCluster
from keelhold.redis import names
from keelhold.redis.failover.lending import LentConnection
from keelhold.redis.failover.loop import FailoverLoop
from keelhold.redis.failover.supervisor import FailoverSupervisor
from keelhold.redis.servers.retained import RetainedChildren
from keelhold.redis.servers.secrets import SecretCache
from keelhold.redis.servers.states import FeatureStates
from keelhold.redis.sharded import planner
from keelhold.redis.sharded.coordinator.actions import MemberNodes, ShardRecords
from keelhold.redis.sharded.coordinator.bans import Bans
from keelhold.redis.sharded.coordinator.executor import Execution, Executor
from keelhold.redis.sharded.coordinator.setbacks import Setbacks, failing
from keelhold.redis.sharded.coordinator.signatures import MarkerSigner
from keelhold.redis.sharded.coordinator.views import read_view
from keelhold.redis.sharded.planner import steps
from keelhold.redis.sharded.planner.assignment import loss_id
from keelhold.redis.sharded.planner.observation import ClusterObservation, Shard
from keelhold.redis.sharded.stored import StoredCluster
from keelhold.redis.stored import StoredRedis
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.fairness import take_turn
from keelhold.runtime.objects import condition_of
from keelhold.telemetry.logs import about

logger = logging.getLogger(__name__)

_POLL_SECONDS, _LASTING_POLL_SECONDS, _RESTING_SECONDS = 0.1, 2.0, 300.0
_LASTING_SECONDS = 15.0  # A report that has not changed for this long gets fewer passes.
_GOSSIP_SECONDS = 1.0
_FAULTS_BEFORE_REPORT = 5
_LONGEST_MOVE_SECONDS = 30.0  # The source frees memory only between two moves.
_PROGRESS_SECONDS = 2.0


@dataclass(frozen=True)
class SlotSnapshot:
    """What the coordinator last reported, and for which generation of the RedisCluster."""

    report: steps.Report
    generation: int
    run_ids: dict[str, str]
    """The run ID of each member that accepts commands."""


class Coordinator:
    """Runs the passes for one RedisCluster, and keeps what its reconciler must remember between two reconciles."""

    def __init__(
        self,
        cluster: Cluster,
        resource: StoredCluster,
        loops: FailoverSupervisor,
        on_change: Callable[[], None],
        is_held: Callable[[], bool],
    ) -> None:
        """Creates the coordinator, which does nothing until `run` is called.

        `on_change` is called when `snapshot` has changed. No move runs while `is_held` returns True.
        """
        self.uid, self.is_held = resource.uid, is_held
        self.snapshot: SlotSnapshot | None = None
        self._children = cluster.children(RedisCluster.kind, resource.body)
        self.retained = RetainedChildren(self._children)
        self.secrets = SecretCache(cluster.client, self._children, resource.key)
        self.feature_states = FeatureStates()
        self._cluster, self._resource, self._loops, self._on_change = cluster, resource, loops, on_change
        self._is_due = asyncio.Event()
        self._shard_states: dict[str, Hashable] = {}
        self._setbacks, self._bans = Setbacks(), Bans()
        self._run_ids: dict[str, str] = {}
        self._failed_passes = 0
        self._moved_at = self._gossip_began_at = self._reported_at = time.monotonic()

    def wake(self) -> None:
        self._is_due.set()

    async def run(self) -> None:
        """Runs passes until it is cancelled."""
        with about(RedisCluster.kind.name, *self._resource.key):
            while True:
                await take_turn(self._resource.key.namespace, is_pausable=False)
                self._is_due.clear()
                try:
                    seconds = await self._run_pass()
                except ValidationError:
                    seconds = _LASTING_POLL_SECONDS  # The shard's reconciler reports what is wrong with it.
                except Exception:
                    logger.exception("A pass of the cluster's coordinator failed unexpectedly")
                    self._failed_passes, seconds = self._failed_passes + 1, _LASTING_POLL_SECONDS
                if self._failed_passes:  # The pass's own writes have woken the coordinator.
                    await asyncio.sleep(seconds)
                else:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(seconds):
                            await self._is_due.wait()

    async def _run_pass(self) -> float:
        """Observes, plans and executes once. Returns the seconds until the next pass."""
        resource = self._current()
        # The records are read before the members are. If another leader acts in between, our next write fails.
        stored = {name: shard for name, shard in resource.shards(self._children).items() if not shard.is_deleting}
        loops = {name: loop for name, shard in stored.items() if (loop := self._loops.loop_of(shard.body))}
        for name, loop in loops.items():
            loop.after_pass = partial(self._on_shard_pass, name, loop)
        if loops:
            # The loops keep using a deleted Secret's values, so the reconciler must restore those and not make new
            # ones. It reads neither Secret while the cluster is paused or its spec is invalid.
            self.secrets.credentials.get()
            self.secrets.certificates.get()
        passes = [loop.last_pass for loop in loops.values() if loop.last_pass]
        if self.snapshot is None and len(passes) < len(stored):
            return _POLL_SECONDS  # The operator has just started, and a report now would only disturb status.
        self._run_ids = {name: server.run_id for each in passes for name, server in each.seen.servers.items()}
        connections: dict[str, LentConnection] = {}
        key = next((found.stamp_key for loop in loops.values() if (found := loop.secrets.credentials.get())), "")
        read = await asyncio.gather(
            *(_read_shard(stored[name], loop, key, connections) for name, loop in loops.items())
        )
        shards = {shard.name: shard for shard in read if shard}
        settings = [resource.generation, *(_settings_of(stored[name], shard) for name, shard in shards.items())]
        self._setbacks.expire(settings, time.monotonic())
        seen = self._observe(resource, shards)

        plan = self._setbacks.apply(planner.plan(seen), time.monotonic())
        if self._failed_passes < _FAULTS_BEFORE_REPORT or not plan.chains:
            self._publish(plan.report, resource.generation)
        began = time.monotonic()

        def is_interrupted(move: steps.Move) -> bool:
            if time.monotonic() - self._reported_at > _PROGRESS_SECONDS:
                left = plan.report.slots_left - len(executor.result.moved)
                self._publish(replace(plan.report, slots_left=left), resource.generation)
            is_over = time.monotonic() - began > _LONGEST_MOVE_SECONDS or self.is_held()
            return is_over or self._current().generation != resource.generation or _is_disturbed(seen, move, loops)

        nodes = MemberNodes(seen, connections, is_interrupted, key)
        executor = Executor(ShardRecords(self._cluster.status, stored), nodes, seen)
        try:
            async with asyncio.TaskGroup() as chains:
                for chain in plan.chains:
                    chains.create_task(executor.run(chain))
        finally:
            await nodes.close()
        for step in (step for chain in plan.chains for step in chain):
            if isinstance(step, steps.SaveSlots):
                loops[step.shard].wake()
        self._remember(plan, executor.result)
        return self._seconds_until_next_pass(plan, executor.result, resource)

    def _current(self) -> StoredCluster:
        body = self._cluster.cache.get(RedisCluster.kind, self._resource.key)
        if body is not None and body is not self._resource.body and StoredCluster(body).uid == self.uid:
            self._resource = StoredCluster(body)
        return self._resource

    def _observe(self, resource: StoredCluster, shards: dict[str, Shard]) -> ClusterObservation:
        now = time.monotonic()
        return ClusterObservation(
            shards=shards,
            wanted=resource.wanted_shards,
            missing=tuple(name for name in resource.needed_shards(self._children) if name not in shards),
            is_paused=resource.paused,
            is_held=resource.is_deleting or self.is_held(),
            accepts_slot_loss=resource.annotations.get(names.CONFIRM_SLOT_LOSS) == loss_id(shards.values()),
            accepts_memory_change=resource.has_confirmed(names.CONFIRM_MEMORY_CHANGE),
            heavy_slots=self._setbacks.heavy_slots,
            oversized_slots=self._setbacks.oversized_slots,
            seconds_since_move=now - self._moved_at,
            is_gossip_overdue=now - self._gossip_began_at > _GOSSIP_SECONDS * (1 + self._failed_passes),
            banned=self._bans.update((view for shard in shards.values() for view in shard.views.values()), now),
        )

    def _on_shard_pass(self, name: str, loop: FailoverLoop) -> None:
        if last := loop.last_pass:
            seen = last.seen
            nodes = tuple((server.run_id, server.is_primary, server.node) for server in seen.servers.values())
            state = (last.report.reason, seen.record.epoch, nodes)
            if state != self._shard_states.get(name):
                self._shard_states[name] = state
                self.wake()

    def _remember(self, plan: steps.Plan, result: Execution) -> None:
        now, planned = time.monotonic(), [step for chain in plan.chains for step in chain]
        if any(isinstance(step, steps.Move) for step in planned):
            self._moved_at = now
        if plan.report.is_settled or any(isinstance(step, steps.Claim | steps.Move) for step in planned):
            self._gossip_began_at = now
        self._setbacks.note(plan, result, now)

    def _seconds_until_next_pass(self, plan: steps.Plan, result: Execution, resource: StoredCluster) -> float:
        if result.faults:
            self._failed_passes += 1
            if self._failed_passes in (1, _FAULTS_BEFORE_REPORT):
                logger.warning("%s", "; ".join(result.faults))
            if self._failed_passes >= _FAULTS_BEFORE_REPORT:
                self._publish(failing(plan.report, result.faults[0]), resource.generation)
            return min(0.01 * 3 ** min(self._failed_passes, 5), _LASTING_POLL_SECONDS)
        self._failed_passes = 0
        if not plan.chains and (plan.report.is_settled or resource.hibernated):
            return _RESTING_SECONDS
        return _LASTING_POLL_SECONDS if time.monotonic() - self._reported_at > _LASTING_SECONDS else _POLL_SECONDS

    def _publish(self, report: steps.Report, generation: int) -> None:
        if (snapshot := SlotSnapshot(report, generation, self._run_ids)) != self.snapshot:
            self.snapshot, self._reported_at = snapshot, time.monotonic()
            self._on_change()


async def _read_shard(
    stored: StoredRedis, loop: FailoverLoop, signing_key: str, connections: dict[str, LentConnection]
) -> Shard | None:
    """Returns the shard with its members' views, and adds the connections that were used to `connections`."""
    if loop.last_pass is None or not signing_key:
        return None
    group, record, views = loop.last_pass.seen, stored.record, {}
    # A shard whose slots are not recorded may have been restored, or may have lost its Secrets along with its status.
    signer = MarkerSigner(signing_key, record.history) if record and record.slots else None
    for (member, run_id), connection in loop.lend_connections().items():
        is_observed = member in group.servers and group.servers[member].run_id == run_id
        if is_observed and (view := await read_view(member, connection, signer)):
            views[member], connections[member] = view, connection
    return Shard(stored.name, stored.record, group, views, stored.image)


def _settings_of(stored: StoredRedis, shard: Shard) -> object:
    """Returns a value that changes when an edit has taken effect in the shard. An edit reaches one shard at a time."""
    reconciled = condition_of(stored.body, "Ready").get("observedGeneration")
    return reconciled, shard.group.failover.after_seconds, shard.record.epoch


def _is_disturbed(seen: ClusterObservation, move: steps.Move, loops: dict[str, FailoverLoop]) -> bool:
    """True if a shard of the move is no longer steady, or any shard has a new server that the others must meet."""
    for name, shard in seen.shards.items():
        last = loops[name].last_pass
        assert last
        if name in (move.source, move.target) and not replace(shard, group=last.seen).is_steady:
            return True
        if any(not shard.group.running(server.process) for server in last.seen.servers.values()):
            return True
    return False
