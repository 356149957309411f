"""Tests on real servers that slots move with all their keys, whatever fails during the move."""

import signal

import pytest

from hack.testkit.handle import eventually
from keelhold.redis.names import MOVE_USER, TLS_PORT
from keelhold.redis.sharded.coordinator import scripts
from keelhold.resp.slots import Slots
from tests.support.sharding import KEYS, fill, stored_keys, wait_for_move, writing, wrong_keys

# A move takes up to a minute on a machine that runs other tests too.
pytestmark = pytest.mark.timeout(600)

LIBRARY = "#!lua name=mine\nredis.register_function('first', function(keys) return redis.call('GET', keys[1]) end)"


def dumps(client, keys):
    return {key: client.execute_command("DUMP", key, NEVER_DECODE=[]) for key in keys}


@pytest.mark.parametrize(
    "spec",
    [{"engine": "Valkey"}, {"engine": "Redis"}, {"engine": "Redis", "image": "docker.io/library/redis:7.2"}],
    ids=["Valkey", "Redis", "Redis 7.2"],
)
def test_every_kind_of_key_and_every_acknowledged_write_moves_to_a_new_shard(sharded, spec):
    fill(sharded.create(shards=1, size=2, **spec).wait_until_ready())
    with sharded.client() as client:
        client.function_load(LIBRARY)
        # These keys are in slot 15495, which is among the first to move.
        client.rpush("{a}list", 1, 2), client.hset("{a}hash", "field", 1), client.zadd("{a}zset", {"x": 1})
        client.sadd("{a}set", 1), client.set(b"{a}\xff\r\n", b"\x00\xff"), client.set("{a}expiring", 1, ex=9999)
        client.xadd("{a}stream", {"x": 1}), client.xgroup_create("{a}stream", "group", 0)
        client.xreadgroup("group", "consumer", {"{a}stream": ">"})
        keys = [f"{{a}}{name}" for name in ("list", "hash", "zset", "set", "stream", "expiring")] + [b"{a}\xff\r\n"]
        before = dumps(client, keys)
    with writing(sharded) as writer:
        sharded.edit(shards=2)
        progress = eventually(lambda: (now := sharded.status("resharding")) and now["movedSlots"] and now, "progress")
        sharded.wait_until_ready()

    assert (progress["shards"], progress["totalSlots"], sharded.status("resharding")) == (2, 8192, None)
    assert [each["slots"] for each in sharded.status("shards")] == ["0-8191", "8192-16383"]
    assert (writer.lost(writer.acknowledged), wrong_keys(sharded)) == ([], [])
    # Cluster clients retry these two, which they get only if a handover stalls. ASK and TRYAGAIN must never occur.
    assert writer.errors.keys() <= {"ClusterDownError", "MovedError"}
    assert stored_keys(sharded) == len(KEYS) + len(keys) + len(writer.acknowledged)
    with sharded.client() as client:
        assert dumps(client, keys) == before
        assert (client.ttl("{a}expiring") > 9000, client.fcall("first", 1, "{a}expiring")) == (True, "1")
    assert "All 16384 slots covered" in sharded.check()


@pytest.mark.parametrize("engine", ["Valkey", "Redis"])
def test_a_move_survives_the_loss_of_either_primary_and_of_the_operator_and_is_reversed(
    sharded, node, operator, engine
):
    fill(sharded.create(shards=1, engine=engine, failover={"afterSeconds": 3}).wait_until_ready())
    namespace = sharded.namespace
    with writing(sharded) as writer:
        sharded.edit(shards=2)
        _, target = wait_for_move(sharded)
        stalled, epoch = target.replicas, target.epoch
        for replica in stalled:
            node.send(namespace, replica, signal.SIGSTOP)
        with target.client(target.address_of(target.primary)) as primary:
            offset = primary.info()["master_repl_offset"]
            eventually(lambda: primary.info()["master_repl_offset"] > offset, "the primary to be ahead of its replicas")
        node.kill(namespace, target.primary, wipe=True)
        for replica in stalled:
            node.send(namespace, replica, signal.SIGCONT)
        target.wait_until_ready(after_epoch=epoch)

        source, _ = wait_for_move(sharded)
        frozen = source.primary
        node.send(namespace, frozen, signal.SIGSTOP)
        eventually(lambda: source.primary != frozen, "a failover of the source")
        node.send(namespace, frozen, signal.SIGCONT)
        writer.wait_for_writes()

        wait_for_move(sharded)
        operator.stop(signal.SIGKILL)
        sharded.edit(shards=1)
        operator.start()
        sharded.wait_until_ready()
        writer.wait_for_writes()
    assert (sharded.slot_counts(), writer.lost(writer.confirmed), wrong_keys(sharded)) == ([16384], [], [])
    assert "All 16384 slots covered" in sharded.check()


def test_a_slot_with_many_keys_stays_and_a_shard_is_kept_if_its_data_does_not_fit(sharded):
    patience = {"afterSeconds": 60}  # A slot whose copy takes more than half of this counts as too large to move.
    sharded.create(shards=1, size=1, config={"maxmemory": "40mb"}, failover=patience).wait_until_ready()
    fill_tag = "for i = 1, ARGV[1] do redis.call('SET', KEYS[1] .. i, string.rep('x', ARGV[2])) end"
    with sharded.client() as client:
        client.eval(fill_tag, 1, "{a}", 12_000, 1500)
        heavy = client.keyslot("{a}")
    sharded.edit(shards=2)
    first, _ = sharded.wait_until_ready().status("shards")
    assert (heavy in Slots.parse(first["slots"]), sharded.slot_counts()) == (True, [8192, 8192])

    with sharded.client() as client:
        client.eval(fill_tag, 1, "{d}", 12_000, 1500)
        sharded.edit(shards=1)
        assert "maxmemory of 40 MiB" in sharded.wait_for("ReshardingHeld")["message"]
        client.unlink(*(f"{{a}}{number}" for number in range(1, 12_001)))
    assert (sharded.wait_until_ready().slot_counts(), stored_keys(sharded)) == ([16384], 12_000)


def test_a_key_that_would_block_its_shard_for_too_long_moves_only_once_that_is_allowed(sharded):
    room = {"limits": {"memory": "2Gi"}}  # The key must fit in the buffer of one client.
    sharded.create(shards=2, size=1, resources=room, failover={"afterSeconds": 2}).wait_until_ready()
    with sharded.client() as client:
        size = client.setrange("{a}", 60_000_000, "x")
        sharded.edit(shards=1)
        assert f": {client.keyslot('{a}')}. Raise" in sharded.wait_for("SlotTooLarge")["message"]
    sharded.edit(failover={"afterSeconds": 30})
    with sharded.wait_until_ready().client() as client:
        assert (sharded.slot_counts(), client.strlen("{a}")) == ([16384], size)


@pytest.mark.parametrize("engine", ["Valkey", "Redis"])
def test_a_key_that_the_target_refuses_is_reported_and_moves_once_it_has_room(sharded, engine):
    sharded.create(shards=2, size=1, engine=engine, config={"maxmemory-clients": "4mb"}).wait_until_ready()
    with sharded.client() as client:
        for _ in range(10):
            client.rpush("{a}", "x" * 2**19)
        sharded.edit(shards=1)
        assert f": {client.keyslot('{a}')}. Raise" in sharded.wait_for("SlotTooLarge")["message"]
    sharded.edit(config={"maxmemory-clients": "40mb"})
    with sharded.wait_until_ready().client() as client:
        assert (sharded.slot_counts(), client.llen("{a}")) == ([16384], 10)


def test_moves_that_keep_failing_are_reported_with_their_cause(sharded):
    target, source = sharded.create(shards=2, size=1).wait_until_ready().shards()
    with sharded.client() as client, target.admin(target.primary) as admin:
        client.set("{a}", 1)
        # Only MIGRATE uses this port. A fault in the ACL would not last, because each new connection resets the users.
        admin.config_set("tls-port", TLS_PORT + 1)
        sharded.edit(shards=1)
        assert f"Move from {source.name} to {sharded.name}.0 failed" in sharded.wait_for("StepFailing")["message"]
        admin.config_set("tls-port", TLS_PORT)
    assert (sharded.wait_until_ready().slot_counts(), stored_keys(sharded)) == ([16384], 1)


@pytest.mark.parametrize("engine", ["Valkey", "Redis"])
def test_a_copy_begins_no_further_slot_once_its_time_is_used_up(sharded, operator, engine):
    source, target = fill(sharded.create(shards=2, size=1, engine=engine).wait_until_ready()).shards()
    operator.stop()
    with source.admin(source.primary) as leaving, target.admin(target.primary) as arriving:
        owned = Slots.parse(source.status("roles", "slots", "owned")).lowest(1000)
        filled = Slots.of(
            slot
            for slot, count in zip(owned, leaving.execute_command(*scripts.count_keys(owned)), strict=True)
            if count
        )
        arriving.execute_command("ACL", "SETUSER", MOVE_USER, "on", ">secret", "~*", "+@all")
        for slot in filled:
            arriving.execute_command(
                "CLUSTER", "SETSLOT", slot, "IMPORTING", leaving.execute_command("CLUSTER", "MYID")
            )
        host, limits = target.address_of(target.primary), {"limit_ms": 5000, "safe_bytes": 2**20}
        copies = (scripts.copy(filled, filled, host, "secret", budget_ms=budget, **limits) for budget in (0, 5000))
        copied = [leaving.execute_command(*copy)[0] for copy in copies]
    operator.start()
    assert copied == [1, len(filled)] != [1, 1]
