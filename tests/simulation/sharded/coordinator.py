"""Runs the cluster's shipped planner and executor against the model, in place of `Coordinator`."""

import types
from dataclasses import replace

from keelhold.redis.sharded import planner
from keelhold.redis.sharded.coordinator.executor import Executor
from keelhold.redis.sharded.planner import steps
from keelhold.redis.sharded.planner.observation import ClusterObservation, Shard
from keelhold.resp.errors import Lost
from tests.simulation.sharded.actions import LentConnection, ModelNodes, ModelRecords
from tests.simulation.sharded.shard_loop import ShardLoop

_GOSSIP_SECONDS = 1.0
_LONGEST_MOVE_SECONDS = 30
_POLL_SECONDS, _LASTING_POLL_SECONDS = 0.5, 2.0


class Operator:
    """One process of the operator: a failover loop for each shard, and the coordinator. It always leads."""

    def __init__(self, world):
        self._world, self.name = world, world.network.unique("leader")
        self.loops = {}
        self.stalled_until = self.cache_stale_until = self.resumes_at = 0.0
        self.report, self.seen = None, None
        self.is_idle = False
        """True if the latest plan had no steps."""
        self._spec = world.spec
        self._failed_passes, self._observed_state = 0, None
        self._moved_at = self._gossip_began_at = world.network.now
        self._passes = self._run()
        self.follow_shards()

    @property
    def has_seen_everything(self):
        """True if nothing that the coordinator reads has changed since its latest pass began."""
        return self._observed_state == self._state()

    def follow_shards(self):
        """Starts a loop for each new shard, and ends those of the shards that are being deleted."""
        for loop in self.loops.values():
            if loop.shard.is_deleting:
                loop.close()
        shards = (shard for _, shard in sorted(self._world.shards.items()) if not shard.is_deleting)
        self.loops = {shard.name: self.loops.get(shard.name) or ShardLoop(shard, self) for shard in shards}

    def age_cache(self, until):
        for each in (self, *self.loops.values()):
            each.cache_stale_until = until

    def act(self):
        """Runs each task until it next waits. Returns the time at which the first of them continues."""
        now = self._world.network.now
        if now < self.stalled_until:
            return self.stalled_until
        for loop in self.loops.values():
            loop.act()
        if now >= self.resumes_at:
            self.resumes_at = now + next(self._passes)
        return min([self.resumes_at, *(loop.resumes_at for loop in self.loops.values())])

    @types.coroutine
    def _run(self):
        network = self._world.network
        while True:
            self._observed_state = self._state()
            yield (yield from self._run_pass())
            is_settled = self.is_idle and self.report.is_settled
            rests_until = network.now + _LASTING_POLL_SECONDS * (10 if is_settled else 1)
            while self.is_idle and network.now < rests_until and self.has_seen_everything:
                yield _POLL_SECONDS

    def _state(self):
        loops = [(loop.report, loop.shard.cluster.record) for loop in self.loops.values()]
        return self._world.bus.changes, self._world.disturbances, self._world.spec, loops

    async def _run_pass(self):
        """Observes, plans and executes once. Returns the seconds until the next pass."""
        world, loops, connections = self._world, self.loops, {}
        self.is_idle = False
        if self.report is None and not all(loop.seen for loop in loops.values()):
            return 0.01
        spec = self._current_spec()
        for loop in loops.values():
            loop.refresh_cache()
        passes = [(loop, loop.cache.record, loop.seen, dict(loop.connections)) for loop in loops.values() if loop.seen]
        shards = {each[0].shard.name: await self._read_shard(*each, connections) for each in passes}
        now = world.network.now
        seen = ClusterObservation(
            shards=shards,
            wanted=spec.wanted,
            missing=tuple(sorted({*spec.wanted, *loops} - shards.keys())),
            accepts_slot_loss=spec.accepts_slot_loss,
            seconds_since_move=now - self._moved_at,
            is_gossip_overdue=now - self._gossip_began_at > _GOSSIP_SECONDS * (1 + self._failed_passes),
            largest_move=world.scenario.largest_move,
        )
        plan = planner.plan(seen)
        self.report, self.seen, self.is_idle = plan.report, seen, not plan.chains

        def is_interrupted(move):
            is_over = world.network.now - now > _LONGEST_MOVE_SECONDS or self._current_spec() != spec
            return is_over or _is_disturbed(seen, move, loops)

        nodes = ModelNodes(world, seen, connections, is_interrupted)
        executor = Executor(ModelRecords(world, loops), nodes, seen)
        await _gather(world.network, [executor.run(chain) for chain in plan.chains])
        return self._remember(plan, executor.result)

    def _current_spec(self):
        if self._world.is_api_up and self._world.network.now >= self.cache_stale_until:
            self._spec = self._world.spec
        return self._spec

    async def _read_shard(self, loop, stored, group, open_connections, connections):
        views = {}
        for member, server in group.servers.items():
            lent = LentConnection(loop, open_connections[member])
            if lent.process.run_id == server.run_id:
                if loop.is_in_pass:
                    await lent.wait_for_turn()
                try:
                    lent.check()
                except (Lost, TimeoutError):
                    continue
                views[member], connections[member] = lent.process.view(), lent
        if self._world.random.random() < 0.1:
            await self._world.before_action()
        return Shard(loop.shard.name, stored, group, views)

    def _remember(self, plan, result):
        world, planned = self._world, {type(step) for chain in plan.chains for step in chain}
        if steps.Move in planned:
            self._moved_at = world.network.now
        if plan.report.is_settled or planned & {steps.Claim, steps.Move}:
            self._gossip_began_at = world.network.now
        world.executed.update(type(step).__name__ for step in result.done)
        for fault in result.faults:
            world.trace(self.name, fault)
        self._failed_passes = self._failed_passes + 1 if result.faults else 0
        if result.faults:
            return min(0.01 * 3 ** min(self._failed_passes + 1, 5), _LASTING_POLL_SECONDS)
        return 0.05 if plan.chains else max(_POLL_SECONDS, world.bus.ping_seconds / 3)


def _is_disturbed(seen, move, loops):
    for name, shard in seen.shards.items():
        last = loops[name].seen
        if last is shard.group:
            continue
        if name in (move.source, move.target) and not replace(shard, group=last).is_steady:
            return True
        if any(not shard.group.running(server.process) for server in last.servers.values()):
            return True
    return False


@types.coroutine
def _gather(network, coroutines):
    """Runs the coroutines concurrently, in simulated time."""
    resumes_at = dict.fromkeys(coroutines, 0.0)
    while resumes_at:
        for coroutine in [each for each, time in resumes_at.items() if time <= network.now]:
            try:
                resumes_at[coroutine] = network.now + coroutine.send(None)
            except StopIteration:
                del resumes_at[coroutine]
        if resumes_at:
            yield min(resumes_at.values()) - network.now
