"""Models one shard. To the classes and events of the simulator of a single group, a shard looks like a whole world."""

from contextlib import suppress

from keelhold.api.roles import Position, Process, RoleRecord
from keelhold.redis.planner.slots import is_moving
from keelhold.resp.errors import Rejected
from tests.simulation.cluster import Cluster
from tests.simulation.server_actions import apply
from tests.simulation.sharded.keys import keys_in_ranges
from tests.simulation.sharded.ledger import ShardLedger
from tests.simulation.sharded.servers import ShardProcess
from tests.simulation.world import World

_ACKNOWLEDGEMENT_SECONDS = 0.9


class ShardObjects(Cluster):
    """Holds the true state of one shard in Kubernetes."""

    has_service = False

    def __init__(self, bus, spec, on_pod_removed, group):
        super().__init__(bus.network, spec, on_pod_removed, group)
        self._bus = bus

    def _new_process(self, name, pod, disk):
        return ShardProcess(self._bus, self.group, name, pod.address, disk)


class Shard:
    source = None

    def __init__(self, world, name, spec):
        self.world, self.name = world, name
        self.network, self.random, self.executed = world.network, world.random, world.executed
        self.trace, self.later, self.loses_reply = world.trace, world.later, world.loses_reply
        self.cluster = ShardObjects(world.bus, spec, self._count_as_lost, name)
        self.ledger = ShardLedger(self.cluster, world.clients)
        self.logins, self.unready, self.slow_until = {}, set(), {}
        self.record_on_pvcs = None
        self.is_deleting = False
        self.slot_saves = 0

    @property
    def leaders(self):
        return [operator.loops[self.name] for operator in self.world.operators if self.name in operator.loops]

    @property
    def is_moving(self):
        return self.cluster.record is not None and is_moving(self.cluster.record)

    @property
    def is_empty(self):
        """True if `keelhold.redis.sharded.shards` would remove the shard once it is not wanted."""
        record = self.cluster.record
        if record and record.bootstrapped:
            return record.slots is not None and record.slots.settled and not record.slots.owned
        return self.record_on_pvcs is None

    def state(self):
        """Returns a value that changes with anything that could give an idle failover loop work."""
        cluster, record = self.cluster, self.cluster.record
        owned = keys_in_ranges(record.slots.owned) if record and record.slots else -1
        servers = [(p, p.is_primary, p.link, not owned & ~p.served_keys) for p in cluster.processes.values()]
        revision = record and record.revision - self.slot_saves
        return self.world.disturbances, revision, self.is_moving, servers, list(cluster.pods.values())

    def is_whole(self):
        record = self.cluster.record
        self.cluster.routed_to = record.primary.name if record and record.primary else None
        return World.is_whole(self)

    def lose_status(self):
        """Empties status. The PVCs have what `keelhold.redis.failover.record` copies to them."""
        record, members = self.cluster.record, self.cluster.members[: self.cluster.record.size]
        for name in members:
            self.ledger.count_as_lost(name)  # The new record names no process, so every member counts as restarted.
        self.cluster.record = None
        self.record_on_pvcs = RoleRecord(
            history=record.history,
            epoch=record.epoch,
            size=record.size,
            primary=Process(name=record.primary.name),
            voters=tuple(Process(name=name) for name in members if name != record.primary.name),
            confirmed=Position(),
            spent_override=record.spent_override,
            spent_switchover=record.spent_switchover,
            spent_replace=record.spent_replace,
        )

    def restart_former_primary(self, process):
        if process.alive:
            self.trace("SHUTDOWN", process.name)
            self.executed["restart of a former primary"] += 1
            if self.cluster.spec.persistent and not process.disk_failing:
                process.sync_disk()
            self.ledger.count_as_lost(process.name, process.data.writes & ~process.disk.written.writes)
            self.cluster.kill(process.name, down_for=0)

    def run_servers(self, elapsed):
        chance, now, is_calm = self.random.random, self.network.now, self.world.is_calm
        for process in list(self.cluster.processes.values()):
            if process.frozen:
                continue
            if process.loading:
                process.loading = not is_calm and chance() > 4 * elapsed
                continue
            self._run_late_commands(process)
            is_unsynced = process.disk.synced is not process.data or process.is_rewriting
            if is_unsynced and (is_calm or chance() < 3 * elapsed) and not process.disk_failing:
                process.sync_disk()
            link = process.link
            is_idle = link and link.source.data is process.reported and now - link.heard_at < _ACKNOWLEDGEMENT_SECONDS
            if process.upstream and process.alive and not is_idle:
                self._replicate(process)

    def _replicate(self, process):
        if self.world.is_calm:
            process.replicate()
        elif self.slow_until.get(process.name, 0) > self.network.now:
            process.replicate(min)
        else:
            process.replicate(self._lagging_offset)
        process.reported = process.data if process.disk.synced is process.data else None

    def _lagging_offset(self, current, latest):
        is_lagging = current != latest and self.random.random() < self.world.scenario.lag_chance
        return self.random.randint(current, (current + latest) // 2) if is_lagging else latest

    def _run_late_commands(self, process):
        if process.late_copies and self.random.random() < 0.2:
            process.receive_late_copy()
        connection = self.logins.get(process)
        if connection and connection.late_steps and self.random.random() < 0.4:
            self.trace("LATE", process.name, command := connection.late_steps.pop())
            self.executed["late command"] += 1
            with suppress(Rejected):
                command() if callable(command) else apply(process, command)

    def _count_as_lost(self, member):
        self.ledger.count_as_lost(member)
