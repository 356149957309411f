"""Tests on real servers that a RedisCluster forms, fails over and recovers without losing a confirmed write."""

import re
import signal
from contextlib import suppress

import pytest
import redis

from hack.testkit.cluster_writer import ClusterWriter
from hack.testkit.handle import eventually
from keelhold.api.redis import Redis
from keelhold.api.user import RedisUser
from keelhold.redis.sharded.backups import dataset
from keelhold.resp.slots import READ_MARKER, SlotMarker, Slots
from keelhold.runtime.kinds import CLAIM, POD, SECRET, SERVICE
from keelhold.runtime.objects import condition_of
from keelhold.runtime.secrets import value_of
from tests.support.sharding import contents, fill, wrong_keys

# A move takes up to a minute on a machine that runs other tests too.
pytestmark = pytest.mark.timeout(600)


def wait_for_failover(shards, epochs):
    for shard, epoch in zip(shards, epochs, strict=True):
        shard.wait_until_ready(after_epoch=epoch)


@pytest.mark.parametrize("engine", ["Valkey", "Redis"])
def test_every_shard_keeps_its_confirmed_writes_when_primaries_are_lost(sharded, node, engine):
    fill(sharded.create(shards=2, engine=engine, failover={"afterSeconds": 2}).wait_until_ready())
    namespace, shards = sharded.namespace, sharded.shards()
    assert sharded.slot_counts() == [8192, 8192]
    with ClusterWriter(sharded) as writer:
        # Every primary comes back empty, at the address that its replicas still know.
        epochs = [shard.epoch for shard in shards]
        node.kill(namespace, *(shard.primary for shard in shards), wipe=True)
        wait_for_failover(shards, epochs)
        writer.wait_for_writes()

        frozen, epoch = shards[0].primary, shards[0].epoch
        node.send(namespace, frozen, signal.SIGSTOP)
        eventually(lambda: shards[0].primary != frozen, "a failover")
        writer.wait_for_writes()
        node.send(namespace, frozen, signal.SIGCONT)
        wait_for_failover(shards[:1], [epoch])
    sharded.wait_until_ready()
    assert (writer.lost(writer.confirmed), wrong_keys(sharded)) == ([], [])
    assert "All 16384 slots covered" in sharded.check()


@pytest.mark.parametrize("engine", ["Valkey", "Redis"])
def test_a_member_that_meets_a_forgotten_node_again_never_gives_clients_the_port_zero(sharded, engine):
    shard = sharded.create(shards=2, size=1, engine=engine).wait_until_ready().shard(0)
    member, other = shard.admin(shard.primary), sharded.shard(1).admin(sharded.shard(1).primary)
    forgotten = other.execute_command("CLUSTER", "MYID")
    member.execute_command("CLUSTER", "FORGET", forgotten)

    def address():
        lines = map(str.split, member.execute_command("CLUSTER", "NODES").splitlines())
        return next((words[1] for words in lines if words[0] == forgotten), None)

    assert ":6379@" in eventually(address, "the members to meet again", pause=0.005)
    eventually(lambda: ".1-0 has rejoined" in sharded.wait_for("Forming")["message"], "the report of the ban")


@pytest.mark.parametrize("engine", ["Valkey", "Redis"])
def test_a_switchover_and_a_rolling_restart_lose_no_acknowledged_write(sharded, engine):
    shard = sharded.create(shards=2, engine=engine).wait_until_ready().shard(1)
    successor, epoch = shard.replicas[0], shard.epoch
    process = shard.client(shard.address_of(shard.primary)).info()["run_id"]
    with ClusterWriter(sharded) as writer:
        former = shard.primary
        sharded.annotate({"keelhold.io/switchover": successor})
        assert shard.wait_until_ready(after_epoch=epoch).primary == successor
        assert eventually(lambda: shard.client(shard.address_of(former)).info()["run_id"], "a reply") == process
        writer.wait_for_writes()

        old_pods = {pod["metadata"]["uid"] for pod in sharded.children(POD).values()}
        sharded.edit(paused=True)
        sharded.wait_for("Paused")
        sharded.annotate({"keelhold.io/restart": "now"})
        sharded.edit(paused=False)
        shards_at_once = set()

        def is_restarted():
            pods = sharded.children(POD).values()
            old = [pod["metadata"]["labels"]["keelhold.io/redis"] for pod in pods if pod["metadata"]["uid"] in old_pods]
            shards_at_once.add(sum(0 < old.count(each.name) < 3 for each in (sharded.shard(0), shard)))
            return not old

        eventually(is_restarted, "every pod to be replaced", 200)
        sharded.wait_until_ready()
        writer.wait_for_writes()
    assert (writer.lost(writer.acknowledged), max(shards_at_once)) == ([], 1)
    assert "All 16384 slots covered" in sharded.check()


def test_the_data_survives_hibernation_and_the_loss_of_every_object_but_the_pvcs(sharded, kube):
    fill(sharded.create(shards=3, size=1).wait_until_ready())
    slots = [each["slots"] for each in sharded.status("shards")]

    sharded.edit(hibernated=True)
    sharded.wait_for("Hibernated")
    assert not sharded.children(POD)
    sharded.edit(hibernated=False)
    assert not wrong_keys(sharded.wait_until_ready())

    uid = sharded.shard(1).body()["metadata"]["uid"]
    kube.delete(Redis.kind, sharded.namespace, sharded.shard(1).name)
    eventually(lambda: (body := sharded.shard(1).body()) and body["metadata"]["uid"] != uid, "the shard to be back")
    assert not wrong_keys(sharded.wait_until_ready())
    assert [each["slots"] for each in sharded.status("shards")] == slots

    # The new object asks for fewer shards than the PVCs hold.
    sharded.delete()
    eventually(lambda: not sharded.children(POD), "the pods to be deleted")
    sharded.create(shards=2, size=1, persistence={"whenDeleted": "Delete"}).wait_until_ready()
    assert (sharded.slot_counts(), wrong_keys(sharded)) == ([8192, 8192], [])
    eventually(lambda: len(sharded.children(CLAIM)) == 2, "the PVC of the removed shard to be deleted")

    sharded.delete()
    eventually(lambda: not (sharded.children(CLAIM) or sharded.children(SECRET)), "the PVCs and Secrets to be deleted")


def test_the_slots_of_a_lost_shard_are_served_again_only_after_a_person_has_accepted_the_loss(sharded, kube, operator):
    fill(sharded.create(shards=2, size=1).wait_until_ready())
    lost = sharded.shard(1).name

    def lose_shard():
        operator.stop()
        for kind, name in ((Redis.kind, lost), (CLAIM, f"{lost}-0")):
            kube.delete(kind, sharded.namespace, name)
        operator.start()
        return sharded.wait_for("SlotsUnassigned")["message"]

    message = lose_shard()
    assert "8192-16383" in message
    sharded.annotate(dict([re.search(r"(keelhold.io/confirm-slot-loss)=(\w+)", message).groups()]))
    with sharded.wait_until_ready().client() as client:
        assert {client.keyslot(key) >= 8192 for key in wrong_keys(sharded)} == {True}
        assert client.set("key:1", "again")
    assert lose_shard() != message  # The annotation does not accept a second loss.


def test_a_full_shard_does_not_keep_an_edit_from_the_others_and_a_held_edit_names_the_cluster(sharded):
    full, other = sharded.create(shards=2, size=1, config={"maxmemory": "20mb"}).wait_until_ready().shards()

    def write_until_refused():
        with suppress(redis.OutOfMemoryError), full.client(full.address_of(full.primary)) as client:
            for number in range(100):
                client.setrange(f"{{b}}{number}", 2**19, "x")
        return condition_of(sharded.body(), "Ready")["reason"] == "MemoryFull"

    eventually(write_until_refused, "the status to say that the memory is full")
    sharded.edit(config={"slowlog-max-len": 77})
    with other.admin(other.primary) as admin:
        eventually(lambda: admin.config_get("slowlog-max-len") == {"slowlog-max-len": "77"}, "the other shard's turn")

    sharded.edit(config={"maxmemory": "10mb"})
    generation = sharded.body()["metadata"]["generation"]
    advice = f" rediscluster {sharded.name} keelhold.io/confirm-memory-change={generation}`"
    assert advice in sharded.wait_for("MemoryChangeHeld")["message"]


def test_a_cluster_that_is_created_paused_ignores_the_requests_in_its_manifest(sharded, kube):
    request = {"keelhold.io/replace": f"{sharded.name}.0-0"}
    metadata = {"annotations": request}
    kube.create(
        sharded.kind, sharded.namespace, sharded.name, metadata=metadata, spec={"shards": 1, "size": 1, "paused": True}
    )
    eventually(lambda: sharded.status("observedGeneration"), "the first status")
    sharded.edit(paused=False)
    assert "keelhold.io/replace" not in sharded.wait_until_ready().shard(0).body()["metadata"]["annotations"]


def test_a_cluster_that_is_created_paused_adopts_nothing_until_it_is_resumed(sharded, kube):
    def identity():
        return sharded.password, sharded.shard(0).body()["spec"]["shard"]["datasetId"]

    fill(sharded.create(shards=1, size=1).wait_until_ready())
    password, dataset_id = identity()
    sharded.delete()
    eventually(lambda: not sharded.children(POD) and len(sharded.children(SECRET)) == 1, "the garbage collector")
    (claim,) = sharded.children(CLAIM)
    kube.patch(CLAIM, sharded.namespace, claim, {"metadata": {"annotations": {dataset.ANNOTATION: dataset_id}}})

    sharded.create(shards=1, size=1, paused=True, persistence={"whenDeleted": "Delete"}).wait_for("Paused")
    sharded.delete()
    assert "deletionTimestamp" not in sharded.children(CLAIM)[claim]["metadata"]

    sharded.create(shards=1, size=1, paused=True).wait_for("Paused")
    kube.delete(CLAIM, sharded.namespace, claim)
    kube.delete(SECRET, sharded.namespace, f"{sharded.name}-credentials")
    eventually(lambda: not sharded.children(CLAIM), "the PVC to be deleted")
    sharded.edit(paused=False)
    assert contents(sharded.wait_until_ready()) == []
    assert not {password, dataset_id} & set(identity())


def test_secrets_that_are_deleted_during_a_pause_are_restored_by_an_operator_that_started_in_it(sharded, operator):
    def secrets():
        names = (f"{sharded.name}-credentials", f"{sharded.name}-certificates")
        return {name: secret["data"] for name in names if (secret := sharded.child(SECRET, name))}

    fill(sharded.create(shards=1, size=1).wait_until_ready())
    sharded.edit(paused=True)
    sharded.wait_for("Paused")
    before = secrets()
    operator.stop()
    sharded.edit(config={"slowlog-max-len": 77})  # A status for this generation can come only from the next operator.
    operator.start()
    sharded.wait_for("Paused")
    for name in before:
        sharded.kube.delete(SECRET, sharded.namespace, name)

    sharded.edit(paused=False)
    assert not wrong_keys(sharded.wait_until_ready())
    assert (len(before), secrets()) == (2, before)


def test_a_slot_marker_that_a_client_has_written_is_replaced(sharded):
    fill(sharded.create(shards=2, size=1).wait_until_ready())
    shard, other = sharded.shards()
    copied = SlotMarker(9, Slots.parse(other.status("roles", "slots", "owned")))
    with shard.client(shard.address_of(shard.primary)) as primary:
        own = primary.execute_command(*READ_MARKER)
        primary.execute_command(*copied.signed_command(shard.status("roles", "history")))
        eventually(lambda: primary.execute_command(*READ_MARKER) == own, "the marker to be restored")
    assert (sharded.wait_until_ready().slot_counts(), wrong_keys(sharded)) == ([8192, 8192], [])


def test_users_passwords_and_objects_are_shared_by_all_shards(sharded, new_group, kube):
    namespace, name = sharded.namespace, sharded.name
    sharded.create(shards=2, size=2)
    # A dot keeps the shards' objects apart from those of any Redis.
    neighbour = type(new_group())(kube, namespace, f"{name}-0").create(size=1)
    reference = {"kind": "RedisCluster", "name": name}
    user = type(sharded)(kube, namespace, "app", RedisUser.kind)
    user.create(redisRef=reference, rules=["~app:*", "+get", "+set", "+cluster|slots", "+command"])
    stranger = type(sharded)(kube, namespace, "stranger", RedisUser.kind).create(redisRef={"name": name})
    fill(sharded.wait_until_ready())
    neighbour.wait_until_ready().delete()
    user.wait_for("Admitted")
    stranger.wait_for("RedisNotFound")

    secret = sharded.child(SECRET, f"{name}-user-app")
    assert value_of(secret, "host") == f"{name}-cluster.{namespace}.svc"
    assert sharded.children(SERVICE).keys() == {f"{name}-cluster", f"{name}-members"}
    assert sorted(pod["metadata"]["labels"]["keelhold.io/role"] for pod in sharded.children(POD).values()) == [
        *["primary"] * 2,
        *["replica"] * 2,
    ]
    login = {"username": "app", "password": value_of(secret, "password")}
    with sharded.client(**login) as client:
        assert all(client.set(f"app:{number}", number) for number in range(20))
        with pytest.raises(redis.exceptions.NoPermissionError):
            client.get("key:1")

    # The replicas must still be able to log in after the internal passwords have changed.
    sharded.annotate({"keelhold.io/rotate-operator-passwords": "1"})
    eventually(lambda: "OperatorPasswordsRotated" in sharded.event_reasons(), "the rotation")
    shard = sharded.shard(0)
    epoch = shard.epoch
    sharded.annotate({"keelhold.io/switchover": shard.replicas[0]})
    shard.wait_until_ready(after_epoch=epoch)

    user.delete()
    stranger.delete()
    with pytest.raises(redis.exceptions.RedisClusterException):
        sharded.client(**login)
    assert not wrong_keys(sharded)
