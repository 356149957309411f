"""Executes the chains of one plan of the cluster's planner, including the handover of slots from shard to shard.

The executor does no I/O itself. It acts through `RecordActions` and `NodeActions`, which `actions.py` implements for a
real cluster and the simulator implements for its model.
"""

from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from keelhold.api.roles import RoleRecord
from keelhold.redis.sharded.planner import steps
from keelhold.redis.sharded.planner.observation import ClusterObservation
from keelhold.resp.errors import Lost, Rejected
from keelhold.resp.slots import NO_SLOTS, SlotMarker, Slots
from keelhold.runtime.errors import ApiError
from keelhold.telemetry.traces import child_span

Command = steps.Meet | steps.Forget | steps.Claim | steps.Mark | steps.ConfirmWrites | steps.Purge


class Batch(NamedTuple):
    """The slots that the target is ready to receive next."""

    slots: Slots
    skipped: Slots = NO_SLOTS
    """The slots that stay with the source, because they have many keys."""


class Copy(NamedTuple):
    """Says which slots of a batch the target now has in full."""

    slots: Slots
    change_count: str
    """A value that changes with every write that the source takes."""
    oversized: Slots = NO_SLOTS
    """A slot that took too long, or has a key that the target refused. The target has only some of its keys."""


class RecordActions(Protocol):
    async def write_record(self, shard: str, record: RoleRecord, expected: RoleRecord) -> None:
        """Stores a shard's role record if the stored one still equals `expected`. Raises `ApiError` if not."""


class Handover(Protocol):
    """Sends the commands of one `Move` to the two primaries. Each coroutine raises as `NodeActions.run` does."""

    async def next_batch(self, left: Slots) -> Batch | None:
        """Waits until the next batch is due and the target can take it. Returns None if the move should end."""

    def exclusively(self) -> AbstractAsyncContextManager[None]:
        """Keeps this leader's failover loops of both shards from acting during the block."""

    async def copy(self, slots: Slots) -> Copy:
        """Copies the keys of the first few slots in one command, and then briefly pauses the source's writes."""

    async def release(self, copy: Copy) -> None:
        """Makes the source stop serving the slots, and keep their keys.

        Raises `Rejected` if it has taken a write since the copy, or if its config epoch has reached the target's.
        """

    async def accept(self, slots: Slots, marker: SlotMarker) -> bool:
        """Makes the target store the marker, and only then serve the slots. False means that it did neither."""

    async def take_back(self, slots: Slots) -> None:
        """Makes the source serve the slots again, after the target has refused them."""

    async def resume(self) -> None:
        """Ends the source's pause, once it knows where to redirect its clients."""


class NodeActions(Protocol):
    """Sends commands to the members, over the connections on which the pass observed them."""

    async def run(self, step: Command) -> None:
        """Raises `Rejected` if the server refuses the step, and `Lost` or `TimeoutError` if the result is unknown."""

    async def begin_handover(self, step: steps.Move) -> Handover:
        """Lets the source log in to the target, and gives the target the source's functions."""


@dataclass
class Execution:
    """Says which steps of a plan succeeded and what a move has found, and gives a message for each failure."""

    done: list[steps.Step] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    moved: Slots = NO_SLOTS
    heavy: Slots = NO_SLOTS
    oversized: Slots = NO_SLOTS


class Executor:
    """Runs the chains that were planned from one observation. Each pass of the coordinator creates a new one."""

    def __init__(self, records: RecordActions, nodes: NodeActions, seen: ClusterObservation) -> None:
        self.result = Execution()
        self._records, self._nodes = records, nodes
        self._stored = {name: shard.record for name, shard in seen.shards.items()}

    async def run(self, chain: steps.Chain) -> None:
        """Runs the chain up to its first failed step. The failure is added to `result`, and is not raised."""
        for step in chain:
            try:
                with child_span(type(step).__name__, {}):
                    await self._execute(step)
            except (ApiError, Lost, Rejected, TimeoutError) as error:
                self.result.faults.append(f"{steps.describe(step)} failed: {str(error) or 'no answer in time'}")
                return
            self.result.done.append(step)

    async def _execute(self, step: steps.Step) -> None:
        if isinstance(step, steps.SaveSlots):
            stored = self._stored[step.shard]
            record = stored.model_copy(update={"revision": stored.revision + 1, "slots": step.slots})
            await self._records.write_record(step.shard, record, stored)
            self._stored[step.shard] = record
        elif isinstance(step, steps.Move):
            await self._move(step)
        else:
            await self._nodes.run(step)

    async def _move(self, step: steps.Move) -> None:
        """Hands the slots over batch by batch. Any failure ends the move, because it can leave keys on the target."""
        handover, left, result = await self._nodes.begin_handover(step), step.slots, self.result
        while left and not result.oversized and (batch := await handover.next_batch(left)):
            result.heavy |= batch.skipped
            if batch.slots:
                async with handover.exclusively():
                    await self._hand_over(handover, step, batch.slots)
            left -= result.moved | batch.skipped

    async def _hand_over(self, handover: Handover, step: steps.Move, slots: Slots) -> None:
        """Moves the first few of the slots. At no moment do both shards serve one of them.

        The pause only hides the handover from the clients. It can expire, so safety does not depend on it.
        """
        try:
            copy = await handover.copy(slots)
            self.result.oversized |= copy.oversized
            if not copy.slots:
                return
            await handover.release(copy)
            arrived = step.marker.slots | self.result.moved | copy.slots
            if not await handover.accept(copy.slots, step.marker._replace(slots=arrived)):
                await handover.take_back(copy.slots)
                raise Rejected(f"the shard {step.target} refuses writes")
            self.result.moved |= copy.slots
        finally:
            with suppress(Lost, Rejected, TimeoutError):
                await handover.resume()
