"""Tests the backups, the archive and the restores of a RedisCluster with real servers, without Kubernetes."""

import json
from contextlib import ExitStack
from pathlib import Path

import pytest

from keelhold.archive.layout import iso
from keelhold.archive.store import Store
from keelhold.resp.slots import ALL_SLOTS, NO_SLOTS, SlotMarker, Slots, even_share
from tests.support.data import digest, end_second, rewrite, write_everything
from tests.support.shards import LIBRARY, Shards, copy_slots, give_up_slots, keys_in

LOW, HIGH = even_share(0, 2), even_share(1, 2)
ENGINES = ["Valkey", "Redis"]


@pytest.fixture
def new_shards(s3, tmp_path):
    with ExitStack() as stack:
        yield lambda engine="Valkey": stack.enter_context(Shards(tmp_path, s3, engine))
    logs = "".join(path.read_text() for path in tmp_path.glob("*/*.log") if path.stem != "server")
    print(logs)
    assert "Traceback" not in logs


def folder_of(shards):
    member = shards.new()
    return Store.open(member.mounts, member.task) / shards.id


@pytest.mark.parametrize("engine", ENGINES)
def test_each_step_of_a_move_restores_every_key_once_while_shards_are_added_and_removed(new_shards, engine):
    shards = new_shards(engine)
    first, second = shards.add(SlotMarker(1, LOW), SlotMarker(1, HIGH))
    shards.reach(0)
    first.client.function_load(LIBRARY)
    values, marks = shards.write("a"), []

    def mark(count):
        marks.append((end_second(first.client), dict(values), count))

    mark(3)
    (third,) = shards.add(None)
    shards.reach(0)
    copy_slots(second, third, HIGH)
    # The third shard now has copies that do not count, of keys that then change or are deleted.
    changed, deleted, *others = keys_in(second, HIGH)
    second.client.set(changed, "on the source")
    second.client.delete(deleted)
    values |= {changed.decode(): "on the source"}
    del values[deleted.decode()]
    mark(1)
    third.client.delete(deleted)
    copy_slots(second, third, HIGH)
    third.client.execute_command(*SlotMarker(2, HIGH.lowest(6000)).command)
    # Both markers list these slots, and the second shard's copies are out of date.
    changed, deleted, *_ = keys_in(third, HIGH.lowest(6000))
    third.client.set(changed, "on the target")
    third.client.delete(deleted)
    values |= {changed.decode(): "on the target"}
    del values[deleted.decode()]
    mark(2)
    third.client.execute_command(*SlotMarker(2, HIGH).command)
    end_second(third.client)
    give_up_slots(second, SlotMarker(2, NO_SLOTS))
    rewrite(third.client)
    shards.reach(end_second(second.client), [second])
    second.__exit__()
    shards.members.remove(second)
    values |= shards.write("b")
    mark(1)
    shards.reach(marks[-1][0])

    assert others
    for moment, expected, count in marks:
        # An archive that ended in the last 20 s may still be running, and a restore would wait for it.
        assert shards.restore(count, time=moment, asked_at=marks[0][0]) == expected
        assert shards.result["time"] == moment
    assert shards.restored.client.fcall("greet", 0) == b"hello"


def test_a_slot_that_the_archives_cannot_account_for_is_refused(new_shards):
    shards = new_shards()
    first, second = shards.add(SlotMarker(1, LOW), SlotMarker(1, HIGH))
    shards.reach(0)
    values = shards.write("a")
    good = end_second(first.client)
    give_up_slots(first, SlotMarker(2, LOW - Slots.between(0, 99)))
    unlisted = end_second(first.client)
    shards.reach(unlisted)
    second.sidecar.kill()
    second.sidecar.wait()
    end_second(first.client)
    first.client.set("ends the second", 1)
    shards.reach(late := end_second(first.client), [first])

    assert shards.restore(1, time=good) == values
    reason, message = shards.refusal(time=unlisted)
    assert (reason, "hash slots 0-99 at" in message) == ("SlotsMissing", True)
    reason, message = shards.refusal(time=late, asked_at=good)
    assert (reason, f"shop.1 does not cover {iso(late)}" in message) == ("TargetNotInArchive", True)
    assert shards.refusal(time=good - 1000)[0] == "TargetNotInArchive"
    plain = shards.new().run("restore", owner="test")
    assert "only into a RedisCluster" in plain["message"]


def test_a_flush_of_every_shard_is_undone_and_the_latest_write_is_that_of_the_request(new_shards):
    shards = new_shards()
    first, second, third = shards.add(*(SlotMarker(1, even_share(index, 3)) for index in range(3)))
    shards.reach(0)
    values = shards.write("a")
    assert shards.refusal(before_flush=True, asked_at=0)[0] == "TargetNotInArchive"
    asked_at = end_second(first.client)
    first.client.flushall()
    flushed_at = end_second(first.client)
    second.client.flushall()
    third.client.set(keys_in(third, ALL_SLOTS)[0], "after the flush")
    shards.reach(end_second(first.client))

    assert shards.restore(2, before_flush=True, asked_at=asked_at) == values
    assert asked_at < shards.result["time"] <= flushed_at
    assert (shards.restore(1, asked_at=asked_at), shards.result["time"]) == (values, asked_at)


def test_a_command_that_only_cluster_mode_can_replay_is_not_skipped(new_shards):
    shards = new_shards()
    (only,) = shards.add(SlotMarker(1, ALL_SLOTS))
    shards.reach(0)
    only.client.set("key", 1)
    only.client.execute_command("CLUSTER", "FLUSHSLOT", only.client.execute_command("CLUSTER", "KEYSLOT", "key"))
    shards.reach(moment := end_second(only.client))
    assert "cannot be replayed" in shards.refusal(time=moment)[1]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_backup_is_verified_restores_into_other_shards_and_is_deleted(new_shards, engine):
    shards = new_shards(engine)
    first, second = shards.add(SlotMarker(1, LOW), SlotMarker(1, HIGH), archives=False)
    values = shards.write("a")
    for member in (first, second):
        member.client.function_load(LIBRARY)
    copy_slots(first, second, LOW.lowest(2000))
    assert shards.back_up("partial-1", [first])["reason"] == "SlotsMissing"
    summary = shards.back_up()
    stored = first.client.dbsize() + second.client.dbsize()
    assert (summary["shards"], summary["leastKeys"] <= stored <= summary["mostKeys"]) == (2, True)
    assert shards.new().run("lookup-cluster", name="nightly") == summary | {"id": shards.id, "folder": "nightly-1"}
    assert shards.new().run("lookup", name="nightly")["reason"] == "BackupNotFound"
    task = {"id": shards.id, "backup": "nightly-1"}
    assert shards.run_job("verify-cluster", **task)[1] == {"keys": stored}

    assert shards.restore(3, from_backup=True) == values
    assert shards.restored.client.fcall("greet", 0) == b"hello"
    assert shards.run_job("restore-shard", shards.restored)[1] == shards.result
    assert shards.run_job("restore-shard", shards.restored, owner="other")[1]["reason"] == "VolumesHoldData"

    folder = folder_of(shards) / "backups/nightly-1"
    (folder / next(name for name in folder.names() if name.endswith(".zst"))).write([b"not a snapshot"])
    assert shards.run_job("verify-cluster", **task)[1]["reason"] == "DamagedArchive"
    assert (shards.new().run("delete", **task), folder.names()) == ({"deleted": 3}, [])


@pytest.mark.parametrize("engine", ENGINES)
def test_every_type_of_a_redis_reaches_a_cluster_unless_it_is_in_another_database(new_shards, engine):
    shards = new_shards(engine)
    source = shards.new()
    source.write("/etc/keelhold-task", {"backup-password": "secret"})
    source.boot("--databases", "20")
    source.client.execute_command("ACL", "SETUSER", "keelhold-backup", ">secret")
    source.promote()
    write_everything(source.client, "a")
    task = {"id": source.history, "hosts": [source.address], "databases": 20}
    source.run("backup", backup="both-1", **task)
    reason, message = shards.refusal(from_backup=True, backup="both")
    assert (reason, "shop has keys in the databases 5, but" in message) == ("TooFewDatabases", True)

    pipeline = source.client.pipeline(transaction=False).execute_command("SELECT", 5).flushdb()
    pipeline.execute_command("SELECT", 0).execute()
    source.run("backup", backup="one-1", **task)
    halves = [
        shards.run_job("restore-shard", slots=str(each), from_backup=True, backup="one")[0] for each in (LOW, HIGH)
    ]
    for half, slots in zip(halves, (LOW, HIGH), strict=True):
        half.boot()
        assert sorted(half.client.keys()) == sorted(keys_in(source, slots)) != []
    copy_slots(halves[1], halves[0], HIGH)
    for member in (source, halves[0]):  # MIGRATE does not keep the exact expiry time.
        for key in keys_in(member, ALL_SLOTS):
            member.client.persist(key)
    assert digest(halves[0].client) == digest(source.client)


def test_what_format_1_stored_for_a_cluster_still_restores(new_shards):
    fixture, shards = Path(__file__).with_name("format-1-cluster"), new_shards()
    member = shards.new()
    for path in fixture.glob("*/**/*.*"):
        (Store.open(member.mounts, member.task) / str(path.relative_to(fixture))).write([path.read_bytes()])
    for case in json.loads((fixture / "expected.json").read_text()):
        assert shards.restore(1, **case["target"]) == case["keys"]
