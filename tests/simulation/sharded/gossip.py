"""Models one server's view of the cluster, and the rules by which a packet on the cluster bus changes that view.

A set of slots is an integer here, as in `Slots.bits`.
"""

from functools import cached_property
from typing import NamedTuple

from keelhold.redis.sharded.planner.observation import Peer
from keelhold.resp.errors import Rejected
from keelhold.resp.slots import Slots

_BLACKLIST_SECONDS = 60


class Entry:
    """One line of CLUSTER NODES. It never changes, so the views that agree with a node share that node's own entry."""

    def __init__(self, node_id, address, shard, follows, epoch=0, slots=0):
        self.id, self.address, self.shard, self.epoch, self.slots = node_id, address, shard, epoch, slots
        self.follows = follows
        """The ID of the node's primary, or None if the node is a primary."""

    def but(self, **changes):
        changed = Entry(self.id, self.address, self.shard, self.follows, self.epoch, self.slots)
        vars(changed).update(changes)
        return changed

    @cached_property
    def peer(self):
        return Peer(self.id, self.address, self.follows is None, self.epoch, Slots(self.slots))


class Ping(NamedTuple):
    """A PING or a PONG, with what its sender believed when it was sent."""

    sender: Entry
    epoch: int
    """The config epoch of the sender or, if that is a replica, of its primary."""
    current_epoch: int
    others: dict
    blacklist: dict


class Update(NamedTuple):
    """Tells a primary that a node with a higher config epoch has one of the slots that it claims."""

    sender: Entry
    owner: Entry


class ClusterNode:
    """The cluster state of one server process. It starts as a replica of its shard's placeholder."""

    def __init__(self, process, bus, group):
        self._process, self._bus = process, bus
        self.id, self.placeholder = bus.network.unique("node"), f"placeholder of {group}"
        self.me = Entry(self.id, process.address, group, self.placeholder)
        self.entries = {self.id: self.me, self.placeholder: Entry(self.placeholder, None, group, None)}
        """The view, by node ID. Each change replaces the dictionary, so that a packet can refer to it."""
        self.current_epoch = 1000 * bus.read_clock()
        self.importing = 0
        self.blacklist = {}
        """For each forgotten node, the time until which gossip does not bring it back."""
        self._disowned = 0
        """The slots whose owner in this view has stopped claiming them. Any claim wins such a slot."""

    @property
    def is_primary(self):
        return self.me.follows is None

    def ping(self):
        epoch = self.entries[self.me.follows or self.id].epoch
        return Ping(self.me, epoch, self.current_epoch, self.entries, self.blacklist)

    def store(self, entry):
        self.entries = {**self.entries, entry.id: entry}
        if entry.id == self.id:
            self.me = entry
        self._bus.note_change(self._process)

    def unassign(self, slots):
        """Acts as CLUSTER DELSLOTS does for those of the slots that have an owner."""
        for entry in self.entries.values():
            if entry.slots and (shared := entry.slots & slots):
                self.store(entry.but(slots=entry.slots ^ shared))
        self._disowned &= ~slots

    def assign(self, slots, node_id):
        self.unassign(slots)
        self.store(self.entries[node_id].but(slots=self.entries[node_id].slots | slots))

    def claim_exactly(self, slots):
        self.unassign(self.me.slots)
        self.assign(slots, self.id)

    def bump_epoch(self):
        """Acts as CLUSTER BUMPEPOCH does, which keeps a config epoch that is already the highest known one."""
        if self.me.epoch != max(self.current_epoch, *(entry.epoch for entry in self.entries.values())):
            self._take_next_epoch()

    def replicate(self, node_id):
        """Acts as CLUSTER REPLICATE does."""
        if node_id not in self.entries or self.entries[node_id].follows:
            raise Rejected("the node is not known as a primary")
        if self.is_primary and (self.me.slots or self._process.data.keys):
            raise Rejected("the node must be empty")
        self._follow(node_id)

    def forget(self, node_id, until=None):
        if node_id in self.entries and node_id not in (self.id, self.me.follows):
            self._disowned &= ~self.entries[node_id].slots
            self.entries = {key: entry for key, entry in self.entries.items() if key != node_id}
            self.blacklist = {**self.blacklist, node_id: until or self._bus.network.now + _BLACKLIST_SECONDS}
            self._bus.note_change(self._process)

    def learn_of(self, entry):
        if entry.id not in self.entries:
            self.store(Entry(entry.id, entry.address, entry.shard, entry.follows))

    def has_news_for(self, other):
        """True if a ping from this node could change the other's view. No other ping needs to be simulated."""
        if (entry := other.entries.get(self.id)) is None:
            return False
        if entry is not self.me or self.current_epoch > other.current_epoch:
            return True
        if entry.epoch == other.me.epoch and self.is_primary and other.is_primary:
            return True
        strangers = self.entries.keys() - other.entries.keys()
        return any(other._would_add(self.entries[each]) for each in strangers if each != self.placeholder) or bool(
            self.blacklist and other._forgotten_in(self.blacklist)
        )

    def receive(self, packet):
        """Processes a packet, and returns the `Update` to reply with, if any."""
        if packet.sender.id not in self.entries:
            return None
        if isinstance(packet, Update):
            owner, known = packet.owner, self.entries.get(packet.owner.id)
            if known and known.epoch < owner.epoch and owner.id != self.id:
                self.store(known.but(epoch=owner.epoch, follows=None))
                self._weigh_claim(owner.id, owner.epoch, owner.slots)
            return None
        if packet.current_epoch > self.current_epoch:
            self.current_epoch = packet.current_epoch
            self._bus.note_change(self._process)
        sender, reply = packet.sender, None
        if self.entries[sender.id] is not sender:
            reply = self._hear_replica(packet) if sender.follows else self._hear_primary(sender)
            self._share_entry(sender)
        collides = self.is_primary and not sender.follows and sender.epoch == self.me.epoch
        if collides and self._bus.has_lower_id(self.id, sender.id):
            self._bus.count("equal config epochs")
            self._take_next_epoch()
        self._hear_of_others(packet)
        return reply

    def _hear_primary(self, sender):
        known = self.entries[sender.id]
        if known.follows or known.epoch < sender.epoch or known.shard != sender.shard:
            self.store(known.but(follows=None, epoch=max(known.epoch, sender.epoch), shard=sender.shard))
        if not known.follows and known.slots == sender.slots:
            return None
        self._weigh_claim(sender.id, sender.epoch, sender.slots)
        for owner in self.entries.values():
            if owner.epoch > sender.epoch and owner.id != sender.id and owner.slots & sender.slots & ~self._disowned:
                return Update(self.me, owner)
        return None

    def _hear_replica(self, packet):
        sender = packet.sender
        known, successor = self.entries[sender.id], self.entries.get(sender.follows)
        if not known.follows and not (successor and successor.shard == known.shard):
            self.unassign(known.slots)
        elif not known.follows and known.epoch <= packet.epoch and (successor.id != self.id or self.is_primary):
            # This looks like a failover, so the successor inherits whatever this view still gives to the sender.
            self.store(successor.but(follows=None, epoch=max(successor.epoch, packet.epoch)))
            self.assign(known.slots, successor.id)
        if (known.follows, known.shard) != (sender.follows, sender.shard):
            self.store(self.entries[sender.id].but(follows=sender.follows, shard=sender.shard))
        if self.me.follows == sender.id and successor and successor.id != self.id:
            self._follow(successor.id)  # A replica does not stay the replica of a replica.

    def _share_entry(self, sender):
        known = self.entries[sender.id]
        if known.slots == sender.slots and (sender.follows or known.epoch == sender.epoch):
            self.store(sender)

    def _hear_of_others(self, packet):
        for node_id, entry in packet.others.items():
            if node_id not in self.entries and self._would_add(entry):
                self.learn_of(entry)
        for node_id in self._forgotten_in(packet.blacklist):
            self.forget(node_id, packet.blacklist[node_id])

    def _would_add(self, entry):
        return bool(entry.address) and self.blacklist.get(entry.id, 0) <= self._bus.network.now

    def _forgotten_in(self, blacklist):
        now, kept = self._bus.network.now, (self.id, self.me.follows)
        return [each for each, until in blacklist.items() if each in self.entries and until > now and each not in kept]

    def _weigh_claim(self, claimer_id, epoch, claimed):
        """Gives the claimer each slot that has no owner, or whose owner has a lower config epoch."""
        held, own_primary = self.entries[claimer_id].slots, self.entries[self.me.follows or self.id]
        kept = claimed & held
        if self._disowned or kept != held:
            self._disowned = self._disowned & ~kept | held ^ kept
        won = claimed ^ kept
        if self.importing and not self._bus.is_valkey:
            won &= ~self.importing
        for owner in self.entries.values():
            if won and owner.slots and owner.epoch >= epoch:
                won &= ~owner.slots | self._disowned
        lost = won & own_primary.slots
        if won:
            self.assign(won, claimer_id)
            self.importing &= ~won
        is_empty_successor = not claimed and own_primary.epoch < epoch and self._is_valkey_in_shard_of(claimer_id)
        if (lost or is_empty_successor) and lost == own_primary.slots:
            self._bus.count("a primary loses all its slots" if self.is_primary else "a replica follows gossip")
            self._follow(claimer_id)
        elif lost and self.is_primary:
            self._process.lose_slots(lost)

    def _is_valkey_in_shard_of(self, node_id):
        return self._bus.is_valkey and self.entries[node_id].shard == self.me.shard

    def _follow(self, node_id):
        primary, self.importing = self.entries[node_id], 0
        self.store(self.me.but(follows=node_id, shard=primary.shard))
        self._process.point_at(primary.address)

    def _take_next_epoch(self):
        self.current_epoch += 1
        self.store(self.me.but(epoch=self.current_epoch))
