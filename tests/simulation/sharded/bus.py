"""Models the cluster bus, on which packets can be late, overtake each other, or be lost in a partition."""

import hashlib
import heapq
from collections import Counter

_SWEEP_SECONDS = 0.3
_LINK_TIMEOUT_SECONDS = 7.5  # A server closes a link that has been silent for half of the node timeout.
_RETRY_SECONDS = 1.0


class Bus:
    """Carries the packets. Real servers ping all the time, but only the pings that could change a view are sent."""

    def __init__(self, network, random, *, is_valkey):
        self.network, self._random, self.is_valkey = network, random, is_valkey
        self.ping_seconds = 0.3
        """The longest time between two pings from one node to another."""
        self.delay_chance, self.seed = 0.0, 0
        self.changes = 0
        """The number of changes to any view so far."""
        self.counts = Counter()
        self._links = {}
        """The packets under way, in order, for each sender, receiver and one of the two connections between them."""
        self._changed, self._planned_pings = {}, set()
        self._timers, self._timer_number, self._next_sweep_at = [], 0, 0.0

    @property
    def is_quiet(self):
        return not (self._timers or self._changed)

    def read_clock(self):
        """Returns the whole seconds on a node's clock, which differs a little from the other clocks."""
        return int(self.network.now) + self._random.randint(1, 3)

    def count(self, happening):
        self.counts[happening] += 1

    def note_change(self, process):
        self.changes += 1
        self._changed[process] = None

    def broadcast(self, sender):
        ping = sender.node.ping()
        for receiver in self.network.processes.values():
            if receiver is not sender and receiver.node.id in ping.others:
                self._send(sender, receiver, ping)

    def send_routine_pings(self, sender):
        """Sends some pings that have no news yet. Call it before a node changes its claim, which makes them stale."""
        for receiver in self.network.processes.values():
            if receiver is not sender and self._random.random() < self.delay_chance:
                self._send(sender, receiver, sender.node.ping())

    def has_lower_id(self, one, other):
        """Compares two node IDs, which are random on a real server. Each seed puts them in another order."""
        return (
            hashlib.sha256(f"{self.seed} {one}".encode()).digest()
            < hashlib.sha256(f"{self.seed} {other}".encode()).digest()
        )

    def meet(self, process, address):
        """Acts as CLUSTER MEET does. A handshake that cannot finish at once is given up."""
        other = self.network.processes.get(address)
        if other and other is not process and not other.is_stalled and self.network.connects(process.name, other.name):
            for one, another in ((process, other), (other, process)):
                one.node.learn_of(another.node.me)
                self._send(another, one, another.node.ping())

    def run(self):
        now = self.network.now
        while self._timers and self._timers[0][0] <= now:
            _, _, action, arguments = heapq.heappop(self._timers)
            action(*arguments)
        if self._changed and now >= self._next_sweep_at:
            self._next_sweep_at = now + _SWEEP_SECONDS
            self._plan_pings()

    def _later(self, seconds, action, *arguments):
        self._timer_number += 1
        heapq.heappush(self._timers, (self.network.now + seconds, self._timer_number, action, arguments))

    def _plan_pings(self):
        changed, self._changed = self._changed, {}
        processes = self.network.processes.values()
        for process in (each for each in changed if each.alive):
            self._drop_reused_addresses(process.node)
            for other in processes:
                if other is not process:
                    self._plan_ping(process, other)
                    if other not in changed:
                        self._plan_ping(other, process)

    def _drop_reused_addresses(self, node):
        for entry in node.entries.values():
            if (found := self.network.processes.get(entry.address)) and found.node.id != entry.id:
                node.store(entry.but(address=""))

    def _plan_ping(self, sender, receiver, after=0.0):
        if (sender, receiver) not in self._planned_pings and sender.node.has_news_for(receiver.node):
            self._planned_pings.add((sender, receiver))
            self._later(after + self.ping_seconds * self._random.random(), self._ping, sender, receiver)

    def _ping(self, sender, receiver):
        self._planned_pings.remove((sender, receiver))
        if sender.alive and receiver.alive:
            if not sender.is_stalled and self.network.connects(sender.name, receiver.name):
                self._send(sender, receiver, sender.node.ping(), at_once=True)
            self._plan_ping(sender, receiver, after=_RETRY_SECONDS)

    def _send(self, sender, receiver, packet, *, at_once=False):
        chance = self._random.random
        link, is_delayed = (sender, receiver, chance() < 0.5), chance() < self.delay_chance
        if link in self._links:
            self._links[link].append((self.network.now, packet))
            return
        self._links[link] = [(self.network.now, packet)]
        if at_once and not is_delayed:
            self._deliver(link)
        else:
            self._later(3 * chance() if is_delayed else 0, self._deliver, link)

    def _deliver(self, link):
        sender, receiver, _ = link
        is_cut = not self.network.passes(sender.name, receiver.name)
        if not receiver.alive or (is_cut and self.network.now > self._links[link][0][0] + _LINK_TIMEOUT_SECONDS):
            del self._links[link]
        elif is_cut or receiver.is_stalled:
            self._later(_RETRY_SECONDS * self._random.random() + 0.01, self._deliver, link)
        else:
            for _, packet in self._links.pop(link):
                if update := receiver.node.receive(packet):
                    self.count("UPDATE")
                    self._send(receiver, sender, update)
            self._plan_ping(sender, receiver, after=_RETRY_SECONDS)
