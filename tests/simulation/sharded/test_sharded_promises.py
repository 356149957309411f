"""Checks that a cluster keeps its promises over a hundred seeds, and breaks them when one of its rules is removed."""

import re
from collections import Counter
from contextlib import suppress
from functools import cache

import pytest

from tests.simulation.ledger import Broken
from tests.simulation.sharded import events, removals, world
from tests.simulation.sharded.scenario import Layout, Scenario

_SEEDS = 100
_BATCH = 25
_MOST_SEEDS_TO_SEARCH = 1000
_RARE_HAPPENINGS = {
    "handover",
    "Promote during a move",
    "change of shards during a move",
    "write after a copy",
    "removal of a shard",
    "restart of a former primary",
    "Demote",
    "Replace",
    "loss of status",
    "two leaders",
    "late command",
    "lost reply",
    "UPDATE",
    "equal config epochs",
    "a primary loses all its slots",
    "a replica follows gossip",
}
_LOST_WRITE = "promise [1-4]"
_CUT_OFF = [("accept", "is cut off")]
_HIDDEN = [("copy", "is hidden from split replicas")]
_LOST_SUCCESSOR = (
    ("accept", "is cut off"),
    ("finish", "is hidden from split replicas"),
    ("broadcast", "is isolated after gossip"),
)


@cache
def run_seed(seed):
    return world.run(Scenario.of(seed))


@pytest.mark.parametrize("first", range(0, _SEEDS, _BATCH))
def test_the_promises_hold_and_the_cluster_recovers(first):
    endings = [run_seed(seed)[0] for seed in range(first, first + _BATCH)]
    assert endings.count("Healthy") > _BATCH / 2


def test_the_seeds_reach_the_rare_paths():
    happened = Counter()
    for seed in range(_SEEDS):
        with suppress(Broken):  # The test above reports a seed that fails.
            happened += run_seed(seed)[1]
    assert not _RARE_HAPPENINGS - happened.keys()


@pytest.mark.parametrize("seed", [1414, 2995, 4118, 4298, 10133, 11466])
def test_a_seed_that_has_found_a_fault_passes(seed):
    assert run_seed(seed)[0] == "Healthy"


def test_a_former_primary_that_is_met_again_during_a_move_breaks_a_promise(monkeypatch):
    scenario = Scenario.of(2995)
    world.formed(scenario.layout)
    removals.without_keeping_former_primaries_out(monkeypatch)
    with pytest.raises(Broken, match=_LOST_WRITE):
        world.run(scenario)


def test_a_seed_runs_the_same_way_each_time():
    assert world.run(Scenario.of(7)) == world.run(Scenario.of(7))


@pytest.mark.parametrize(
    ("remove_rule", "known_seed", "shards", "kinds", "aims", "failure"),
    [
        (removals.without_the_change_count, 1, 1, (), (), _LOST_WRITE),
        (removals.without_releasing_before_accepting, 0, 1, (), (), _LOST_WRITE),
        (removals.without_confirming_before_recording, 8, 1, (), [("record", "blacks out")], _LOST_WRITE),
        (removals.without_keeping_the_copy, 1, 1, (), [("accept", "loses power")], _LOST_WRITE),
        (removals.without_waiting_before_taking_back, 0, 1, (), [("accept", "freezes")], _LOST_WRITE),
        (removals.without_claiming_nothing_at_a_promotion, 112, 1, (events.lose_node,), _HIDDEN, _LOST_WRITE),
        (removals.without_a_confirmed_stamp_before_a_claim, 261, 1, (), _LOST_SUCCESSOR, _LOST_WRITE),
        (removals.without_the_order_of_epochs, 145, 2, (events.slow_down_replicas,), (), _LOST_WRITE),
        (removals.without_steady_shards, 23, 2, (), [("claim", "is isolated")], _LOST_WRITE),
        (removals.without_saving_before_acting, 743, 1, (events.stall_leader, events.age_cache), (), _LOST_WRITE),
        (removals.without_silencing_former_primaries, 10, 1, (), [("accept", "is isolated")], _LOST_WRITE),
        (removals.without_forgetting_at_a_promotion, 100, 2, (events.slow_down_replicas,), _CUT_OFF, _LOST_WRITE),
        (removals.without_a_login_for_each_primary, 0, 2, (), (), "the cluster does not recover"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_promise_breaks(monkeypatch, remove_rule, known_seed, shards, kinds, aims, failure):
    def first_break():
        # A change to the code changes what a seed does. The search then goes on, and prints the seed to list above.
        for seed in range(known_seed, known_seed + _MOST_SEEDS_TO_SEARCH):
            try:
                world.run(Scenario.aimed(seed, shards, kinds, aims))
            except Broken as broken:
                if re.match(f"seed {seed}: {failure}", str(broken)):
                    print(broken)
                    return seed
        pytest.fail("no seed shows that the rule is needed")

    for is_valkey in (False, True):
        world.formed(Layout(shards, is_valkey=is_valkey))  # Other tests share these, so they need every rule.
    remove_rule(monkeypatch)
    seed = first_break()
    monkeypatch.undo()
    assert world.run(Scenario.aimed(seed, shards, kinds, aims))[0] == "Healthy"
