"""Tests that real cluster clients keep their writes through faults and planned changes of a RedisCluster."""

from functools import partial

import pytest

from e2e.cluster_clients.writers import keeping_writes, libraries_writing
from e2e.shards import assert_whole, host_of, uids_of, wait_for_every_shard, wait_for_new_pods
from hack.testkit.handle import eventually

pytestmark = [pytest.mark.full, pytest.mark.timeout(1500)]


def test_real_clients_write_through_a_kill_a_frozen_node_an_update_and_resharding(sharded, cluster, engine, tmp_path):
    assert_whole(sharded.create(shards=3, size=3, engine=engine))
    shard = sharded.shard(0)
    with libraries_writing(sharded, tmp_path) as writers:
        during = partial(keeping_writes, sharded, writers)
        with during("a kill", is_planned=False):
            epoch = shard.epoch
            cluster.kill(sharded.namespace, shard.primary)
            shard.wait_until_ready(after_epoch=epoch)
            assert_whole(sharded)

        with during("a frozen node", is_planned=False):
            epoch, frozen = shard.epoch, shard.primary
            with cluster.frozen(host_of(shard, frozen)):
                eventually(lambda: shard.primary != frozen, "the failover")
                for writer in writers:
                    wait_for_every_shard(writer)
            shard.wait_until_ready(after_epoch=epoch)
            assert_whole(sharded)

        with during("a rolling update", is_planned=True):
            pods = uids_of(sharded)
            sharded.edit(resources={"limits": {"memory": "300Mi"}})
            wait_for_new_pods(sharded, pods)
            assert_whole(sharded)

        for count in (5, 2):
            with during(f"a change to {count} shards", is_planned=True):
                sharded.edit(shards=count)
                assert_whole(sharded)
