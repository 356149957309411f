"""Remembers what earlier moves of one RedisCluster could not do, because the planner has no memory of its own."""

from dataclasses import replace

from keelhold.reasons import Reason
from keelhold.redis.sharded.coordinator.executor import Execution
from keelhold.redis.sharded.planner import steps
from keelhold.resp.slots import NO_SLOTS

_RETRY_LARGE_SLOTS_SECONDS = 600.0
_FAILED_MOVES_BEFORE_REPORT = 3


class Setbacks:
    """Holds the slots that moves have left out, and counts the moves in a row that failed before any slot had moved."""

    def __init__(self) -> None:
        self.heavy_slots = self.oversized_slots = NO_SLOTS
        self._large_slots_expire = 0.0
        self._settings: object = None
        self._failed_moves, self._last_fault = 0, ""

    def expire(self, settings: object, now: float) -> None:
        """Lets the large slots be tried again after a while, or as soon as `settings` differs from the last call's."""
        if now > self._large_slots_expire or settings != self._settings:
            self.heavy_slots = self.oversized_slots = NO_SLOTS
        self._settings = settings

    def note(self, plan: steps.Plan, result: Execution, now: float) -> None:
        if result.heavy or result.oversized:
            self.heavy_slots |= result.heavy
            self.oversized_slots |= result.oversized
            self._large_slots_expire = now + _RETRY_LARGE_SLOTS_SECONDS
        if result.moved or plan.report.is_settled:
            self._failed_moves = 0
        elif result.faults and any(isinstance(step, steps.Move) for chain in plan.chains for step in chain):
            self._failed_moves, self._last_fault = self._failed_moves + 1, result.faults[0]

    def explain(self, report: steps.Report) -> steps.Report:
        """Returns the report with the cause, if moves keep failing. The passes between two such moves succeed."""
        is_stuck = self._failed_moves >= _FAILED_MOVES_BEFORE_REPORT and report.reason == Reason.RESHARDING
        return failing(report, self._last_fault) if is_stuck and report.slots_left else report


def failing(report: steps.Report, fault: str) -> steps.Report:
    """Returns the report for a cluster in which a step keeps failing."""
    return replace(report, reason=Reason.STEP_FAILING, message=f"{report.message} {fault}", needs_attention=True)
