"""Runs the shipped planner and executor of one shard, as `tests.simulation.leader` does for a single group."""

from functools import partial

from keelhold.reasons import Reason
from keelhold.redis.planner import slots, steps
from keelhold.resp.errors import Rejected
from keelhold.resp.slots import Slots
from tests.simulation.leader import Leader
from tests.simulation.observer import Observer
from tests.simulation.server_actions import ModelServerActions
from tests.simulation.waiting import sleep

_GOSSIP_SECONDS = 0.5
_LONGEST_REST_SECONDS = 10
_SHORTEST_WAIT_SECONDS = 0.4


class ShardObserver(Observer):
    def _first_record(self, spec):
        return self._world.record_on_pvcs or super()._first_record(spec)

    def _routed_to(self, cache, members):
        name = cache.record.primary.name if cache.record and cache.record.primary else None
        return name if name and slots.serves_its_slots(cache.record, members[name].server) else None


class ShardServerActions(ModelServerActions):
    """Changes roles as `keelhold.redis.members.cluster_roles` does."""

    async def run(self, step, record):
        if not isinstance(step, steps.Detach | steps.Demote | steps.Attach | steps.Promote):
            await super().run(step, record)
            return
        await self._leader.before_action(step)
        connection = self._by_member[step.member]
        process = connection.process
        if isinstance(step, steps.Attach):
            command = partial(self._attach, process, await self._await_primary(connection, step.upstream))
        elif isinstance(step, steps.Promote):
            texts = (record.slots.owned, record.slots.leaving, record.slots.arriving) if record.slots else ()
            if record.bootstrapped and slots.is_moving(record):
                self._world.executed["Promote during a move"] += 1
            command = partial(process.take_over, step, Slots.union(map(Slots.parse, texts)), slots.is_moving(record))
        else:
            is_settled = record.slots and record.slots.settled
            command = partial(process.detach, Slots.parse(record.slots.owned if is_settled else ""))
        connection.send(command)
        command()

    async def _await_primary(self, connection, address):
        upstream = next(each for each in self._by_member.values() if each.process.address == address)
        upstream.check()
        node, deadline = connection.process.node, self._network.now + _GOSSIP_SECONDS
        while (entry := node.entries.get(upstream.process.node.id)) is None or entry.follows:
            if self._network.now > deadline:
                raise Rejected("the member has not heard of the new primary")
            await sleep(0.1)
            connection.check()
        return upstream.process

    def _attach(self, process, primary):
        try:
            process.node.replicate(process.node.placeholder)
        except Rejected:
            self._world.restart_former_primary(process)
        else:
            process.attach(primary)


class ShardLoop(Leader):
    """One operator's failover loop of one shard. Like the real one, it makes no passes while nothing changes."""

    observer_class, server_actions_class = ShardObserver, ShardServerActions

    def __init__(self, shard, operator):
        super().__init__(shard, operator.name)
        self.shard, self.seen = shard, None
        self.is_in_pass = False
        self.borrower = None
        """The coordinator's chain that holds the lock on this loop's connections."""
        self._rests_until, self._resting_state = 0.0, None

    @property
    def connections(self):
        return self._links.connections

    def wake(self):
        self._rests_until = 0.0

    def close(self):
        self.is_in_pass = False
        for connection in self.connections.values():
            connection.abandon()

    def refresh_cache(self):
        if self.shard.cluster.is_api_up and self.shard.network.now >= self.cache_stale_until:
            self.cache = self.shard.cluster.snapshot()

    async def before_action(self, *words):
        await self.shard.world.before_action()
        self.shard.trace(self.name, *words)

    def _note_plan(self, seen, plan):
        super()._note_plan(seen, plan)
        self.seen = seen
        is_idle = not plan.chains and plan.report.reason in (Reason.HEALTHY, Reason.WAITING_FOR_SLOTS)
        self._rests_until = self.shard.network.now + _LONGEST_REST_SECONDS if is_idle else 0.0

    async def _run_pass(self):
        if self.borrower:
            return 0.05
        now, state = self.shard.network.now, self.shard.state()
        if now < self._rests_until and state == self._resting_state:
            return _SHORTEST_WAIT_SECONDS
        is_current = self.shard.cluster.is_api_up and now >= self.cache_stale_until
        self.is_in_pass, self._resting_state = True, state if is_current else None
        seconds = await super()._run_pass()
        self.is_in_pass = False
        return seconds and max(seconds, _SHORTEST_WAIT_SECONDS)
