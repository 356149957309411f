"""Executes one plan of the planner, with the guards that stop a former leader of the operator from doing harm.

The executor does no I/O itself. It acts through `ApiActions` and `ServerActions`, which `actions.py` implements for a
real cluster and the simulator implements for its model. So the simulator tests the guards that are shipped.
"""

import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Protocol
from weakref import WeakSet

from keelhold.api.roles import RoleRecord
from keelhold.redis.planner import steps
from keelhold.redis.planner.observation import Observation
from keelhold.resp.errors import Lost, Rejected
from keelhold.runtime.errors import ApiError, Conflict, Overloaded, TooManyRequests, Unreachable
from keelhold.telemetry.traces import child_span

logger = logging.getLogger(__name__)


class ApiActions(Protocol):
    """Changes one group's Kubernetes objects. Each coroutine raises `ApiError` if it fails.

    `route` and the deletions fail if their object has changed since the pass observed it. A new leader relies on that:
    it changes the object, and no request of a former leader can succeed afterwards.
    """

    async def write_record(self, record: RoleRecord, expected: RoleRecord | None) -> None:
        """Stores the role record if the stored one still equals `expected`, and raises `Conflict` if it does not."""

    async def fetch_address(self, member: str) -> str | None:
        """Returns the IP address of the member's pod from the API server, and not from the cache.

        Returns None if the group has no such pod, or the pod has no address.
        """

    async def route(self, member: str, epoch: int) -> list[str]:
        """Points the primary's Service and its aliases at the member. Returns an error for each alias that failed."""

    async def delete_pod(self, member: str, *, force: bool) -> None:
        """Deletes the pod that was observed, and never a newer one of the same name."""

    async def evict_pod(self, member: str) -> None:
        """Deletes the pod that was observed, as `delete_pod` does, unless the disruption budget forbids it.

        If a second budget selects the pod, the API server cannot evict it, so it is deleted without a check.
        """

    async def delete_pvc(self, member: str) -> None:
        """Deletes the member's PVC. Kubernetes removes it once the pod is gone."""

    async def mark_files_damaged(self, member: str) -> None:
        """Marks the member's PVC, so that its next pod moves the files aside and starts empty."""

    async def cancel_deletion(self, member: str, revision: int) -> None:
        """Changes the member's pod and PVC, if they exist, by writing the role record's `revision` on them."""

    def emit(self, event: steps.Announce) -> None:
        """Records a Kubernetes Event on the Redis, without waiting for it."""


class ServerActions(Protocol):
    """Sends commands to one group's servers."""

    @property
    def connections(self) -> Collection[object]:
        """The connections on which the members were observed."""

    async def run(self, step: steps.Command | steps.ImportStep, record: RoleRecord) -> None:
        """Sends the step's commands over `connections`, because a new connection could reach a restarted server.

        Raises `Rejected` if the server refuses the step. Raises `Lost` or `TimeoutError` if the result is unknown.
        """


@dataclass
class Execution:
    """Says which steps and chains of a plan succeeded, and gives a message in `faults` for each failure."""

    done: list[steps.Step] = field(default_factory=list)
    completed_chains: list[steps.Chain] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    @property
    def has_saved(self) -> bool:
        return any(isinstance(step, steps.Save) for step in self.done)


class Executor:
    """Runs the plan that was made from one observation. Each pass of the failover loop creates a new one."""

    def __init__(
        self,
        api: ApiActions,
        servers: ServerActions,
        seen: Observation,
        stored_record: RoleRecord | None,
        verified: WeakSet[object],
        is_leading: Callable[[], bool],
    ) -> None:
        """Creates an executor for the observation `seen`.

        `stored_record` is the record in status when the observation began. A new group has none.

        `verified` holds the connections that were already open when this leader last wrote the record. It is kept
        from pass to pass, and the executor updates it.
        """
        self._api, self._servers, self._seen = api, servers, seen
        self._record, self._stored_record = seen.record, stored_record
        self._verified = verified
        self._is_leading = is_leading
        self._result = Execution()
        self._has_written_record = False
        self._unsettled = set(seen.record.pending_deletions)
        """The members for which a deletion may still reach the API server."""

    async def run(self, plan: steps.Plan) -> Execution:
        """Runs each chain up to its first failed step, and returns what succeeded and what failed.

        A step's failure is not raised, and does not stop the other chains.
        """
        for chain in plan.chains:
            for step in chain:
                member = getattr(step, "member", "")
                try:
                    with child_span(type(step).__name__, {"keelhold.member": member} if member else {}):
                        await self._execute(step)
                except (ApiError, Lost, Rejected, TimeoutError) as error:
                    self._result.faults.append(f"{steps.describe(step)} failed: {str(error) or 'no answer in time'}")
                    break
                self._result.done.append(step)
            else:
                self._result.completed_chains.append(chain)
        if set(self._record.pending_deletions) - self._unsettled:
            try:
                await self._save(self._record)
            except ApiError as error:  # The next pass then cancels the deletions again, which does no harm.
                self._result.faults.append(f"{steps.describe(steps.Save(self._record))} failed: {error}")
        return self._result

    async def _execute(self, step: steps.Step) -> None:
        logger.debug("Step: %s", step)
        if isinstance(step, steps.Announce):
            self._api.emit(step)
        elif not self._is_leading():
            raise Conflict("this replica of the operator is no longer the leader")
        elif isinstance(step, steps.Save):
            await self._save(step.record)
        elif isinstance(step, steps.Recheck):
            if await self._api.fetch_address(step.member) not in (None, step.address):
                raise Conflict("its pod is newer than the one that was observed")
        elif isinstance(step, steps.CancelDeletion):
            await self._api.cancel_deletion(step.member, self._record.revision)
            self._unsettled.discard(step.member)
        elif isinstance(step, steps.Deletion):
            await self._delete(step)
        else:
            self._check_users(step)
            await self._verify_connections()
            await self._act(step)

    def _check_users(self, step: steps.Action) -> None:
        """Raises `Rejected` if the step would give a role to a member that lacks the current ACL users.

        Such a member could let a deleted user in.
        """
        if (
            isinstance(step, steps.Promote | steps.Attach | steps.Follow)
            and not self._seen.members[step.member].has_users
        ):
            raise Rejected("the member's server does not have the current ACL users yet")

    async def _verify_connections(self) -> None:
        """Writes the role record again if any connection was opened after this leader last wrote the record.

        Another leader may have acted while that connection was down. If so, the write raises `Conflict`. A connection
        that has stayed open needs no such check, because another leader would have closed it when it logged in.
        """
        if not all(connection in self._verified for connection in self._servers.connections):
            await self._save(self._record)

    async def _act(self, step: steps.Command | steps.ImportStep | steps.Route) -> None:
        if isinstance(step, steps.Route):
            await self._verify_record()
            self._result.faults += await self._api.route(step.member, self._record.epoch)
        else:
            await self._servers.run(step, self._record)

    async def _verify_record(self) -> None:
        """Writes the role record unless this pass has done so, which proves that it is not older than the Service.

        A former leader's cache can have the new leader's Service together with its own, outdated record.
        """
        if not self._has_written_record:
            await self._save(self._record)

    async def _delete(self, step: steps.Deletion) -> None:
        """Records the deletion as pending, so that a new leader knows that it must cancel it, and then sends it."""
        was_unsettled = step.member in self._unsettled
        self._unsettled.add(step.member)
        is_settled = True
        try:
            await self._save(self._record)
            await self._send_deletion(step)
        except (Unreachable, Overloaded) as error:
            # Any other such request may still be carried out.
            is_settled = isinstance(error, TooManyRequests) or "failed calling webhook" in str(error)
            raise
        finally:
            if is_settled and not was_unsettled:
                self._unsettled.remove(step.member)

    async def _send_deletion(self, step: steps.Deletion) -> None:
        if isinstance(step, steps.Replace) and step.evict:
            await self._api.evict_pod(step.member)
        elif isinstance(step, steps.Replace):
            await self._api.delete_pod(step.member, force=step.force)
        elif isinstance(step, steps.Discard):
            await self._api.delete_pvc(step.member)
        else:
            await self._api.mark_files_damaged(step.member)

    async def _save(self, record: RoleRecord) -> None:
        pending = tuple(sorted(self._unsettled))
        record = record.model_copy(update={"revision": self._record.revision + 1, "pending_deletions": pending})
        self._has_written_record = False
        self._verified.clear()  # A write that fails may still have been stored, so no action may follow it unchecked.
        await self._api.write_record(record, self._stored_record)
        self._record = self._stored_record = record
        self._verified.update(self._servers.connections)
        self._has_written_record = True
