"""Tests that a group which may need a failover does not wait behind the routine work of a busy operator."""

import asyncio
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace

import pytest

from keelhold.redis import planner
from keelhold.redis.failover.pacing import Pacer
from keelhold.redis.failover.snapshot import LastPass
from keelhold.redis.members import heartbeat
from keelhold.runtime.fairness import take_turn
from tests.unit.situations import down, healthy

BACKLOG = 1000


@pytest.fixture
async def backlog():
    """Returns tasks that each need one turn, in the namespace of the group under test."""
    tasks = [asyncio.create_task(take_turn("shop", is_pausable=False)) for _ in range(BACKLOG)]
    await asyncio.sleep(0)
    yield tasks
    await asyncio.gather(*tasks)


def served(tasks):
    return sum(task.done() for task in tasks)


async def test_a_routine_pass_waits_for_its_turn(backlog):
    await Pacer("shop").wait_for_turn()
    assert served(backlog) == BACKLOG


async def test_a_closed_connection_ends_the_wait_for_a_turn(backlog):
    waiting = asyncio.create_task((pacer := Pacer("shop")).wait_for_turn())
    await backlog[10]
    pacer.wake()
    pacer.wake()
    await waiting
    assert served(backlog) < 20


async def test_a_group_in_doubt_goes_first(backlog):
    await Pacer("shop").wait_for_turn(is_first=True)
    assert served(backlog) < 5


async def test_a_routine_pass_waits_for_a_failover_but_the_heartbeat_goes_on(monkeypatch):
    monkeypatch.setattr(heartbeat, "PASS_EVERY_SECONDS", 1)
    monkeypatch.setattr(heartbeat, "is_paused", lambda: True)
    polled, woken = asyncio.Event(), asyncio.Event()
    link = SimpleNamespace(polled_at=None, is_open=True, poll=lambda *_: polled.set())
    with heartbeat.Heartbeat(0, woken.set).watching([(link, healthy().servers["g-0"])]):
        await polled.wait()
        assert not woken.is_set()
        monkeypatch.setattr(heartbeat, "is_paused", lambda: False)
        await woken.wait()


@pytest.mark.parametrize(
    ("seen", "closed", "pauses"),
    [
        (healthy(), "g-0", True),
        (healthy(), "g-1", False),
        (healthy(), "", False),
        (down(healthy(), "g-0"), "g-0", False),
    ],
    ids=["the primary", "a replica", "no member", "a primary that was already down"],
)
def test_other_work_pauses_only_when_a_serving_primary_closes_its_connection(seen, closed, pauses):
    links = {(name, s.run_id): SimpleNamespace(is_open=name != closed) for name, s in healthy().servers.items()}
    assert LastPass(seen, planner.plan(seen).report, 0).has_lost_primary(links) is pauses


@pytest.mark.parametrize(("groups", "passes"), [(heartbeat.LARGE_FLEET, 4), (heartbeat.LARGE_FLEET + 1, 2)])
async def test_a_large_fleet_gets_half_as_many_routine_passes(groups, passes):
    woken = []
    with ExitStack() as stack:
        for number in range(1, groups):
            stack.enter_context(heartbeat.Heartbeat(number, lambda: None).watching([]))
        for second in range(4 * heartbeat.PASS_EVERY_SECONDS):
            with (beating := heartbeat.Heartbeat(0, partial(woken.append, second))).watching([]):
                beating._beat(second)
    assert len(woken) == passes
