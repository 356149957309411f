"""Tests `spec.modules` with a real module."""

import shutil
import subprocess
from pathlib import Path

import pytest

from hack.testkit.handle import eventually
from keelhold.redis import names
from keelhold.redis.members.diagnosis import ADVICE
from keelhold.redis.members.pods import MemberPod
from keelhold.runtime.errors import Invalid
from keelhold.runtime.kinds import POD
from keelhold.runtime.objects import dig
from tests.support.access import members
from tests.support.cli import back_up
from tests.support.data import primary_client, writing


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("building the test's module needs a C compiler, and `cc` is not on PATH")
    path, source = (
        tmp_path_factory.mktemp("module") / "counter.so",
        Path(__file__).parents[1] / "support/counter_module.c",
    )
    subprocess.run(["cc", "-shared", "-fPIC", "-o", path, source], check=True)
    return {"path": str(path), "args": ["LIMIT", "-1"]}


def loaded(group):
    """Returns the arguments of the module in each member that has it."""
    lists = [group.admin(member).execute_command("MODULE", "LIST") for member in members(group)]
    return [fields[-1] for modules in lists for fields in modules if fields[1] == "counter"]


def exit_of(pod):
    return dig(MemberPod(pod).container_status(names.CONTAINER), "lastState", "terminated")


def wait_for_new_pods(group, before):
    eventually(lambda: not set(before.values()) & set(group.uids(POD).values()), "every pod to be replaced")
    return group.wait_until_ready()


def test_a_module_is_added_under_load_and_is_unloaded_only_after_a_confirmation(group, module):
    before = group.create(size=3).wait_until_ready().uids(POD)
    with writing(group) as writer:
        group.edit(modules=[module])
        wait_for_new_pods(group, before)
    assert (writer.result().lost_acknowledged, loaded(group)) == (0, [["LIMIT", "-1"]] * 3)

    before = group.uids(POD)
    group.edit(modules=None)
    message, generation = group.wait_for("ModuleRemovalHeld")["message"], group.body()["metadata"]["generation"]
    assert f"{names.CONFIRM_MODULE_REMOVAL}={generation}" in message
    group.kube.delete(POD, group.namespace, replaced := group.replicas[0])
    eventually(lambda: group.uids(POD).get(replaced) not in (None, before[replaced]), "a new pod")
    eventually(lambda: len(loaded(group)) == 3, "the new pod to have the module too")
    assert group.uids(POD)[group.primary] == before[group.primary]
    before = group.uids(POD)
    group.annotate({names.CONFIRM_MODULE_REMOVAL: str(generation)})
    assert (loaded(wait_for_new_pods(group, before)), group.status("modules") or None) == ([], None)


def test_a_module_and_a_parameter_that_the_old_servers_lack_are_added_in_one_edit(group, module):
    before = group.create(size=2).wait_until_ready().uids(POD)
    group.edit(modules=[module], config={"counter.step": 5})
    primary = wait_for_new_pods(group, before).primary
    assert group.admin(primary).config_get("counter.step") == {"counter.step": "5"}


def test_a_wrong_path_stops_one_replica_and_can_be_undone_without_a_confirmation(group):
    primary = group.create(size=3).wait_until_ready().primary
    uid = group.uids(POD)[primary]
    group.edit(modules=[{"path": "/usr/lib/missing.so"}])
    (ended,) = eventually(lambda: [each for pod in group.children(POD).values() if (each := exit_of(pod))], "an exit")
    assert "cannot load the module /usr/lib/missing.so" in ADVICE.last_words(names.CONTAINER, ended)
    # Had the module loaded, this member could now be a replica of a primary that uses it.
    behaviour = group.admin(primary).config_get("propagation-error-behavior")
    assert behaviour == {"propagation-error-behavior": "panic-on-replicas"}
    group.edit(modules=None)
    assert group.wait_until_ready().uids(POD)[primary] == uid


def test_the_servers_that_verify_a_backup_and_check_an_image_load_the_module_too(group, module, store, kube):
    group.create(size=1, modules=[module], backup={"store": store}).wait_until_ready()
    assert primary_client(group).execute_command("COUNTER.ADD", "key") == 1
    eventually(lambda: group.status("modules"), "the module in status")
    backup, code = back_up(group)
    assert (code, backup.status("verification", "result")) == (0, "Passed")

    Path(module["path"]).rename(moved := f"{module['path']}.moved")
    try:
        group.edit(image="docker.io/valkey/valkey:9.1")
        assert f"cannot load the module {module['path']}" in group.wait_for("ImageRefused")["message"]
    finally:
        Path(moved).rename(module["path"])


@pytest.mark.parametrize(
    "entry",
    [
        {"path": "/data/own.so"},
        {"path": "/usr/../data/own.so"},
        {"path": "own.so"},
        {"path": "/a.so", "args": ["--dir"]},
    ],
    ids=str,
)
def test_a_module_outside_the_image_and_an_argument_that_is_a_parameter_are_refused(group, entry):
    with pytest.raises(Invalid, match=r"spec\.modules"):
        group.create(modules=[entry])
