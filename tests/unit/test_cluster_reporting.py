"""Tests what the metrics and the command line say about a RedisCluster in states that are slow to reach for real."""

import pytest

from keelhold.api.cluster import RedisCluster
from keelhold.api.redis import Redis
from keelhold.cli.logs import is_about
from keelhold.cli.reshard import progress_of
from keelhold.cli.session import Failure, Pending
from keelhold.redis.sharded.metrics import ClusterCollector
from keelhold.runtime.cache import Cache
from keelhold.runtime.objects import Key

MOVING = {"shards": 2, "totalSlots": 8192, "movedSlots": 1000, "source": "shop.0", "target": "shop.1"}


def body(name, spec, condition, **status):
    metadata = {"namespace": "prod", "name": name, "uid": name, "resourceVersion": "1", "generation": 2}
    return {"metadata": metadata, "spec": spec, "status": {"conditions": [condition], **status}}


def cluster(reason, slot_counts=(), *, observed=2, spec=None, **status):
    ready = {"type": "Ready", "status": str(reason == "Healthy"), "reason": reason, "message": f"It is {reason}."}
    shards = [{"name": f"shop.{index}", "slotCount": count} for index, count in enumerate(slot_counts)]
    return body("shop", {"shards": 2} | (spec or {}), ready | {"observedGeneration": observed}, shards=shards, **status)


def shard(name, *, is_available=True, **slots):
    return body(name, {}, {"type": "Available", "status": str(is_available)}, roles={"slots": slots})


def metrics_of(parent, *shards):
    cache = Cache()
    cache.observe(RedisCluster.kind, parent)
    for each in shards:
        cache.observe(Redis.kind, each)
    samples = (sample for family in ClusterCollector(cache).collect() for sample in family.samples)
    return {s.labels.get("redis", s.name.removeprefix("keelhold_rediscluster_")): s.value for s in samples}


def test_moving_slots_are_served_and_those_of_an_unavailable_shard_are_not():
    found = metrics_of(
        cluster("SlotTooLarge", resharding=MOVING, readyShards=2),
        shard("shop.0", owned="0-9989", leaving="9990-9999"),
        shard("shop.1", owned="10000-15999", arriving="9990-9999"),
        shard("shop.2", owned="16000-16383", is_available=False),
        shard("other.0", owned="0-16383"),
    )
    of_cluster = {"desired_shards": 2, "ready_shards": 2, "slots_to_move": 7192, "resharding_held": 1}
    assert found == of_cluster | {"unserved_slots": 384, "shop.0": 10000, "shop.1": 6010, "shop.2": 384}


def test_slots_without_a_shard_are_unserved_unless_the_cluster_is_hibernated():
    assert metrics_of(cluster("SlotsUnassigned"), shard("shop.0", owned="edited"))["unserved_slots"] == 16384
    assert "unserved_slots" not in metrics_of(cluster("Hibernated", spec={"hibernated": True}))


@pytest.mark.parametrize(
    ("state", "shown"),
    [
        (cluster("Healthy", [8192, 8192], observed=1), "The operator has not seen the latest spec yet."),
        (cluster("ReshardingHeld", [16384], observed=1), "The operator has not seen the latest spec yet."),
        (cluster("Starting", [16384, 0]), "It is Starting."),
        (cluster("Resharding", [8192, 8192, 0]), "It is Resharding."),
        (cluster("Resharding", resharding=MOVING), "1,000 of 8,192 slots have moved, and shop.0 is sending slots to"),
        (cluster("Degraded", resharding=MOVING), "to shop.1. It is Degraded."),
    ],
)
def test_reshard_waits_until_the_slots_are_spread_and_the_other_shards_are_gone(state, shown):
    result = progress_of(state, 2)
    assert (type(result), shown in result.state) == (Pending, True), result


def test_reshard_ends_with_any_problem_that_has_nothing_to_do_with_the_slots():
    assert progress_of(cluster("Degraded", [8192, 8192]), 2).endswith("every slot is in its place. It is Degraded.")


@pytest.mark.parametrize(
    ("state", "said"),
    [
        (cluster("ReshardingHeld"), "spec.shards is still 2: It is ReshardingHeld."),
        (cluster("Resharding", spec={"shards": 5}), "someone else changed spec.shards"),
        (cluster("Resharding", spec={"paused": True}), "remove spec.paused"),
    ],
)
def test_reshard_fails_if_waiting_cannot_help(state, said):
    with pytest.raises(Failure, match=said):
        progress_of(state, 2)


@pytest.mark.parametrize("line", ['{"level": "INFO", "object": "prod/%s"}', "2026-01-02 03:04:05 INFO prod/%s Created"])
def test_the_operators_lines_about_a_shard_belong_to_its_cluster_too(line):
    objects = ("shop", "shop.1", "shop.12", "shop2.1")
    assert [name for name in objects if is_about(line % name, Key("prod", "shop"))] == ["shop", "shop.1", "shop.12"]
    assert [name for name in objects if is_about(line % name, Key("prod", "shop.1"))] == ["shop.1"]
