"""Plays the clients of a cluster, and raises `Broken` when a promise does not hold.

Promises 1 to 5 are those of docs/failover.md. Promise 6 is that a confirmed write survives a change of `spec.shards`.
"""

from collections import Counter
from typing import NamedTuple

from tests.simulation.ledger import ALL_WRITES, Broken, Ledger
from tests.simulation.sharded.keys import MOST_WRITES_TO_A_KEY, history_of, keys_in_ranges, write_bit
from tests.simulation.sharded.servers import ShardProcess

_MOST_WAITING_CLIENTS = 12


class _Wait(NamedTuple):
    """A client that waits for `WAIT` to confirm its write."""

    process: ShardProcess
    key: int
    write: int
    offset: int
    quorum: int
    history: int
    """The writes that the primary had once it had taken this one."""
    earlier: int
    """The writes to the key that were confirmed before this one was sent."""


class Clients:
    """Overwrites and deletes keys on every server that accepts that, and remembers what each reply has promised."""

    def __init__(self):
        self.is_planned = True
        """True while no member has had a fault, so that every change was a planned one."""
        self.is_undisturbed = False
        """True while nothing has happened to the formed cluster but faults of the operator or the API server."""
        self.acknowledged = self.confirmed = 0
        self._numbers, self._waits = Counter(), []
        self._histories = {}
        """For each key, the history that its latest confirmed write ended."""

    def write(self, shards, key, *, deletes):
        is_taken = False
        for shard in shards:
            for process in shard.cluster.processes.values():
                if process.served_keys & key and process.takes_writes():
                    is_taken = True
                    self._write_to(shard, process, key, deletes and bool(process.data.keys & key))
        if self.is_undisturbed and not is_taken:
            raise Broken("promise 5: a write is refused, although nothing has happened to the cluster")

    def check(self, shards):
        """Checks that each recorded primary has the promised writes in every slot that it owns or serves."""
        if self._waits:
            self._confirm_writes()
        promised = self.acknowledged if self.is_planned else self.confirmed
        for shard in shards:
            record = shard.cluster.record
            process = shard.cluster.processes.get(record.primary.name) if record and record.primary else None
            if not (process and process.is_primary and process.run_id == record.primary.run_id) or record.electing:
                continue
            keys = process.served_keys | (keys_in_ranges(record.slots.owned) if record.slots else 0)
            if missing := promised & history_of(keys) & ~process.data.writes:
                if missing & self.confirmed:
                    raise Broken(f"promise 2, 4 or 6: the primary {process.name} lacks a confirmed write")
                raise Broken(f"promise 1: the primary {process.name} lacks an acknowledged write")

    def allow_loss_of(self, writes):
        self.confirmed &= ~writes
        self._waits = [wait for wait in self._waits if not wait.write & writes]

    def _write_to(self, shard, process, key, deletes):
        if self._numbers[key] == MOST_WRITES_TO_A_KEY:
            return
        write, data, spec = write_bit(key, self._numbers[key]), process.data, shard.cluster.spec
        self._numbers[key] += 1
        process.change(writes=data.writes | write, keys=data.keys & ~key if deletes else data.keys | key)
        self.acknowledged |= write
        shard.ledger.taken |= write
        if spec.failover.mode == "Quorum" and spec.size > 2:
            data, earlier = process.data, self.confirmed & history_of(key)
            self._waits.append(_Wait(process, key, write, data.offset, spec.size // 2, data.writes, earlier))

    def _confirm_writes(self):
        waiting = []
        for wait in self._waits:
            process = wait.process
            if not (process.alive and process.is_primary):
                continue
            if process.is_stalled or process.count_replicas_at(wait.offset) < wait.quorum:
                waiting.append(wait)
                continue
            # The confirmed writes to one slot must form one history, whichever of them is confirmed first.
            unknown = self.confirmed & history_of(wait.key) & ~wait.history
            if unknown & wait.earlier or (unknown and not self._histories[wait.key] & wait.write):
                raise Broken(f"promise 3: {process.name} confirms a write, and lacks one that another has confirmed")
            if not unknown:
                self._histories[wait.key] = wait.history
            self.confirmed |= wait.write
        self._waits = waiting[-_MOST_WAITING_CLIENTS:]


class ShardLedger(Ledger):
    """Counts one shard's lost members and checks its role records, as for a single group. `Clients` has the writes."""

    def __init__(self, cluster, clients):
        super().__init__(cluster, None)
        self._clients = clients
        self.taken = 0
        """The writes that clients have sent to this shard, in the slots that it has had ever since."""
        self.keys = 0
        """The keys that the shard's last record of slots lists as owned or as moving."""
        self.may_have_lost_data = False

    @property
    def has_lost_members(self):
        return bool(self._lost_members)

    def note_slots(self, slots):
        if slots:
            self.keys = keys_in_ranges(slots.owned, slots.leaving, slots.arriving)
            self.taken &= history_of(self.keys)

    def _allow_loss_of(self, writes):
        # A write that came with a move was on the source's disks, so a loss of power on the target does not excuse it.
        self.may_have_lost_data |= writes == ALL_WRITES
        self._clients.allow_loss_of(history_of(self.keys) if writes == ALL_WRITES else writes & self.taken)
