"""Models a server in cluster mode, and the commands of `keelhold.redis.members.cluster_roles` that change its role."""

import math
from contextlib import suppress

from keelhold.redis.planner.node import MISDIRECTED, Node
from keelhold.redis.sharded.planner.observation import Peer, View
from keelhold.resp.errors import Rejected
from keelhold.resp.slots import Slots
from tests.simulation.servers import Network, Process
from tests.simulation.sharded.gossip import ClusterNode
from tests.simulation.sharded.keys import history_of, keys_in, slots_of


class ClusterNetwork(Network):
    """A network that can be pickled, which newer versions of Python do not allow for a counter from `itertools`."""

    def __init__(self):
        super().__init__()
        self._numbers = 0

    def unique(self, prefix):
        self._numbers += 1
        return f"{prefix}{self._numbers}"


class ShardProcess(Process):
    """One run of a shard's member. `is_primary` is the role that the operator gave it, and gossip has left it."""

    def __init__(self, bus, group, name, address, disk):
        super().__init__(bus.network, name, address, disk)
        self._bus, self.node = bus, ClusterNode(self, bus, group)
        self.login = None
        """The address of the primary whose replication user this server logs in with."""
        self.has_replication_user = False
        self.move_password = None
        self.late_copies = []
        """The keys from a MIGRATE that timed out, which are still in the server's socket."""
        self.reported = None
        """The data that this replica last acknowledged as being on its disk."""
        self._pointed_at = None
        self._served, self._described, self._viewed = (None, 0), (None, None, None), (None, None, None)
        for process in bus.network.processes.values():
            bus.note_change(process)

    @property
    def served_keys(self):
        """The keys whose slots the server claims."""
        if self._served[0] is not self.node.me:
            self._served = (self.node.me, keys_in(self.node.me.slots))
        return self._served[1]

    @property
    def refuses_writes(self):
        """True if a write gets an error. A pause only delays it."""
        return not self.node.is_primary or self.disk_failing or len(self.live_replicas()) < self.limits.fence

    def takes_writes(self):
        return self.is_running and self.network.now >= self.paused_until and not self.refuses_writes

    def describe(self):
        node, marker = self.node, self.data.marker
        if self._described[0] is not node.entries or self._described[1] is not marker:
            known = [entry for entry in node.entries.values() if entry.address]
            ids, primaries = frozenset(e.id for e in known), frozenset(e.id for e in known if not e.follows)
            described = Node(node.id, node.me.peer.slots, marker, known=ids, known_primaries=primaries)
            self._described = (node.entries, marker, described)
        upstream = self.login and (self.login if self._pointed_at == self.login else MISDIRECTED)
        return self._describe(bool(self.data.keys), upstream, self._described[2])

    def view(self):
        """Returns what `keelhold.redis.sharded.coordinator.views` would read."""
        node = self.node
        state = (self.is_primary, node.current_epoch, node.importing, self.data.marker)
        if self._viewed[0] is not node.entries or self._viewed[1] != state:
            peers = {key: entry.peer for key, entry in node.entries.items() if entry.address is not None}
            if node.is_primary and not self.is_primary:
                peers[node.id] = Peer(node.id, self.address, False, node.me.epoch, node.me.peer.slots)
            own, opened = peers[node.id], Slots(node.importing)
            view = View(self.name, own, peers, node.current_epoch, node.me.follows, frozenset(), opened, state[-1])
            self._viewed = (node.entries, state, view)
        return self._viewed[2]

    def change(self, **changes):
        """Makes a write, which the replicas and the AOF then get."""
        self._advance(self.data._replace(offset=self.data.offset + 1, **changes))

    def delete(self, keys):
        """Deletes those of the keys that exist, together with their histories."""
        if keys := keys & self.data.keys:
            self.change(keys=self.data.keys ^ keys, writes=self.data.writes & ~history_of(keys))

    def with_histories(self, keys, data):
        """Returns this server's writes, with the histories of these keys replaced by those in `data`."""
        return self.data.writes & ~history_of(keys) | data.writes & history_of(keys)

    def restore(self, keys, data, password):
        """Stores the keys that a MIGRATE has sent."""
        is_open = not keys & ~keys_in(self.node.importing) & ~self.served_keys
        if password != self.move_password or not is_open or not self.takes_writes():
            raise Rejected("the target refuses the keys")
        self.change(keys=self.data.keys | keys, writes=self.with_histories(keys, data))

    def receive_late_copy(self):
        with suppress(Rejected):
            self.restore(*self.late_copies.pop(0))

    def claim(self, slots):
        self._bus.send_routine_pings(self)
        self.node.claim_exactly(slots.bits)
        self.node.bump_epoch()

    def stop_importing(self, slots):
        self.node.importing &= ~slots.bits
        self._bus.note_change(self)

    def lose_slots(self, slots):
        self._bus.count("a primary loses some of its slots")
        self.delete(keys_in(slots))

    def point_at(self, address):
        """Makes the server a replica of that address. It gets data from there only if its login fits."""
        self._pointed_at = address
        self.follow(address if self.has_login_for(address) else None)

    def has_login_for(self, address):
        return address == self.login

    def detach(self, kept_claim):
        """Runs the commands of a `Detach`. A primary stops claiming slots, unless it has exactly `kept_claim`."""
        if self.node.me.slots not in (0, kept_claim.bits):
            self._bus.send_routine_pings(self)
            self.node.unassign(self.node.me.slots)
        self.paused_until, self.limits = math.inf, self.limits._replace(fence=0)
        self.login, self.has_replication_user, self.acknowledgements = None, False, {}
        for other in self.network.processes.values():
            if other.link and other.link.source is self:
                other.link.replication_id = ""  # The replica hangs up as soon as it hears that the link is closed.
        self.follow(None)
        with suppress(Rejected):
            self.node.replicate(self.node.placeholder)

    def attach(self, primary):
        self.login, self.paused_until = primary.address, 0.0
        self.node.replicate(primary.node.id)

    def take_over(self, step, doubtful, is_moving):
        """Runs the commands of a `Promote`, including the script `slot_scripts.promote`."""
        node = self.node
        self.login, self.has_replication_user = None, True
        if is_moving:
            self.forget_former_primaries()
        if node.is_primary:
            self.is_primary = True
            self.claim(step.slots)
        else:
            node.replicate(node.placeholder)
            filled = slots_of(self.data.keys).bits if self._bus.is_valkey else 0
            node.unassign(doubtful.bits | node.entries[node.placeholder].slots | filled)
            node.claim_exactly(step.slots.bits)
            node.bump_epoch()
            node.store(node.me.but(follows=None))
            self._bus.broadcast(self)
        self.promote()
        if not self.stamp(step.stamp, step.limits):
            raise Rejected("the server refused the stamp")

    def forget_former_primaries(self):
        """Forgets the shard's other primaries, whose slots this server would inherit once they follow it."""
        node = self.node
        if not node.is_primary:
            node.replicate(node.placeholder)
        for entry in node.entries.values():
            if not entry.follows and entry.shard == node.me.shard and entry.id != node.placeholder:
                node.forget(entry.id)

    def _connect(self):
        source = self.network.processes.get(self.upstream)
        if source and source.has_replication_user:
            super()._connect()
