"""Tests the backups, the archive and the restores of a RedisCluster through the operator, with real servers.

`test_cluster_archive.py` tests the work of the Jobs on both engines, with each step of a move.
"""

import json
import signal

import pytest
import yaml

from hack.testkit.backups import start_backup, wait_for_archive
from hack.testkit.handle import Handle, eventually
from keelhold.api.backup import RedisBackup
from keelhold.archive.clients import client_for
from keelhold.resp.slots import even_share
from keelhold.runtime.kinds import CLAIM, NETWORK_POLICY, POD
from keelhold.runtime.objects import condition_of, dig, is_deleting, uid_of
from tests.support.cli import back_up, invoke
from tests.support.data import fill
from tests.support.sharding import contents, ended_second, write

# A move takes up to a minute on a machine that runs other tests too.
pytestmark = pytest.mark.timeout(600)

UNVERIFIED = {"verify": {"enabled": False}}


def test_a_redis_grows_into_a_cluster_whose_backup_fills_other_shards(new_group, new_cluster, store):
    small = new_group().create(size=1, engine="Redis", backup={"store": store} | UNVERIFIED).wait_until_ready()
    values, first = fill(small), start_backup(small)
    first.wait_for("Completed")
    shared = {"size": 1, "engine": "Redis"}
    grown = new_cluster().create(
        shards=2, backup={"store": store}, bootstrap={"backup": {"name": first.name}}, **shared
    )
    assert contents(grown.wait_until_ready()) == sorted(values.items())
    assert grown.status("bootstrap", "restoredTo") == first.status("snapshot", "time")
    assert grown.password == small.password

    values |= write(grown, "later")
    second, exit_code = back_up(grown)
    assert (exit_code, second.status("verification")) == (0, {"result": "Passed", "keys": len(values)})
    assert (second.status("snapshot", "shards"), grown.status("backup", "lastBackup")) == (2, second.name)
    listed = json.loads(invoke(grown, "backups", grown.name, "-o", "json").stdout)
    assert [(each["name"], each["shards"]) for each in listed["items"]] == [(second.name, 2)]

    copy = new_cluster()
    restore = ("restore", grown.name, copy.name, "--backup", second.name)
    manifest = yaml.safe_load(invoke(grown, *restore, "--dry-run").stdout)
    assert (manifest["kind"], manifest["spec"]["shards"]) == ("RedisCluster", 2)
    assert invoke(grown, *restore, "--shards=3").exit_code == 0
    copy.wait_until_ready()
    assert [each["slots"] for each in copy.status("shards")] == [str(even_share(n, 3)) for n in range(3)]
    assert (contents(copy), "Resharded" in copy.event_reasons()) == (sorted(values.items()), False)
    refused = new_group().create(bootstrap={"backup": {"name": second.name}}, **shared)
    assert "only into a RedisCluster" in refused.wait_for("TargetNotInArchive")["message"]


def test_a_second_at_which_slots_were_moving_is_restored_after_the_source_is_gone(new_cluster, store, node):
    settings = {"store": store, "continuous": {"enabled": True}}
    source = new_cluster().create(shards=2, size=1, backup=settings).wait_until_ready()
    values, before = write(source, "early", 300), wait_for_archive(source)
    leaver = source.shard(1)
    sidecar = (source.namespace, leaver.primary, "archive")
    node.send_to_sidecar(*sidecar, signal.SIGSTOP)  # The shard must stay until this sidecar has uploaded the move.
    source.edit(shards=1)
    # A move lasts for more than a second, so the second in which it is seen to have begun ends during it.
    eventually(lambda: leaver.status("roles", "slots", "leaving"), "the move to begin", pause=0.02)
    moment = ended_second(source)
    eventually(lambda: "being removed" in condition_of(source.body(), "Ready")["message"], "an empty shard", 200)
    assert not is_deleting(leaver.body())
    node.send_to_sidecar(*sidecar, signal.SIGCONT)
    source.wait_until_ready()
    write(source, "late")
    after = wait_for_archive(source, ended_second(source))
    assert (after["recoverableFrom"] <= before["recoverableFrom"], after.get("gaps", [])) == (True, [])
    source.delete()

    archive = {"source": {"name": source.name}, "store": store, "target": {"time": moment}}
    copy = new_cluster().create(shards=2, size=1, bootstrap={"archive": archive}).wait_until_ready()
    assert (contents(copy), copy.status("bootstrap", "restoredTo")) == (sorted(values.items()), moment)


def test_no_member_starts_until_every_shard_is_restored_from_the_same_backup(new_group, sharded, store):
    source = new_group().create(size=1, backup={"store": store} | UNVERIFIED).wait_until_ready()
    values, good = fill(source), start_backup(source)
    good.wait_for("Completed")
    source.client(source.address_of(source.primary)).pipeline(False).execute_command("SELECT", 3).set("a", 1).execute()
    bad = start_backup(source)
    bad.wait_for("Completed")
    sharded.create(shards=2, size=1, bootstrap={"backup": {"name": "mistyped"}})
    eventually(lambda: "mistyped" in condition_of(sharded.body(), "Ready").get("message", ""), "the refusal")
    sharded.edit(bootstrap={"backup": {"name": bad.name}})
    assert "keys in the databases 3, but" in sharded.wait_for("TooFewDatabases")["message"]

    # A PVC that is being deleted keeps the second shard from being restored.
    blocked, first = f"{sharded.name}.1-0", sharded.shard(0)
    sharded.kube.patch(CLAIM, sharded.namespace, blocked, {"metadata": {"finalizers": ["example.com/test"]}})
    sharded.kube.delete(CLAIM, sharded.namespace, blocked)
    sharded.edit(bootstrap={"backup": {"name": good.name}})
    eventually(lambda: "wait for the other" in condition_of(first.body(), "Ready")["message"], "the first shard")
    assert (sharded.children(POD), sharded.status("bootstrap")) == ({}, None)
    discarded = uid_of(first.body())
    sharded.edit(shards=1)
    sharded.kube.patch(CLAIM, sharded.namespace, blocked, {"metadata": {"finalizers": None}})
    assert (contents(sharded.wait_until_ready()), uid_of(first.body()) != discarded) == (sorted(values.items()), True)
    assert sharded.password == source.password

    sharded.delete()
    sharded.create(shards=2, size=1, bootstrap={"backup": {"name": good.name}}, persistence={"whenDeleted": "Delete"})
    sharded.wait_for("VolumesHoldData")
    sharded.delete()
    assert list(sharded.children(CLAIM)) == [f"{sharded.name}.0-0"]


def test_a_backup_holds_a_resharding_and_the_schedule_and_the_final_backup_cover_every_shard(sharded, store, kube, s3):
    def backups_from(origin):
        found = kube.list(RedisBackup.kind, sharded.namespace, f"keelhold.io/origin={origin}")
        own = (each["metadata"]["name"] for each in found if each["spec"]["redisRef"]["name"] == sharded.name)
        return [Handle(kube, sharded.namespace, name, RedisBackup.kind) for name in own]

    keys = {"credentialsSecret": {"name": f"{sharded.name}-keys"}}
    settings = {"store": store | keys, "schedule": "0 3 1 1 *", "finalBackup": {"enabled": True}}
    spec = {"backup": settings, "persistence": {"whenDeleted": "Delete"}, "networkPolicy": {"enabled": True}}
    values = write(sharded.create(shards=1, size=1, **spec).wait_until_ready(), "key")
    admitted = eventually(lambda: sharded.child(NETWORK_POLICY, f"{sharded.name}.backups"), "the Jobs' policy")["spec"]
    assert admitted["ingress"][0]["from"] == [{"podSelector": {"matchLabels": {"keelhold.io/job-for": sharded.name}}}]
    wrong_kind = Handle(kube, sharded.namespace, f"{sharded.name}-redis", RedisBackup.kind)
    wrong_kind.create(redisRef={"name": sharded.name}).wait_for("RedisNotFound")

    # Without its keys the Job keeps retrying, and the backup stays in the phase Running.
    stuck = start_backup(sharded)
    stuck.wait_for("StoreCredentials")
    sharded.edit(shards=2)
    eventually(lambda: "is being backed up" in condition_of(sharded.body(), "Ready")["message"], "the hold")
    assert sharded.slot_counts() == [16384, 0]
    stuck.delete()
    sharded.edit(backup={"store": store})
    eventually(lambda: sharded.shard(0).status("roles", "slots", "leaving"), "the move to begin", pause=0.02)

    def missed_run():  # A reconcile that is under way can overwrite the patch.
        if not (found := backups_from("schedule")):
            missed = {"status": {"backup": {"nextScheduleTime": "2020-01-01T03:00:00Z"}}}
            kube.patch(sharded.kind, sharded.namespace, sharded.name, missed, "status")
        return found

    (scheduled,) = eventually(missed_run, "the scheduled backup")
    scheduled.wait_for("Verified")
    assert (scheduled.status("verification", "keys"), sharded.wait_until_ready().slot_counts()) == (200, [8192, 8192])

    dataset_id = sharded.status("backup", "id")
    annotations = (dig(pvc, "metadata", "annotations") for pvc in sharded.children(CLAIM).values())
    assert [each["keelhold.io/cluster-dataset"] for each in annotations] == [dataset_id] * 2
    lingering = (CLAIM, sharded.namespace, f"{sharded.name}.0-0")
    kube.patch(*lingering, {"metadata": {"finalizers": ["example.com/test"]}})
    sharded.delete()
    (final,) = backups_from("final")
    assert (final.status("verification"), final.status("snapshot", "shards")) == (
        {"result": "Passed", "keys": len(values)},
        2,
    )
    # A new cluster of this name is empty, so the earlier backups must not become its own.
    sharded.create(shards=1, size=1, persistence={"whenDeleted": "Delete"})
    new_uid = uid_of(sharded.body())
    eventually(lambda: new_uid in str(sharded.shard(0).body()), "a new shard")
    assert dig(sharded.shard(0).body(), "spec", "shard", "datasetId") != dataset_id
    kube.patch(*lingering, {"metadata": {"finalizers": None}})
    sharded.wait_until_ready().delete()
    eventually(lambda: not sharded.children(CLAIM), "the PVCs to be deleted")
    final.edit(deletionPolicy="Delete")
    eventually(lambda: final.body()["metadata"].get("finalizers"), "the backup's finalizer")
    final.delete()
    folders = {each["path"].split("/")[-2] for each in client_for(store, s3.keys, None).list().collect()}
    assert folders == {scheduled.status("location", "folder")}
