"""Defines `ClusterObservation`, the only input of the cluster's planner."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from keelhold.api.roles import RoleRecord, SlotRecord
from keelhold.redis.planner.observation import Member, Observation, Server
from keelhold.redis.planner.slots import is_moving
from keelhold.resp.slots import NO_SLOTS, SlotMarker, Slots


@dataclass(frozen=True)
class Peer:
    """What one member believes about one node, which may be itself."""

    id: str
    address: str
    """The node's IP address, or an empty string if the member has found another node at that address."""
    is_primary: bool = False
    epoch: int = 0
    """The node's config epoch. Of two claims on a slot, the one with the higher config epoch wins."""
    slots: Slots = NO_SLOTS


@dataclass(frozen=True)
class View:
    """One member's view of the cluster, as read in this pass."""

    member: str
    own: Peer
    peers: Mapping[str, Peer]
    """Every node that the member knows by its ID, including itself. Placeholders are left out."""
    current_epoch: int = 0
    """The highest config epoch that the member has heard of."""
    follows: str | None = None
    """The ID of the node that the member is a replica of."""
    meeting: frozenset[str] = frozenset()
    """The addresses to which the member is still introducing itself."""
    open_slots: Slots = NO_SLOTS
    """The slots that the member has in the state IMPORTING or MIGRATING."""
    marker: SlotMarker | None = None
    """The slot marker in the member's data."""
    failed: frozenset[str] = frozenset()
    """The IDs of the nodes that the member has flagged `fail`."""
    unnamed: frozenset[str] = frozenset()
    """With TLS, the IDs of the nodes whose DNS names the member has not learned yet. It gives clients `?` for them."""
    is_cluster_up: bool = True
    """False while the member answers CLUSTERDOWN, as a primary does for its first few seconds."""
    portless: frozenset[str] = frozenset()
    """The IDs of the nodes for which the member gives clients the port 0."""
    is_secure: bool = False
    """True if the member was read over TLS. It then may have no plaintext port."""


@dataclass(frozen=True)
class Shard:
    """One shard in one pass of the coordinator."""

    name: str
    stored: RoleRecord | None
    """The role record in status. It was read before the members, so a write that expects it proves them current."""
    group: Observation
    """The last observation of the shard's own failover loop."""
    views: Mapping[str, View]
    """The views of the members that responded in this pass, by member name."""
    image: str | None = None

    @property
    def record(self) -> RoleRecord:
        """The stored role record, or else the one that the failover loop has made up or rebuilt from the PVCs."""
        return self.stored or self.group.record

    @property
    def slots(self) -> SlotRecord | None:
        return self.record.slots

    @cached_property
    def owned(self) -> Slots:
        return Slots.parse(self.slots.owned) if self.slots else NO_SLOTS

    @cached_property
    def leaving(self) -> Slots:
        return Slots.parse(self.slots.leaving) if self.slots else NO_SLOTS

    @cached_property
    def arriving(self) -> Slots:
        return Slots.parse(self.slots.arriving) if self.slots else NO_SLOTS

    @property
    def generation(self) -> int:
        return self.slots.generation if self.slots else 0

    @cached_property
    def server(self) -> Server | None:
        """The serving primary as the failover loop last read it, unless the role record has replaced it since."""
        server, stored = self.group.serving_primary, self.stored
        is_current = stored and not stored.electing and stored.epoch == self.group.record.epoch
        return server if is_current and self.record.bootstrapped else None

    @cached_property
    def primary(self) -> View | None:
        """The view of the serving primary, or None if the shard has none or it could not be read."""
        view = self.views.get(self.server.name) if self.server else None
        return view if view and view.own.is_primary else None

    @property
    def has_confirmed_primary(self) -> bool:
        """True if the primary responds and its stamp is confirmed, so no election can go back to a predecessor's data.

        A shard that favours availability does not wait for that.
        """
        confirmed = self.record.confirmed
        is_confirmed = confirmed is not None and confirmed.epoch == self.record.epoch
        return self.primary is not None and (is_confirmed or self.group.favours_availability)

    @property
    def confirming_replicas(self) -> int:
        """The number of replicas that must have a write before the coordinator relies on it."""
        live = len(self.server.replicas) if self.server else 0
        return min(self.record.write_quorum, live) if self.group.favours_availability else self.record.write_quorum

    @property
    def is_steady(self) -> bool:
        """True if every member is in sync, so that no former primary is left, and no other change is due."""
        group, record, server = self.group, self.record, self.server
        if server is None or not self.has_confirmed_primary or group.paused or group.hibernated:
            return False
        requests = (group.switchover.value, group.replacement.value)
        return (
            group.all_in_sync(group.admitted, server)
            and self.views.keys() >= set(group.admitted)
            and self.views[server.name].is_cluster_up
            and all(map(group.running, record.voters))
            and group.size == record.size
            and requests == (record.spent_switchover, record.spent_replace)
            and not any(map(self._awaits_new_pod, group.members.values()))
            and not any(each.disk_failing for each in group.servers.values())
        )

    def _awaits_new_pod(self, member: Member) -> bool:
        # An update never replaces the pod that has the only copy of the data, so a move must not wait for that.
        has_only_copy = self.record.size == 1 and (member.pvc_deleting or not self.group.persistent)
        return member.needs_new_pod and not has_only_copy

    def unread_addresses(self) -> set[str]:
        """Returns the addresses of the members whose servers may be running, but were not read in this pass."""
        return {m.address for m in self.group.members.values() if m.address and m.name not in self.views}


@dataclass(frozen=True)
class ClusterObservation:
    """Everything that the planner knows about one RedisCluster in one pass of the coordinator."""

    shards: Mapping[str, Shard]
    """The shards that exist and whose failover loop has made a pass, in the order of their numbers."""
    wanted: tuple[str, ...]
    """The names of the shards that `spec.shards` asks for."""
    missing: tuple[str, ...] = ()
    """The shards that are wanted, exist or have a PVC, but are not in `shards` yet."""
    is_paused: bool = False
    is_held: bool = False
    """True while no move may begin, because a backup is running or the cluster is being deleted."""
    accepts_slot_loss: bool = False
    """True if the annotation `keelhold.io/confirm-slot-loss` has the value for the present loss."""
    accepts_memory_change: bool = False
    """True if the annotation `keelhold.io/confirm-memory-change` has the cluster's generation."""
    heavy_slots: Slots = NO_SLOTS
    """The slots that were left out of a move because they have many keys. They move only if their shard is removed."""
    oversized_slots: Slots = NO_SLOTS
    """The slots that would block a primary for too long, or have a key that is too large for the target's buffers."""
    seconds_since_move: float = 0.0
    """The seconds since this leader last handed slots over, or else since it began to coordinate the cluster."""
    is_gossip_overdue: bool = False
    """True if the members have had time to hear of the last change of slots or roles."""
    largest_move: int = 2048
    """The most slots in one move. After a failover of the source, all of them wait for the target."""
    banned: frozenset[str] = frozenset()
    """The IDs of the nodes that first vanished from a view in the last 65 s. Gossip can remove them again."""

    def views(self) -> Iterator[View]:
        return (view for shard in self.shards.values() for view in shard.views.values())

    @property
    def is_moving(self) -> bool:
        """True from the start of a move until both of its shards have settled."""
        return any(shard.generation and is_moving(shard.record) for shard in self.shards.values())

    @cached_property
    def node_ids(self) -> frozenset[str]:
        """The node IDs of the members that responded."""
        return frozenset(view.own.id for view in self.views())

    def holders_of(self, slots: Slots) -> set[str]:
        """Returns the IDs of the nodes to which any member assigns one of these slots."""
        return {peer.id for view in self.views() for peer in view.peers.values() if peer.slots & slots}

    def is_known_everywhere(self, primary: View) -> bool:
        """True if every member that responded assigns exactly the primary's own slots to it."""
        own = primary.own
        return all((peer := view.peers.get(own.id)) and peer.slots == own.slots for view in self.views())
