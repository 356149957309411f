"""Tests that the Jobs which back up and restore a RedisCluster work in real containers."""

from functools import partial

import pytest

from e2e.shards import ShardedService, assert_whole, writing
from hack.testkit.backups import cluster_store, start_backup, wait_for_archive
from hack.testkit.handle import eventually
from tests.support.sharding import contents, ended_second, write

pytestmark = [pytest.mark.full, pytest.mark.timeout(1200)]

ARBITRARY_USER = {"securityContext": {"runAsUser": 1000150000, "fsGroup": 1000150000}}


def test_a_backup_and_a_second_during_a_move_are_restored_into_other_numbers_of_shards(new_handle, kube, engine):
    source, from_backup, from_archive = (new_handle(partial(ShardedService, name="shop")) for _ in range(3))
    common = {"engine": engine, "pod": ARBITRARY_USER}

    def origin(copy):
        store = cluster_store(kube, copy.namespace, source.namespace)
        return {"store": store, "source": {"namespace": source.namespace, "name": source.name}}

    settings = {"store": origin(source)["store"], "continuous": {"enabled": True}}
    assert_whole(source.create(shards=2, size=2, backup=settings, **common))
    wait_for_archive(source)
    in_backup, backup = write(source, "early", 1000), start_backup(source)
    backup.wait_for("Verified")
    assert backup.status("verification", "keys") == len(in_backup)

    before_move = in_backup | write(source, "later", 1000)
    source.edit(shards=1)
    eventually(lambda: source.shard(1).status("roles", "slots", "leaving"), "the move to begin", pause=0.02)
    moment = ended_second(source)
    assert_whole(source)
    source.client().flushall()
    assert "gaps" not in wait_for_archive(source, ended_second(source))
    source.delete()

    from_backup.create(shards=3, size=1, bootstrap={"backup": origin(from_backup) | {"name": backup.name}}, **common)
    assert_whole(from_backup)
    assert contents(from_backup) == sorted(in_backup.items())

    archive = origin(from_archive) | {"target": {"time": moment}}
    assert_whole(from_archive.create(shards=2, size=3, bootstrap={"archive": archive}, **common))
    assert contents(from_archive) == sorted(before_move.items())
    with writing(from_archive, is_planned=True) as writer:
        writer.wait_for_writes()
