"""Runs one scenario of a RedisCluster: a storm in which slots move, and then a calm in which it must recover."""

import heapq
import itertools
import pickle
import random
from collections import Counter, deque
from contextlib import ExitStack
from functools import cache, lru_cache, partial
from typing import NamedTuple
from unittest.mock import patch

from keelhold.api.redis import Failover
from keelhold.redis import names
from keelhold.resp.slots import Slots
from tests.simulation.cluster import Spec
from tests.simulation.ledger import Broken
from tests.simulation.sharded import events, recovery
from tests.simulation.sharded.bus import Bus
from tests.simulation.sharded.coordinator import Operator
from tests.simulation.sharded.keys import KEY_COUNT, keys_in_ranges
from tests.simulation.sharded.ledger import Clients
from tests.simulation.sharded.scenario import Scenario
from tests.simulation.sharded.servers import ClusterNetwork
from tests.simulation.sharded.shard import Shard
from tests.simulation.waiting import sleep

_TRACE_LINES = 120
_QUIET_SECONDS = 4
_UNFOLDING_SECONDS = 9
_KEYS = [1 << index for index in range(KEY_COUNT)]
# These pure functions would take a third of the time, so a run remembers their results.
_REMEMBERED = {
    "parse": staticmethod(lru_cache(4096)(Slots.parse)),
    **{name: lru_cache(4096)(getattr(Slots, name)) for name in ("__str__", "lowest")},
}


class ClusterSpec(NamedTuple):
    wanted: tuple
    accepts_slot_loss: bool = False


def run(scenario):
    """Returns the reason with which the run ended, and how often each thing happened. Raises `Broken` on a failure."""
    with ExitStack() as patches:
        for name, function in _REMEMBERED.items():
            patches.enter_context(patch.object(Slots, name, function))
        world = pickle.loads(formed(scenario.layout)) if scenario.starts_formed else World(scenario)
        return world.run(scenario), world.executed + world.bus.counts


@cache
def formed(layout):
    """Returns a pickled world in which the operator has formed the cluster, and every key has a confirmed value."""
    world = World(Scenario(0, layout))
    world.add_operator()
    recovery.recover(world)
    for key in _KEYS:
        world.clients.write(world.shards.values(), key, deletes=False)
        world.tick()
    recovery.recover(world)
    world.clients.is_undisturbed = True
    world.forget_operators()
    return pickle.dumps(world)


class World:
    """Holds everything in one run: the shards, the cluster bus, the operators, the clients and the clock."""

    def __init__(self, scenario):
        self.scenario, self.random, self.network = scenario, random.Random(scenario.seed), ClusterNetwork()
        self.bus = Bus(self.network, self.random, is_valkey=scenario.layout.is_valkey)
        self.clients, self.executed = Clients(), Counter()
        self.shards, self.operators = {}, []
        self.is_calm = True
        self.disturbances = 0
        """A counter that rises when a fault begins or ends, which wakes the operator's idle tasks."""
        self._api_down_until = self._last_activity_at = self._next_due_at = self._next_reconcile_at = 0.0
        self._is_critical = self._has_removed_lossy_shard = False
        self._aims, self._due_events, self._struck_at = [], [], 0.0
        self._trace, self._timers = deque(maxlen=_TRACE_LINES), []
        self.ask_for_shards(scenario.layout.shards)
        self._reconcile_shards()

    @property
    def is_api_up(self):
        return self.network.now >= self._api_down_until

    @property
    def may_have_lost_data(self):
        return self._has_removed_lossy_shard or any(each.ledger.may_have_lost_data for each in self.shards.values())

    def run(self, scenario):
        self.scenario = scenario
        self.random.seed(scenario.seed)
        self.bus.seed = scenario.seed
        self._vary_epochs()
        self.add_operator()
        try:
            self._run_storm()
            self._end_storm()
            return recovery.recover(self)
        except Broken as broken:
            trace = "\n".join(f"{now:7.2f} {' '.join(map(str, words))}" for now, words in self._trace)
            raise Broken(f"seed {scenario.seed}: {broken}\n{scenario.layout}\n{trace}") from None

    def trace(self, *words):
        self._trace.append((self.network.now, words))
        self._last_activity_at = self.network.now

    def later(self, seconds, action):
        """Calls `action` after this many seconds, or when the storm ends if that is sooner."""
        heapq.heappush(self._timers, (self.network.now + seconds, self.network.unique(""), action))

    def add_operator(self):
        """Starts a leader. The previous one keeps running, and any older one ends."""
        self.operators = [*self.operators[-1:], Operator(self)]

    def forget_operators(self):
        self.operators = []
        for each in (self._trace, self.executed, self.bus.counts, *(shard.logins for shard in self.shards.values())):
            each.clear()

    def ask_for_shards(self, count):
        self.spec = ClusterSpec(tuple(names.shard("c", index) for index in range(count)))

    def stop_api_until(self, time):
        self._api_down_until = time
        for shard in self.shards.values():
            shard.cluster.api_down_until = time

    def loses_reply(self):
        return not self.is_calm and self.random.random() < 0.003

    async def before_action(self):
        """In a storm, often lets the rest of the world move before an action of the operator, sometimes for seconds."""
        if not self.is_calm and ((chance := self.random.random()) < 0.3 or self._is_critical):
            await sleep(self.random.choice((0.1, 1, 4)) if chance < self.scenario.stall_chance else 0)

    def note_critical_moment(self, moment, shard, member):
        """Makes an event more likely in the next tick, because most bugs need one in the middle of a handover."""
        if not self.is_calm:
            self._is_critical = True
            if self._aims and self._aims[0][0] == moment and self.random.random() < 0.7:
                self._due_events.append(partial(events.lose_primary, shard, member, self._aims.pop(0)[1]))

    def tick(self):
        """Advances the clock, lets every part of the world act once, and checks the promises."""
        network, shards = self.network, self.shards.values()
        elapsed = self._tick_seconds()
        network.now += elapsed
        while self._timers and self._timers[0][0] <= network.now:
            self._end_timer()
        if network.now >= self._next_reconcile_at:
            self._next_reconcile_at = network.now + self.random.random()
            self._run_kubernetes()
        if self.random.random() < (0.2 if self.is_calm else 0.6):
            self.clients.write(shards, self._choose_key(), deletes=self.random.random() < 0.3)
        for shard in shards:
            shard.run_servers(elapsed)
        self.bus.run()
        self._next_due_at = min([operator.act() for operator in self.operators], default=network.now + 1)
        self.clients.check(shards)

    def _vary_epochs(self):
        """Gives any of the primaries the highest config epoch, because many seeds start from the same cluster."""
        if primaries := [process for process in self.network.processes.values() if process.is_primary]:
            process = self.random.choice(primaries)
            process.node.bump_epoch()
            self.bus.broadcast(process)

    def _tick_seconds(self):
        """Skips ahead to the operator's next action, and much further while a calm cluster only awaits a timeout."""
        now = self.network.now
        if self.is_calm and now - self._last_activity_at > _QUIET_SECONDS:
            return 2.0
        wait = self._next_due_at - now
        return max(wait, 0.01) if wait < 0.04 else 0.15 if wait < 0.11 else 0.3 + 0.5 * self.random.random()

    def _choose_key(self):
        """Usually chooses a key whose slot is moving."""
        for shard in self.shards.values():
            record = shard.cluster.record
            if record and record.slots and record.slots.leaving and self.random.random() < 0.8:
                moving = keys_in_ranges(record.slots.leaving)
                return self.random.choice([key for key in _KEYS if key & moving] or _KEYS)
        return self.random.choice(_KEYS)

    def _end_timer(self):
        self.disturbances += 1
        heapq.heappop(self._timers)[2]()

    def _run_kubernetes(self):
        if self.operators and self.is_api_up:
            self._reconcile_shards()
        for shard in self.shards.values():
            if self.operators and not shard.is_deleting:
                shard.cluster.reconcile()
            shard.cluster.run_kubelets()
            if shard.ledger.has_lost_members and not shard.is_deleting and shard.is_whole():
                shard.ledger.note_whole()

    def _reconcile_shards(self):
        """Creates and removes shards, as `keelhold.redis.sharded.shards` does."""
        layout, before = self.scenario.layout, [(name, shard.is_deleting) for name, shard in self.shards.items()]
        for name, shard in list(self.shards.items()):
            if shard.is_deleting:
                self._remove(shard)
            elif name not in self.spec.wanted and shard.is_empty:
                self.trace("REMOVE", name)
                self.executed["removal of a shard"] += 1
                shard.is_deleting = True
        for name in (name for name in self.spec.wanted if name not in self.shards):
            failover = Failover(mode=layout.mode, after_seconds=2, replace_after_seconds=2)
            self.shards[name] = Shard(self, name, Spec(layout.size, layout.persistent, failover))
            self.shards[name].cluster.api_down_until = self._api_down_until
            before = None
        if before != [(name, shard.is_deleting) for name, shard in self.shards.items()]:
            for operator in self.operators:
                operator.follow_shards()

    def _remove(self, shard):
        self._has_removed_lossy_shard |= shard.ledger.may_have_lost_data
        for name in list(shard.cluster.processes):
            shard.cluster.kill(name, down_for=0)
        del self.shards[shard.name]
        self.disturbances += 1

    def _run_storm(self):
        scenario, self._aims = self.scenario, list(self.scenario.aims)
        self.is_calm, self.bus.ping_seconds, self.bus.delay_chance = False, scenario.ping_seconds, scenario.delay_chance
        for number in itertools.count():
            if number >= scenario.storm_ticks and not self._is_fault_unfolding():
                return
            if number == scenario.first_change_tick:
                self._strike(events.change_shards)
            is_moving = any(shard.is_moving and shard.ledger.keys for shard in self.shards.values())
            weight, self._is_critical = 5 if self._is_critical else 1 if is_moving else 0.4, False
            if self._due_events:
                self._strike(self._due_events.pop())
            elif number < scenario.storm_ticks and self.random.random() < weight * scenario.event_chance:
                self._strike(self.random.choice(scenario.events))
            self.tick()
            if number > scenario.first_change_tick and recovery.is_healthy(self):
                return

    def _is_fault_unfolding(self):
        """True if the calm would end a fault before the operator has had time for a failover and what follows it."""
        return bool(self._timers) and self.network.now < self._struck_at + _UNFOLDING_SECONDS

    def _strike(self, event):
        self._struck_at = self.network.now
        self.disturbances += 1
        self.clients.is_planned &= event in events.PLANNED + events.OPERATOR_FAULTS
        self.clients.is_undisturbed &= event in events.OPERATOR_FAULTS
        self.trace("EVENT", event(self))

    def _end_storm(self):
        """Ends every temporary fault, and leaves one leader. Lost nodes and damaged files stay as they are."""
        self.trace("CALM")
        while self._timers:
            self._end_timer()
        for shard in self.shards.values():
            shard.cluster.starts_at.clear()
        self.stop_api_until(0)
        self.operators, self.is_calm = self.operators[-1:], True
        self.operators[0].age_cache(0)
        self.bus.ping_seconds, self.bus.delay_chance = min(self.bus.ping_seconds, 0.3), 0.0
