"""Implements the actions of the coordinator's executor on the model, as `keelhold.redis.sharded.coordinator` does."""

import sys
from contextlib import asynccontextmanager
from functools import partial

from keelhold.redis.sharded.coordinator.executor import Batch, Copy
from keelhold.redis.sharded.planner import steps
from keelhold.resp.errors import Rejected
from keelhold.resp.slots import NO_SLOTS, Slots
from keelhold.runtime.errors import Conflict, Unreachable
from tests.simulation.servers import REPLICATION_TIMEOUT
from tests.simulation.sharded.keys import ALL_KEYS, keys_in, slots_of
from tests.simulation.waiting import sleep

_TIMEOUT_SECONDS = _CLAIM_VALIDITY_SECONDS = 1.0
_CONFIRM_SECONDS, _SETSLOT_SECONDS, _PAUSE_SECONDS = 2.5, 0.7, 0.5
_POLL_SECONDS = 0.1


class LentConnection:
    """A connection of a shard's failover loop, on which a command waits for that loop's pass."""

    def __init__(self, loop, connection):
        self.loop, self._connection, self.process = loop, connection, connection.process
        self._world, self._written_offset = loop.shard.world, 0

    @property
    def place(self):
        return self.loop.shard, self.process.name

    async def wait_for_turn(self, borrower=None):
        while self.loop.is_in_pass or self.loop.borrower not in (None, borrower):
            await sleep(_POLL_SECONDS)

    def check(self):
        try:
            self._connection.check()
        except Exception:
            self.loop.wake()
            raise

    async def run(self, command, *arguments, borrower=None, is_write=False):
        """Calls `command` now or, if it times out, perhaps later. The reply to a command that has run can be lost."""
        world, process = self._world, self.process
        await world.before_action()
        await self.wait_for_turn(borrower)
        deadline = world.network.now + _TIMEOUT_SECONDS
        while is_write and world.network.now < process.paused_until and not process.refuses_writes:
            if world.network.now > deadline:
                self._time_out()
            await sleep(_POLL_SECONDS)
        world.trace(self.loop.name, command.__name__, process.name, *arguments)
        try:
            self._connection.send(partial(self._run_late, partial(command, *arguments), is_write))
        except Exception:
            self.loop.wake()
            raise
        offset, reply = process.data.offset, command(*arguments)
        if process.data.offset != offset:
            self._written_offset = process.data.offset
        if world.loses_reply():
            world.executed["lost reply"] += 1
            self._time_out()
        return reply

    async def confirm(self, replicas, *, on_disk):
        """Acts as WAIT or WAITAOF does, for the writes that were sent over this connection."""
        process, offset, network = self.process, self._written_offset, self._world.network
        deadline = network.now + _CONFIRM_SECONDS
        while network.now < deadline:
            await self.wait_for_turn()
            self.check()
            if not process.node.is_primary:
                break
            is_saved = process.disk.synced.offset >= offset and not process.is_rewriting
            if process.count_replicas_at(offset, durably=on_disk) >= replicas and (is_saved or not on_disk):
                return
            await sleep(_POLL_SECONDS)
        raise Rejected("a write quorum has not confirmed a write in time")

    def _run_late(self, command, is_write):
        if not (is_write and self._world.network.now < self.process.paused_until):
            command()

    def _time_out(self):
        self._connection.abandon()
        self.loop.wake()
        raise TimeoutError


class ModelRecords:
    """Implements `RecordActions` for one pass of one operator."""

    def __init__(self, world, loops):
        self._world, self._loops = world, loops

    async def write_record(self, shard, record, expected):
        world, loop = self._world, self._loops[shard]
        await world.before_action()
        world.trace(loop.name, "SaveSlots", shard, record.slots)
        cluster = loop.shard.cluster
        if not cluster.is_api_up:
            raise Unreachable("the API server is down")
        if loop.shard.is_deleting or (cluster.record is not expected and cluster.record != expected):
            loop.update_cache(record=cluster.record)
            raise Conflict("the record has changed")
        cluster.record = record
        loop.shard.slot_saves += 1
        loop.shard.ledger.note_slots(record.slots)
        if world.loses_reply():
            raise Unreachable("the record was written, but the reply was lost")
        loop.update_cache(record=record)
        if record.slots and record.slots != expected.slots and expected.slots and expected.slots.arriving:
            world.note_critical_moment("record", loop.shard, record.primary.name)


class ModelNodes:
    """Implements `NodeActions` for one pass, on the connections that its observation was read from."""

    def __init__(self, world, seen, connections, is_interrupted):
        self._world, self._seen, self._connections, self._is_interrupted = world, seen, connections, is_interrupted

    async def run(self, step):
        world = self._world
        if isinstance(step, steps.Meet | steps.Forget):
            lent = self._connections[step.member]
            if isinstance(step, steps.Meet):
                await lent.run(partial_named(world.bus.meet, lent.process), step.address)
            else:
                await lent.run(lent.process.node.forget, step.node_id)
            return
        lent = self._primary(step.shard)
        process = lent.process
        if isinstance(step, steps.Claim):
            await lent.wait_for_turn()
            await lent.run(partial_named(claim, process, world.network.now + _CLAIM_VALIDITY_SECONDS), step.slots)
            world.note_critical_moment("claim", *lent.place)
            await lent.run(partial_named(world.bus.broadcast, process))
            world.note_critical_moment("broadcast", *lent.place)
        elif isinstance(step, steps.Mark):
            await lent.run(partial_named(mark, process), step.marker, is_write=True)
        elif isinstance(step, steps.ConfirmWrites):
            await lent.confirm(step.replicas, on_disk=self._seen.shards[step.shard].group.persistent)
        else:
            await lent.run(partial_named(end_imports, process), step.open_slots)
            if foreign := process.data.keys & ~keys_in(step.kept.bits):
                await lent.run(partial_named(delete_keys, process), foreign, is_write=True)

    async def begin_handover(self, step):
        source, target = self._primary(step.source), self._primary(step.target)
        password = self._world.network.unique("password")
        await target.run(partial_named(add_move_user, target.process), password)
        return ModelHandover(self._world, step, source, target, password, partial(self._is_interrupted, step))

    def _primary(self, shard):
        return self._connections[self._seen.shards[shard].server.name]


class ModelHandover:
    """Implements `Handover`, as `ServerHandover` and its scripts do."""

    def __init__(self, world, step, source, target, password, is_interrupted):
        self._world, self._step, self._source, self._target = world, step, source, target
        self._password, self._is_interrupted = password, is_interrupted
        self._opened, self._copied = NO_SLOTS, None

    async def next_batch(self, left):
        batch = left.lowest(self._world.scenario.batch_slots)
        await self._source.wait_for_turn()
        self._source.check()
        filled = slots_of(self._source.process.data.keys) & batch
        await self._start_importing(filled - self._opened)
        self._opened |= filled
        await self._target.confirm(self._step.replicas, on_disk=False)
        return None if self._is_interrupted() else Batch(batch)

    @asynccontextmanager
    async def exclusively(self):
        try:
            for lent in (self._target, self._source):
                await lent.wait_for_turn(self)
                lent.loop.borrower = self
            yield
        finally:
            for lent in (self._target, self._source):
                if lent.loop.borrower is self:
                    lent.loop.borrower = None

    async def copy(self, slots):
        return await self._source.run(self._copy, slots, borrower=self, is_write=True)

    async def release(self, copy):
        await self._start_importing(copy.slots.lowest(1))
        await self._source.run(self._release, copy, borrower=self)
        self._note_critical_moment("release")

    async def accept(self, slots, marker):
        first = slots.lowest(1)
        if not await self._target.run(self._accept, slots, marker, borrower=self, is_write=True):
            return False
        self._world.note_critical_moment("accept", *self._target.place)
        await self._await_replicas()
        await self._target.run(self._finish_import, first, borrower=self)
        self._world.executed["handover"] += 1
        self._note_critical_moment("finish")
        return True

    async def take_back(self, slots):
        self._world.executed["take back"] += 1
        await self._source.run(self._take_back, slots, borrower=self)

    async def resume(self):
        if not isinstance(sys.exception(), GeneratorExit):  # An operator that has died sends nothing more.
            await self._source.run(self._unpause, borrower=self)

    def _note_critical_moment(self, moment):
        self._world.note_critical_moment(moment, *self._world.random.choice((self._source, self._target)).place)

    async def _start_importing(self, slots):
        if slots:
            await self._await_replicas()
            await self._target.run(self._import, slots, borrower=self)

    async def _await_replicas(self):
        """Waits as CLUSTER SETSLOT does on Valkey, until every connected replica has caught up."""
        process, network = self._target.process, self._world.network
        offset, began = process.data.offset, network.now
        oldest = network.now - REPLICATION_TIMEOUT
        while self._world.bus.is_valkey and any(
            each.offset < offset and each.at > oldest for each in process.acknowledgements.values()
        ):
            if network.now > began + _SETSLOT_SECONDS:
                raise Rejected("the replicas have not acknowledged CLUSTER SETSLOT")
            await sleep(0.01 if network.now < began + 0.03 else _POLL_SECONDS)

    def _import(self, slots):
        node = self._target.process.node
        if not node.is_primary or node.me.slots & slots.bits:
            raise Rejected("the server cannot import these slots")
        node.importing |= slots.bits

    def _copy(self, slots):
        source, target, network = self._source.process, self._target.process, self._world.network
        is_refused = source.refuses_writes
        source.paused_until = max(source.paused_until, network.now + _PAUSE_SECONDS)
        if is_refused:
            raise Rejected("the source refuses writes")
        if unopened := ((slots_of(source.data.keys) & slots) - self._opened).bits:
            slots = Slots(slots.bits & (unopened & -unopened) - 1)
        if keys := source.data.keys & keys_in(slots.bits):
            if target.is_stalled or not network.connects(source.name, target.name):
                target.late_copies.append((keys, source.data, self._password))
                raise Rejected("MIGRATE has timed out")
            target.restore(keys, source.data, self._password)
        self._copied = source.data
        self._note_critical_moment("copy")
        return Copy(slots, str(source.data.offset))

    def has_changed_since(self, copy):
        return str(self._source.process.data.offset) != copy.change_count

    def has_source_caught_up(self):
        return self._source.process.node.me.epoch >= self._step.target_epoch

    def _release(self, copy):
        node, target_id = self._source.process.node, self._target.process.node.id
        if self.has_changed_since(copy):
            self._world.executed["write after a copy"] += 1
            raise Rejected("the source has taken a write since the copy")
        if self.has_source_caught_up():
            raise Rejected("the config epoch of the source has changed")
        self._world.bus.send_routine_pings(self._source.process)
        node.unassign(copy.slots.bits)
        if not self._world.bus.is_valkey:
            if target_id not in node.entries or node.entries[target_id].follows or not node.is_primary:
                raise Rejected("CLUSTER SETSLOT needs two primaries")
            node.assign(copy.slots.bits, target_id)

    def _accept(self, slots, marker):
        target = self._target.process
        if target.refuses_writes:
            return False
        # A key that exists on neither side is in the state that the source's history of it has led to.
        absent = keys_in(slots.bits) & (ALL_KEYS ^ (target.data.keys | self._copied.keys))
        target.change(marker=marker, writes=target.with_histories(absent, self._copied))
        target.node.assign(slots.bits & slots.bits - 1, target.node.id)
        return True

    def _finish_import(self, slot):
        target = self._target.process
        if not target.node.is_primary:
            raise Rejected("the server is not a primary")
        target.node.assign(slot.bits, target.node.id)
        if target.node.importing & slot.bits:
            target.node.importing ^= slot.bits
            target.node.bump_epoch()
            self._world.bus.broadcast(target)

    def _take_back(self, slots):
        node = self._source.process.node
        if node.is_primary:
            node.assign(slots.bits, node.id)

    def _unpause(self):
        self._source.process.paused_until = 0.0


def partial_named(function, *arguments):
    """Returns a `partial` that the trace shows by the function's name."""
    bound = partial(function, *arguments)
    bound.__name__ = function.__name__
    return bound


def claim(process, deadline, slots):
    if process.network.now > deadline or not process.node.is_primary:
        raise Rejected("the claim came too late, or the server is not a primary")
    process.claim(slots)


def mark(process, marker):
    if process.refuses_writes:
        raise Rejected("the server refuses writes")
    process.change(marker=marker)


def add_move_user(process, password):
    process.move_password = password


def end_imports(process, slots):
    process.move_password = None
    if slots and not process.node.is_primary:
        raise Rejected("the server is not a primary")
    process.stop_importing(slots)


def delete_keys(process, keys):
    if process.refuses_writes or keys & process.served_keys:
        raise Rejected("the server refuses writes, or serves a slot whose keys were to be deleted")
    process.delete(keys)
