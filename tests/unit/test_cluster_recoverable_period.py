"""Tests how the archives of a RedisCluster's shards add up to the period that the cluster's status reports."""

from keelhold.api.recovery import BackupStatus, Gap
from keelhold.archive.task import Task
from keelhold.redis.sharded.backups.archive import combine
from keelhold.redis.stored import StoredRedis
from keelhold.runtime.objects import timestamp


def shard(number, created, period=None, *gaps, slots="0-9", reason="Archiving"):
    status = {"roles": {"history": "ab", "size": 1, "slots": {"owned": slots}}}
    status["conditions"] = [{"type": "Archiving", "status": str(reason == "Archiving"), "reason": reason}]
    if period:
        times = dict(zip(("recoverableFrom", "recoverableTo"), map(timestamp, period), strict=True))
        status["backup"] = times | {"gaps": [gap(*each).to_json() for each in gaps]}
    metadata = {"name": f"shop.{number}", "creationTimestamp": timestamp(created)}
    return StoredRedis({"metadata": metadata, "status": status})


def gap(after, before):
    return Gap(after=timestamp(after), before=timestamp(before))


def period(*shards):
    status, _ = combine(list(shards), BackupStatus())
    return status.recoverable_from, status.recoverable_to


def test_the_period_is_that_of_all_shards_and_has_the_gaps_of_each():
    shards = [shard(0, 0, (10, 900), (12, 15), (100, 200)), shard(1, 0, (20, 800), (150, 300), (500, 600))]
    status, archiving = combine(shards, BackupStatus())
    assert period(*shards) == (timestamp(20), timestamp(800))
    assert (status.gaps, archiving.status) == ((gap(100, 300), gap(500, 600)), "True")


def test_an_added_shard_shortens_the_period_only_once_its_first_writes_are_gone():
    first = shard(0, 0, (10, 9000))
    assert period(first, shard(1, 5000, (5030, 9000)))[0] == timestamp(10)
    assert period(first, shard(1, 5000, slots=""))[0] == timestamp(10)
    assert period(first, shard(1, 5000, (7000, 9000)))[0] == timestamp(7000)


def test_a_shard_with_slots_and_no_archive_is_reported():
    shards = [shard(0, 0, (10, 900), reason="Starting"), shard(1, 0, reason="StoreUnavailable")]
    _, archiving = combine(shards, BackupStatus())
    assert (period(*shards), archiving.reason, "shop.1" in archiving.message) == (
        (None, None),
        "StoreUnavailable",
        True,
    )


def test_the_task_of_a_redis_has_no_field_that_only_a_cluster_uses():
    assert [name for name in ("shard", "slots") if name in Task({}, "prod", "shop").dumps()] == []
