"""Tests which steps wait for the cancellation of a deletion that a former leader may have sent."""

from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import AsyncMock
from weakref import WeakSet

from keelhold.redis import planner
from keelhold.redis.failover.executor import Executor
from keelhold.redis.planner.observation import Request
from keelhold.runtime.errors import Forbidden
from tests.unit.situations import detached, down, healthy, outline, winner, with_member, with_record, with_server


def pending(seen, member="g-1"):
    return with_record(seen, pending_deletions=(member,))


def test_a_failover_goes_ahead_and_avoids_that_member():
    crashed = down(healthy(), "g-0")
    assert outline(pending(crashed)) == outline(crashed)
    assert (winner(detached(crashed)), winner(pending(detached(crashed)))) == ("g-1", "g-2")


def test_the_only_member_with_the_newest_data_is_promoted_after_the_cancellation():
    ahead = with_server(detached(down(healthy(), "g-0")), "g-1", offset=10**9)
    assert outline(pending(ahead)) == ["CancelDeletion g-1"]


def test_planned_changes_wait_but_a_correction_does_not():
    for change in (replace(healthy(), switchover=Request("g-1")), with_member(healthy(), "g-2", outdated=True)):
        assert outline(change)
        assert outline(pending(change)) == ["CancelDeletion g-1"]
    assert outline(pending(replace(healthy(), routed_to="g-2"))) == ["Route g-0", "CancelDeletion g-1"]


async def test_a_cancellation_that_cannot_be_recorded_is_a_fault_so_that_the_loop_backs_off():
    seen, api = pending(healthy()), AsyncMock()
    api.write_record.side_effect = Forbidden("the status may not be written")
    executor = Executor(api, SimpleNamespace(connections=()), seen, seen.record, WeakSet(), lambda: True)
    execution = await executor.run(planner.plan(seen))
    api.cancel_deletion.assert_awaited_once()
    (fault,) = execution.faults
    assert "the status may not be written" in fault
