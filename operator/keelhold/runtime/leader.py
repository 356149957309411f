"""Elects one operator replica as the leader, by means of a Lease.

Clocks on different machines are never compared. A standby takes over once the leader has released the Lease, or once it
has seen no change to the Lease for the Lease's whole duration, by its own monotonic clock. The leader stops acting well
before that, counting from when it sent its last successful renewal. The client library's elector is not used because
it has no such deadline, and continues to lead while its connection hangs.

A standby that has urgent work takes over *early*, after a single missed renewal. The former leader may then still
believe that it leads. So until its Lease would have expired, the new leader may do only work that has a fence of its
own, as a failover does. `Leadership` tells the two states apart.
"""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from keelhold.api.base import Json
from keelhold.runtime.client import Client
from keelhold.runtime.errors import ApiError, Conflict, NotFound
from keelhold.runtime.kinds import LEASE
from keelhold.runtime.objects import Key, dig, timestamp

logger = logging.getLogger(__name__)

EARLY_TAKEOVER_ANNOTATION = "keelhold.io/early-takeover"
"""The annotation on the Lease that repeats the holder's identity if that holder allows an early takeover.

An older version of the operator lacks the fences for that, and leaves another replica's annotation in place.
"""

# Each share is a fraction of the Lease's duration.
_ACTING_SHARE = 0.7  # The leader may act for this long after it sent a successful renewal.
_RENEW_SHARE = 0.1  # The leader waits this long between renewals.
_RENEW_TIMEOUT_SHARE = 0.3  # One renewal may take this long.
_POLL_SHARE = 0.025  # A standby waits this long between attempts to acquire the Lease.
_OVERDUE_SHARE = 0.2  # A renewal is overdue this long after the previous one.
# These times are in seconds.
_SHORTEST_OVERDUE = 2.0
_SHORTEST_POLL, _LONGEST_POLL = 0.25, 1.0
_SLOW_READ = 0.5
_RELEASE_TIMEOUT = 2.0

Work = Callable[[], Coroutine[Any, Any, None]]


class Leadership:
    """Says what this replica may do. This base class is for an operator without leader election, which always leads."""

    def is_leading(self) -> bool:
        """True if this replica may still act as the leader.

        Call it just before any action that a former leader must not take. Cancellation alone is not enough, because it
        arrives late if the process was stalled.
        """
        return True

    def is_sole_leader(self) -> bool:
        """True if this replica leads, and no other replica can still believe that it does."""
        return self.is_leading()

    def is_renewal_overdue(self) -> bool:
        """True if this replica has missed a renewal, so that a standby may have taken over early."""
        return False

    async def wait_until_sole_leader(self) -> None:
        """Returns once the former leader's Lease would have expired. Call it only while this replica leads."""


class ExternalLeadership(Leadership):
    """Leads whenever `is_leading` says so. It is for a program that elects its leader by other means."""

    def __init__(self, is_leading: Callable[[], bool]) -> None:
        self._is_leading = is_leading

    def is_leading(self) -> bool:
        return self._is_leading()


class Elector(Leadership):
    """Competes for the Lease `key` under the unique name `identity`. `seconds` is the duration of the Lease."""

    def __init__(self, client: Client, key: Key, identity: str, seconds: int) -> None:
        self._client = client
        self._key = key
        self._identity = identity
        self._seconds = seconds
        self._poll_seconds = min(max(seconds * _POLL_SHARE, _SHORTEST_POLL), _LONGEST_POLL)
        self._is_needed: Callable[[], bool] = lambda: False
        self._lease: Json | None = None
        self._last_error = ""
        # These are all monotonic times.
        self._changed_at = self._read_at = self._renewed_at = self._deadline = self._sole_from = -math.inf
        self._promptly_read_since = -math.inf

    def is_leading(self) -> bool:
        return time.monotonic() < self._deadline

    def is_sole_leader(self) -> bool:
        return self._sole_from <= time.monotonic() < self._deadline

    def is_renewal_overdue(self) -> bool:
        return time.monotonic() - self._renewed_at >= _overdue_after(self._seconds)

    async def wait_until_sole_leader(self) -> None:
        while (seconds := self._sole_from - time.monotonic()) > 0:
            await asyncio.sleep(seconds)

    async def run(
        self, lead: Work, stand_by: Work | None = None, is_needed: Callable[[], bool] = lambda: False
    ) -> None:
        """Runs `lead` whenever this replica holds the Lease, and cancels `lead` when the Lease may have been lost.

        The rest of the time it runs `stand_by`, and takes over early only while `is_needed` returns True. This method
        runs until it is cancelled, and then releases the Lease.
        """
        self._is_needed = is_needed
        try:
            while True:
                await _run_during(self._wait_for_lease(), stand_by)
                logger.info("Leading: this replica acquired the Lease as %s", self._identity)
                if (seconds := self._sole_from - time.monotonic()) > 0:
                    logger.warning(
                        "This replica took the Lease early, because a failover is due and the leader has missed a "
                        "renewal. Reconciles begin in %.0f s, when that leader's Lease would have expired",
                        seconds,
                    )
                await _run_during(self._renew_while_leading(), lead)
                if (holder := dig(self._lease, "spec", "holderIdentity")) and holder != self._identity:
                    logger.warning("No longer leading: the replica %s has taken the Lease %s", holder, self._key)
                else:
                    logger.warning("No longer leading: the Lease %s could not be renewed", self._key)
        finally:
            await self._release()

    async def _wait_for_lease(self) -> None:
        while not await self._try(self._acquire, self._seconds * _ACTING_SHARE):
            await asyncio.sleep(self._poll_seconds)

    async def _renew_while_leading(self) -> None:
        """Renews the Lease at intervals, and returns once this replica is no longer the leader."""
        pause = self._seconds * _RENEW_SHARE
        while self.is_leading():
            await asyncio.sleep(min(pause, self._deadline - time.monotonic()))
            timeout = min(self._deadline - time.monotonic(), self._seconds * _RENEW_TIMEOUT_SHARE)
            renewed = await self._try(self._renew, timeout)
            pause = self._seconds * _RENEW_SHARE if renewed else self._poll_seconds

    async def _try(self, attempt: Callable[[], Coroutine[Any, Any, bool]], timeout: float) -> bool:
        """Makes one attempt to acquire or renew the Lease, within `timeout` seconds. Returns True if it succeeds.

        Success extends the time for which `is_leading` is True. Finding that another replica holds the Lease ends that
        time at once. An API error or a timeout is not raised, and leaves that time unchanged.
        """
        started = time.monotonic()
        try:
            async with asyncio.timeout(timeout):
                held = await attempt()
        except Conflict:
            return False
        except (ApiError, TimeoutError) as error:
            problem = str(error) or "the API server did not respond in time"
            if problem != self._last_error:
                logger.warning("Cannot use the Lease %s: %s", self._key, problem)
            self._last_error = problem
            return False
        self._last_error = ""
        self._deadline = started + self._seconds * _ACTING_SHARE if held else -math.inf
        self._renewed_at = time.monotonic() if held else -math.inf
        return held

    async def _renew(self) -> bool:
        try:
            return await self._write()
        except (Conflict, NotFound):
            return await self._acquire()

    async def _acquire(self) -> bool:
        """Takes the Lease and returns True, unless another replica holds it and must be left to lead."""
        lease = await self._client.get(LEASE, self._key)
        now = time.monotonic()
        if now - self._read_at > self._poll_seconds + _SLOW_READ:
            self._promptly_read_since = now
        self._read_at = now
        # If the Lease was deleted, its last known state still applies, because its holder may still be leading.
        if lease is not None and dig(lease, "spec") != dig(self._lease, "spec"):
            self._changed_at = now
        self._lease = lease or self._lease
        holder = dig(self._lease, "spec", "holderIdentity", default="")
        if holder != self._identity:
            duration = dig(self._lease, "spec", "leaseDurationSeconds", default=self._seconds)
            self._sole_from = self._changed_at + duration if holder else -math.inf
            if now < self._sole_from and not self._may_take_over_early(holder, duration, now):
                return False
        self._lease = lease
        return await self._write()

    def _may_take_over_early(self, holder: str, duration: int, now: float) -> bool:
        """True if there is urgent work, and the holder has missed a renewal while the API server responded promptly.

        A slow or unreachable API server delays a healthy leader's renewals too, so that time does not count. If only
        writes are slow, the leader's renewal is ahead of the takeover, which then fails with a conflict.
        """
        return (
            dig(self._lease, "metadata", "annotations", EARLY_TAKEOVER_ANNOTATION) == holder
            and now - max(self._changed_at, self._promptly_read_since) >= _overdue_after(duration)
            and self._is_needed()
        )

    async def _write(self) -> bool:
        now = timestamp(microseconds=True)
        spec = dig(self._lease, "spec", default={})
        if spec.get("holderIdentity") != self._identity:
            spec = {"acquireTime": now, "leaseTransitions": spec.get("leaseTransitions", -1) + 1}
        spec = spec | {
            "holderIdentity": self._identity,
            "leaseDurationSeconds": self._seconds,
            "renewTime": now,
        }
        metadata = dig(self._lease, "metadata", default=self._key._asdict())
        annotations = metadata.get("annotations", {}) | {EARLY_TAKEOVER_ANNOTATION: self._identity}
        lease = {"metadata": metadata | {"annotations": annotations}, "spec": spec}
        write = self._client.create if self._lease is None else self._client.replace
        self._lease = await write(LEASE, lease)
        return True

    async def _release(self) -> None:
        """Gives up the Lease so that a standby can take over at once. The leader's work must already have ended."""
        self._deadline = -math.inf
        # Soon after an early takeover, a release would let the next leader reconcile beside the one before this.
        if dig(self._lease, "spec", "holderIdentity") != self._identity or time.monotonic() < self._sole_from:
            return
        with suppress(ApiError, TimeoutError):
            async with asyncio.timeout(_RELEASE_TIMEOUT):
                # Read the Lease again, because a cancelled renewal may still have been applied.
                lease = await self._client.get(LEASE, self._key)
                if lease and lease["spec"].get("holderIdentity") == self._identity:
                    await self._client.replace(LEASE, lease | {"spec": lease["spec"] | {"holderIdentity": ""}})


def _overdue_after(duration: int) -> float:
    return max(duration * _OVERDUE_SHARE, _SHORTEST_OVERDUE)


async def _run_during(state: Coroutine[Any, Any, None], work: Work | None) -> None:
    """Runs `work` until `state` returns, and then cancels it and waits for it to end."""
    async with asyncio.TaskGroup() as tasks:
        task = tasks.create_task(work()) if work else None
        await state
        if task:
            task.cancel()
