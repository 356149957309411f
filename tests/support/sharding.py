"""Fills a RedisCluster with known keys, and follows its moves, for the tests of the sharded kind."""

from hack.testkit.cluster_writer import ClusterWriter
from hack.testkit.handle import eventually
from keelhold.runtime.objects import timestamp
from tests.support.data import end_second

# A move needs a round trip for each slot that has keys, which is slow on a busy machine. So the keys are in few slots.
KEYS = {f"key:{number}": str(number) for number in range(200)}


def writing(cluster):
    return ClusterWriter(cluster, hash_tags=64)


def fill(cluster):
    with cluster.client() as client:
        client.mset_nonatomic(KEYS)
    for shard in cluster.shards():  # The tests that kill a majority expect these keys on every disk.
        with shard.client(shard.address_of(shard.primary)) as primary:
            primary.connection_pool.connection_kwargs["socket_timeout"] = 120  # A busy disk can delay an fsync.
            key = primary.randomkey()
            primary.pipeline(transaction=False).set(key, primary.get(key)).waitaof(1, len(shard.replicas), 0).execute()
    return cluster


def wrong_keys(cluster):
    """Returns the keys of `fill` that are missing or have another value."""
    with cluster.client() as client:
        return [key for key, value in zip(KEYS, client.mget_nonatomic(list(KEYS)), strict=True) if value != KEYS[key]]


def stored_keys(cluster):
    """Returns the number of keys on all primaries, which includes any copy in a slot that a shard does not own."""
    clients = (shard.client(shard.address_of(shard.primary)) for shard in cluster.shards())
    return sum(client.info("keyspace").get("db0", {}).get("keys", 0) for client in clients)


def write(cluster, prefix, count=200):
    values = {f"{prefix}:{number}": str(number) for number in range(count)}
    cluster.client().mset_nonatomic(values)
    return values


def contents(cluster):
    """Returns the keys and values of all shards. A key in a slot that its shard does not own would be listed twice."""
    client = cluster.client()
    keys = sorted(client.scan_iter(count=1000))
    return list(zip(keys, client.mget_nonatomic(keys), strict=True))


def ended_second(cluster):
    shard = cluster.shard(0)
    return timestamp(end_second(shard.client(shard.address_of(shard.primary))))


def wait_for_move(cluster):
    """Returns the source and the target of a move from one shard to two, once the target serves some of its slots.

    If the last move has ended unseen, the second shard is removed and added again. The wait has time for that.
    """

    def under_way():
        if cluster.slot_counts() == [8192, 8192] and not cluster.status("resharding"):
            cluster.reshard(1)
            cluster.edit(shards=2)
        for target in cluster.shards():
            slots = target.status("roles", "slots") or {}
            if slots.get("arriving"):
                with target.client(target.address_of(target.primary)) as primary:
                    if primary.fcall_ro("keelhold_slots", 0).split(":")[2] != slots["owned"]:
                        return cluster.shard(int(slots["peer"].partition(".")[2])), target
        return None

    return eventually(under_way, lambda: f"slots to move; the status is {cluster.status()}", 300, pause=0.02)
