"""Remembers what earlier moves of one RedisCluster could not do, because the planner has no memory of its own."""

from dataclasses import replace

from keelhold.reasons import Reason
from keelhold.redis.sharded.coordinator.executor import Execution
from keelhold.redis.sharded.planner import steps
from keelhold.resp.slots import NO_SLOTS

# A copy can be slow only because the node was busy. But each new try of a large slot may block its shard again.
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 30.0, 600.0
_FAILED_MOVES_BEFORE_REPORT = 3
_REST_AFTER_FAILURE_SECONDS = 10.0


class Setbacks:
    """Holds the slots that moves have left out, and counts the moves in a row that have failed."""

    def __init__(self) -> None:
        self.heavy_slots = self.oversized_slots = NO_SLOTS
        self._large_slots_expire, self._retry_seconds = 0.0, _FIRST_RETRY_SECONDS
        self._settings: object = None
        self._failed_moves, self._last_fault, self._failed_at = 0, "", 0.0

    def expire(self, settings: object, now: float) -> None:
        """Lets the large slots be tried again after a while, or as soon as `settings` differs from the last call's."""
        if settings != self._settings:
            self._settings, self._large_slots_expire, self._retry_seconds = settings, 0.0, _FIRST_RETRY_SECONDS
        if now > self._large_slots_expire:
            self.heavy_slots = self.oversized_slots = NO_SLOTS

    def note(self, plan: steps.Plan, result: Execution, now: float) -> None:
        if result.heavy or result.oversized:
            self.heavy_slots |= result.heavy
            self.oversized_slots |= result.oversized
            self._large_slots_expire = now + self._retry_seconds
            self._retry_seconds = min(2 * self._retry_seconds, _LAST_RETRY_SECONDS)
        if plan.report.is_settled or _has_move(tuple(result.done)):
            self._failed_moves = 0
        elif result.faults and any(map(_has_move, plan.chains)):
            self._failed_moves, self._last_fault, self._failed_at = self._failed_moves + 1, result.faults[0], now

    def apply(self, plan: steps.Plan, now: float) -> steps.Plan:
        """Returns the plan unchanged, unless moves keep failing. It then reports the cause, and spaces the moves out.

        The coordinator's own count of failed passes misses this, because the passes between two moves succeed.
        """
        report = plan.report
        if self._failed_moves < _FAILED_MOVES_BEFORE_REPORT or report.reason != Reason.RESHARDING:
            return plan
        is_resting = now < self._failed_at + _REST_AFTER_FAILURE_SECONDS
        chains = tuple(chain for chain in plan.chains if not (is_resting and _has_move(chain)))
        return steps.Plan(failing(report, self._last_fault) if report.slots_left else report, chains)


def failing(report: steps.Report, fault: str) -> steps.Report:
    """Returns the report for a cluster in which a step keeps failing."""
    return replace(report, reason=Reason.STEP_FAILING, message=f"{report.message} {fault}", needs_attention=True)


def _has_move(chain: steps.Chain) -> bool:
    return any(isinstance(step, steps.Move) for step in chain)
