"""Tests encryption in the sidecar and the Jobs, with real servers, a real S3 server and the real `age` program."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile

import pytest

from hack.deploy.releases import RELEASES
from hack.testkit.handle import eventually
from hack.toolchain.shell import ROOT
from hack.toolchain.tools import Unavailable
from keelhold.archive import blobs, catalog, task
from keelhold.archive.faults import Damaged, Fault
from keelhold.archive.keyring import key_id_in, object_name
from keelhold.archive.store import Store
from tests.support.archive import (
    back_up,
    mark,
    new_members,
    primary,
    reach,
    refusal,
    report_of,
    restored,
    strings_in,
    upload_fixture,
)
from tests.support.data import digest, rewrite
from tests.support.encryption import new_key, objects_in, revealing, shell
from tests.support.shards import Shards

SECRET_KEY, SECRET_VALUE = "patient:4711", "diagnosis"
MANIFEST = "appendonlydir/appendonly.aof.manifest"
# This is more than all stages hold together, so the other stages are still at work when one of them fails.
LARGE = random.Random(1).randbytes(12 * 2**20)


@pytest.fixture
def new(s3, tmp_path):
    """Returns a function that makes a member. With keys, its tasks have encryption turned on."""
    for make in new_members(s3, tmp_path):

        def with_keys(*keys, engine="Valkey", make=make):
            member = make(engine)
            if keys:
                member.use_keys(*(key.text for key in keys))
                member.ask()
            return member

        yield with_keys


@pytest.fixture(scope="module")
def key():
    return new_key()


@pytest.fixture(scope="module")
def other_key():
    return new_key()


def key_ids(member):
    """Returns the key ID of each snapshot and segment, by name. It is empty for one that is not encrypted."""
    return {name: key_id_in(name) for name in member.store.names() if not name.endswith(".json")}


def flipped(content, offset):
    return content[:offset] + bytes([content[offset] ^ 1]) + content[offset + 1 :]


def documented_scripts():
    """Returns the manual's commands that restore a backup by hand, and those that restore a timeline."""
    manual = (ROOT / "docs/store-format.md").read_text().partition("## Restoring by hand")[2]
    return re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)


def pasted(script, folder):
    """Runs commands as a reader's shell does, which does not stop at the first error. Returns all their output."""
    return shell(f"set +e +o pipefail\nexec 2>&1\n{script}\ntrue", folder=folder)


def test_an_encrypted_bucket_restores_and_shows_no_key_or_value(new, key):
    member, control = primary(new(key)), new()
    control.history = "ff"
    for each in (member, primary(control)):
        each.client.set(SECRET_KEY, SECRET_VALUE)
        rewrite(each.client)
        each.client.append(SECRET_KEY, SECRET_VALUE)
    first = mark(member, "a")
    assert back_up(member)["keyId"] == key.id
    assert "keyId" not in back_up(control)
    member.client.set("last", 1)
    before_flush = digest(member.client)
    member.client.flushall()
    last = mark(member, "b")[0]
    for each in (member, control):
        reach(each, last)
        eventually(lambda each=each: len(catalog.timelines_of(each.store)[0].bases) == 2, "the second base")
        each.__exit__()

    targets = ({"time": first[0]}, {"from_backup": True}, {"before_flush": True})
    digests = [restored(new(key), id=member.history, **target) for target in targets]
    assert digests == [first[1], first[1], before_flush]
    public = shell("age-keygen -y", key.text.encode()).decode().strip()
    assert revealing(objects_in(member.store), SECRET_KEY, SECRET_VALUE, "a:string", public, "AGE-SECRET") == []
    # The same search finds the data in each kind of object that is not encrypted.
    found = revealing(objects_in(control.store), SECRET_VALUE)
    assert {re.search("backups|bases|log", name)[0] for name in found} == {"backups", "bases", "log"}
    formats = [
        {(each.store / name).read_record()["format"] for name in each.store.names() if name.endswith(".json")}
        for each in (member, control)
    ]
    assert formats == [{2}, {1}]


def test_the_documented_restore_by_hand_works(new, key, other_key):
    member = primary(new(key, engine="Redis"))
    member.client.set("large", LARGE)
    mark(member, "a")
    back_up(member)
    in_backup = digest(member.client)
    reach(member, (marked := mark(member, "b"))[0])
    member.__exit__()
    from_backup, from_timeline = documented_scripts()

    def copy_of(objects):
        copy = new(engine="Redis")
        for name, content in objects.items():
            (copy.mounts.data / name).parent.mkdir(parents=True, exist_ok=True)
            (copy.mounts.data / name).write_bytes(content)
        (copy.mounts.data / "key.txt").write_text(key.text + other_key.text)
        return copy

    def loaded(script, objects, *flags):
        copy = copy_of(objects)
        shell(script, folder=copy.mounts.data)
        assert copy.boot(*flags).poll() is None, copy.log("server")
        return digest(copy.client)

    def refused(script, objects, result):
        folder = copy_of(objects).mounts.data
        pasted(script, folder)
        return not (folder / result).exists()

    backup = objects_in(member.store / "backups/nightly-1")
    assert loaded(from_backup, backup, "--appendonly", "no") == in_backup
    assert refused(from_backup, {name: content[:-1] for name, content in backup.items()}, "dump.rdb")
    timeline = objects_in(catalog.timelines_of(member.store)[0].store)
    assert loaded(from_timeline, timeline) == marked[1]

    last = max(name for name in timeline if name.startswith("log/"))
    assert refused(from_timeline, timeline | {last: timeline[last][:-1]}, MANIFEST)

    plain = shell("age -d -i key.txt", timeline.pop(last), copy_of({}).mounts.data)
    assert loaded(from_timeline, timeline | {last.partition(".zst")[0] + ".zst": plain}) == marked[1]


@pytest.mark.parametrize("missing", [None, 0, 1, 2])
def test_the_documented_restore_by_hand_refuses_a_copy_that_lacks_a_segment(tmp_path, missing):
    fixture = Path(__file__).with_name("format-2")
    copy = shutil.copytree(next(fixture.glob("*/timelines/*")), tmp_path / "copy")
    shutil.copy(fixture / "test-keys.txt", copy / "key.txt")
    if missing is not None:
        sorted(max(copy.glob("log/*")).iterdir())[missing].unlink()  # These three segments follow the last base.
    output = pasted(documented_scripts()[1], copy)
    assert ((copy / MANIFEST).exists(), b"lacks" in output) == (missing is None, missing is not None), output


def test_after_a_rotation_old_data_needs_the_old_key_and_the_latest_does_not(new, key, other_key):
    member = primary(new(key))
    old = mark(member, "old")
    back_up(member, "old-1")
    reach(member, old[0])
    member.use_keys(key.text, other_key.text)
    # There is no write now, so only the sidecar's own request can lead to a new base.
    eventually(lambda: len(catalog.timelines_of(member.store)[0].bases) == 2, "a base with the new key")
    assert back_up(member, "new-1")["keyId"] == other_key.id
    latest = mark(member, "new")
    assert (len(reach(member, latest[0])), member.sidecar.poll(), member.client.info()["aof_rewrites"]) == (1, None, 1)
    member.__exit__()

    old_targets = ({"time": old[0]}, {"from_backup": True, "backup": "old"})
    assert [restored(new(key, other_key), **target) for target in old_targets] == [old[1]] * 2
    assert restored(new(other_key)) == latest[1]
    for target in old_targets:
        reason, message = refusal(new(other_key), **target)
        assert (reason, f"the ID {key.id}" in message, other_key.id in message) == ("WrongEncryptionKey", True, True)
    assert "set store.encryption.keySecret" in refusal(new())[1]
    without_secret = new()
    without_secret.use_keys()
    assert refusal(without_secret)[0] == "EncryptionKeyMissing"

    # Neither a lookup nor a deletion needs a key.
    assert without_secret.run("lookup", name="", backup="old-1")["keyId"] == key.id
    assert without_secret.run("delete", id=member.history, backup="old-1") == {"deleted": 2}


def test_a_timeline_continues_when_encryption_is_turned_on_and_off_and_never_without_a_usable_key(new, key):
    member = primary(new())
    plain_task, marks = member.task, [mark(member, "plain")]
    back_up(member, "plain-1")
    reach(member, marks[0][0])
    member.use_keys()
    member.ask()
    eventually(lambda: report_of(member).reason == "EncryptionKeyMissing", "the missing key to be reported")
    before = key_ids(member)
    member.client.set(SECRET_KEY, SECRET_VALUE)
    marks.append(mark(member, "waiting"))
    rewrite(member.client)
    assert back_up(member)["reason"] == "EncryptionKeyMissing"
    member.use_keys(key.text, key.text.strip()[:-1])
    eventually(lambda: report_of(member).reason == "EncryptionKeyInvalid", "the malformed key to be reported")
    assert back_up(member)["reason"] == "EncryptionKeyInvalid"
    assert (key_ids(member), report_of(member).is_upload_failing) == (before, True)
    assert member.client.info()["sync_full"] == 1  # Only the first backup made the server fork.

    member.use_keys(key.text)
    marks.append(mark(member, "encrypted"))
    reach(member, marks[-1][0])
    assert {key_id for name, key_id in key_ids(member).items() if name not in before} == {key.id}
    assert revealing(objects_in(member.store), SECRET_KEY, SECRET_VALUE) == []
    member.task = plain_task
    member.ask()
    eventually(lambda: not catalog.timelines_of(member.store)[0].head.key_id, "encryption to be off")
    marks.append(mark(member, "plain again"))
    assert len(reach(member, marks[-1][0])) == 1
    member.__exit__()

    (timeline,) = catalog.timelines_of(member.store)
    assert timeline.head.format == 2
    assert [restored(new(key), time=moment) for moment, _ in marks] == [expected for _, expected in marks]
    assert restored(new(key), from_backup=True) == restored(new(), from_backup=True) == marks[0][1]


def test_a_changed_byte_in_any_object_is_damage_and_never_a_wrong_key(new, key):
    member = primary(new(key))
    for tag in "ab":
        reach(member, moment := mark(member, tag)[0])
    back_up(member)
    member.__exit__()
    objects = objects_in(member.store)
    assert {name.rpartition(".")[2] for name in objects} == {"json", "age"}
    for name, whole in objects.items():
        target = {"from_backup": True} if name.startswith("backups/") else {"time": moment}
        # Byte 50 of an age file is in the part of its header that says which key opens it.
        for offset in (50, len(whole) - 5):
            (member.store / name).write([flipped(whole, offset)])
            assert refusal(new(key), **target)[0] == "DamagedArchive", (name, offset)
        (member.store / name).write([whole])


def test_a_download_notices_every_change_and_leaves_no_thread_behind(new, key, monkeypatch):
    folder, threads = new(key).store, set(threading.enumerate())
    stored, another = (folder / object_name(name, key.id) for name in ("one.rdb.zst", "two.rdb.zst"))

    def download(size):
        with TemporaryFile() as file:
            blobs.download(stored, file.fileno(), 0, size)
            return file.read()

    def assert_damaged(size, *contents):
        for content in contents:
            stored.write([content])
            with pytest.raises(Damaged):
                download(size)

    blobs.upload(stored, [b"small"], 5)
    whole = b"".join(stored.read())
    assert download(5) == b"small"
    assert_damaged(5, *(flipped(whole, offset) for offset in range(len(whole))))

    for each in (stored, another):
        blobs.upload(each, [LARGE], len(LARGE))
    whole = b"".join(stored.read())
    first_chunk = whole.index(b"\n", whole.index(b"\n--- ") + 1) + 1 + 16
    unencrypted = shell("zstd", LARGE)
    cuts = [whole[:end] for end in (0, 100, first_chunk, first_chunk + 20 * (2**16 + 16), -1)]
    assert_damaged(len(LARGE), *cuts, whole + b"x", flipped(whole, 2**20), unencrypted, b"".join(another.read()))
    stored.write([whole])
    assert download(len(LARGE)) == LARGE
    assert_damaged(10, whole)

    def breaking(*_):
        yield whole[: 7 * 2**20]
        raise Fault("StoreUnavailable", "object storage does not respond")

    # pyrage replaces these exceptions, which would make an outage look like damage, or a cut upload like a whole one.
    with pytest.raises(Fault, match="does not respond"):
        blobs.upload(another, breaking(), 0)
    with pytest.raises(ValueError, match="does not match the key"):
        blobs.upload(folder / "plain.rdb.zst", [b"data"], 4)
    monkeypatch.setattr(Store, "read", breaking)
    with pytest.raises(Fault, match="does not respond"):
        download(len(LARGE))
    assert set(threading.enumerate()) - threads == set()


def test_retention_prunes_without_the_key_and_the_first_release_leaves_encrypted_data_alone(new, key):
    try:
        released = RELEASES[0].source() / "operator"
    except Unavailable as reason:
        pytest.skip(str(reason))
    member = primary(new(key))
    reach(member, mark(member, "a")[0])
    back_up(member)
    member.sidecar.kill()
    encrypted = {name for name in member.store.names() if name.startswith("timelines/")}
    member.task = replace(member.task, store=new().task.store)
    member.promote(epoch=2)

    def start_released(each, command, **fields):
        each.ask(**fields)
        arguments = [sys.executable, "-m", "keelhold.archive", command, f"--root={each.mounts.root}"]
        return subprocess.Popen(arguments, env=os.environ | {"PYTHONPATH": str(released), "POD_IP": each.address})

    for target in ({}, {"from_backup": True}):
        copy = new(key)
        assert start_released(copy, "restore", owner="test", **target).wait() == 3
        assert json.loads(copy.mounts.result.read_text())["reason"] == "UnknownFormat"
    for spool in member.mounts.data.glob("archive-spool/*/identity.json"):
        spool.unlink()
    with start_released(member, "ship", max_age=1) as sidecar:
        try:
            eventually(lambda: report_of(member).reason == "UnknownFormat", "the first release's retention to refuse")
        finally:
            sidecar.kill()
    assert encrypted <= set(member.store.names())

    (member.mounts.root / task.TASK_PATH.lstrip("/") / task.KEY_FILE).unlink()
    member.ask(max_age=8)
    member.start("ship")
    eventually(lambda: encrypted.isdisjoint(member.store.names()), "retention to delete the encrypted timeline")


def test_what_format_2_stored_still_restores(new):
    fixture = Path(__file__).with_name("format-2")
    for case in upload_fixture(new(), fixture):
        copy = new()
        copy.use_keys((fixture / "test-keys.txt").read_text())
        restored(copy, **case["target"])
        assert strings_in(copy) == case["keys"]


def test_what_format_2_stored_for_a_cluster_still_restores(s3, tmp_path):
    fixture = Path(__file__).with_name("format-2-cluster")
    with Shards(tmp_path, s3, "Valkey", keys=[(fixture / "test-keys.txt").read_text()]) as shards:
        for case in upload_fixture(shards.new(), fixture):
            assert shards.restore(1, **case["target"]) == case["keys"]
