"""Tests on real servers that a RedisCluster forms, fails over and recovers without losing a confirmed write."""

import pytest

from hack.testkit.cluster_writer import ClusterWriter


@pytest.mark.parametrize("engine", ["Valkey", "Redis"])
def test_a_cluster_keeps_its_writes_through_a_kill_a_switchover_and_resharding(sharded, node, engine):
    sharded.create(shards=2, size=3, engine=engine).wait_until_ready()
    assert sharded.slot_counts() == [8192, 8192]
    shard = sharded.shard(0)
    with ClusterWriter(sharded, prefix="killed") as killed:
        epoch = shard.epoch
        node.kill(sharded.namespace, shard.primary)
        shard.wait_until_ready(after_epoch=epoch)
        killed.wait_for_writes()
    sharded.wait_until_ready().check()
    with ClusterWriter(sharded, prefix="planned") as planned:
        epoch = shard.epoch
        sharded.annotate({"keelhold.io/switchover": shard.replicas[0]})
        shard.wait_until_ready(after_epoch=epoch)
        sharded.edit(shards=3)
        assert sorted(sharded.wait_until_ready().slot_counts()) == [5461, 5461, 5462]
        sharded.edit(shards=2)
        assert sharded.wait_until_ready().slot_counts() == [8192, 8192]
    assert (killed.lost(killed.confirmed), planned.lost(planned.acknowledged)) == ([], [])
    assert "All 16384 slots covered" in sharded.check()
