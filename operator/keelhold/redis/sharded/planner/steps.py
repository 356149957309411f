"""Defines the output of the cluster's planner: a `Plan`, which holds chains of steps and a `Report` for the status.

A step is only data, and `keelhold.redis.sharded.coordinator.executor` carries it out. A step with a field `shard` acts
on that shard's primary.
"""

from dataclasses import dataclass

from keelhold.api.roles import SlotRecord
from keelhold.reasons import Reason
from keelhold.resp.slots import NO_SLOTS, SlotMarker, Slots


@dataclass(frozen=True)
class Meet:
    """Introduces a member to the node at an IP address, which the operator has just logged in to."""

    member: str
    address: str


@dataclass(frozen=True)
class Forget:
    """Removes a node from a member's view. For a minute, gossip then removes it from the other views too."""

    member: str
    node_id: str


@dataclass(frozen=True)
class SaveSlots:
    """Writes the slots in a shard's role record. It fails if that record has changed since it was observed.

    Every chain that acts on a primary begins with this step, even if it changes nothing. That stops a former leader,
    and it stops this leader if the shard has had an election meanwhile.
    """

    shard: str
    slots: SlotRecord | None


@dataclass(frozen=True)
class Claim:
    """Makes a primary claim exactly these slots with the highest config epoch, and tell the other nodes."""

    shard: str
    slots: Slots


@dataclass(frozen=True)
class Mark:
    """Writes the slot marker on a primary."""

    shard: str
    marker: SlotMarker


@dataclass(frozen=True)
class ConfirmWrites:
    """Waits until a write quorum has what the chain has written, on disk if the shard is persistent."""

    shard: str
    replicas: int


@dataclass(frozen=True)
class Purge:
    """Ends every import on a primary, and deletes its keys in all slots but those in `kept`."""

    shard: str
    kept: Slots
    open_slots: Slots = NO_SLOTS
    """The slots that any member of the shard still has in the state IMPORTING."""


@dataclass(frozen=True)
class Move:
    """Hands slots over to another shard, a few at a time, for as long as nothing disturbs the cluster.

    The source keeps its copy of the keys. The step may end after any number of slots, and is never resumed: the
    target's marker says how far it got.
    """

    source: str
    target: str
    slots: Slots
    marker: SlotMarker
    """The target's marker before the first slot arrives."""
    target_epoch: int
    """The config epoch of the target's primary, which must stay above the source's."""
    replicas: int
    """The number of the target's replicas that must keep up."""
    may_skip_heavy: bool
    """True if a slot with many keys may stay where it is, because another can move in its place."""


Step = Meet | Forget | SaveSlots | Claim | Mark | ConfirmWrites | Purge | Move

Chain = tuple[Step, ...]
"""Steps that run in order. If a step fails, the rest of its chain is skipped. Chains may run concurrently."""


def describe(step: Step) -> str:
    """Returns the class name of the step, followed by the member or the shard that it acts on."""
    if isinstance(step, Move):
        return f"Move from {step.source} to {step.target}"
    return f"{type(step).__name__} {step.member if isinstance(step, Meet | Forget) else step.shard}"


@dataclass(frozen=True)
class Report:
    """Describes the state of a cluster's slots, for the status of its RedisCluster."""

    reason: Reason
    message: str
    needs_attention: bool = False
    slots_left: int = 0
    """The number of slots that have yet to move."""
    source: str | None = None
    target: str | None = None

    @property
    def is_settled(self) -> bool:
        return self.reason == Reason.HEALTHY


@dataclass(frozen=True)
class Plan:
    report: Report
    chains: tuple[Chain, ...] = ()
