"""When the reconciler stands back for a change of primary."""

import pytest

from keelhold.api.roles import Position, RoleRecord
from keelhold.redis.planner import steps
from keelhold.redis.right_of_way import PUBLISH_DELAY, RightOfWay


def saving(**fields):
    return steps.Plan(steps.Report("Any", ""), ((steps.Save(RoleRecord(history="h", size=3, **fields)),),))


ELECTING, ELECTED = saving(electing=True, confirmed=Position()), saving(confirmed=Position())
IDLE = steps.Plan(steps.Report("Any", ""))


def test_it_lasts_from_an_election_until_just_after_the_last_step():
    way = RightOfWay()
    assert [way.follow(plan, now) for now, plan in enumerate((IDLE, ELECTING, ELECTED))] == [False, True, False]
    assert way.ends > 3
    assert [way.follow(IDLE, now) for now in (2.5, 2.6, 9)] == [True, False, False]
    assert way.ends == pytest.approx(2.5 + PUBLISH_DELAY)


@pytest.mark.parametrize("plan", [ELECTED, saving(electing=True)])
def test_other_saves_and_a_new_groups_election_get_none(plan):
    assert not RightOfWay().follow(plan, 0)


def test_elections_that_never_end_leave_the_reconciler_a_quarter_of_the_time():
    way, free = RightOfWay(), 0
    for tenth in range(1000):
        way.follow(ELECTING, tenth / 10)
        free += tenth / 10 >= way.ends
    assert 240 <= free <= 300
