"""Tests `spec.persistence.maxSize`. The tests act as the storage provider, by setting each PVC's capacity."""

import json
import time

import pytest

from hack.testkit.handle import eventually
from keelhold.archive.faults import REFUSAL_EXIT_CODE
from keelhold.runtime.kinds import CLAIM, JOB, POD
from keelhold.runtime.objects import condition_of, controller_of, is_deleting, uid_of
from tests.support.data import primary_client
from tests.support.volumes import fill_volumes, growth_condition, requested_sizes, set_capacity

MEBIBYTE = 2**20
engines = pytest.mark.parametrize("engine", ["Valkey", "Redis"])


def lengthen_aof(group, mebibytes):
    """Overwrites one key, so that the AOF grows and the data does not."""
    client = primary_client(group)
    for _ in range(mebibytes * 8):
        client.set("large", "x" * (MEBIBYTE // 8))


def wait_for_sizes(group, *sizes):
    eventually(lambda: requested_sizes(group) == list(sizes), lambda: f"{sizes}, and not {requested_sizes(group)}")


def wait_for_event(group, reason, text, kind="Normal"):
    def found():
        return any((e["reason"], e["type"]) == (reason, kind) and text in e["message"] for e in group.events())

    eventually(found, lambda: f"the Event {reason} with {text!r} among {[e['message'] for e in group.events()]}")


@engines
def test_volumes_grow_up_to_the_bound_and_new_members_get_the_grown_size(group, engine):
    persistence = {"size": "32Mi", "maxSize": "96Mi"}
    first = group.create(size=1, engine=engine, persistence=persistence).wait_until_ready().primary
    set_capacity(group, first, "32Mi")
    assert growth_condition(group, "BelowMaxSize")["message"] == "The PVCs may grow up to 96Mi."
    spec = group.body()["spec"]

    lengthen_aof(group, 26)
    wait_for_sizes(group, "64Mi")
    wait_for_event(group, "VolumeExpanding", f"PVC {first} is being expanded from 32Mi to 64Mi. Pod {first} needs")
    group.wait_for("VolumeGrowing")
    assert "expanded to 64Mi" in growth_condition(group, "BelowMaxSize")["message"]
    assert (group.body()["spec"], group.status("volumeSize")) == (spec, "64Mi")

    # A provider refuses to modify a volume while the last modification is running.
    lengthen_aof(group, 26)
    group.edit(size=2, persistence=persistence)
    eventually(lambda: group.status("readyMembers") == 2, "the new member to be in sync")
    assert requested_sizes(group)[0] == "64Mi"
    set_capacity(group, first, "64Mi")
    wait_for_sizes(group, "96Mi", "96Mi")
    set_capacity(group, first, "96Mi")
    assert growth_condition(group, "MaxSizeReached")["status"] == "False"
    wait_for_event(group, "MaxSizeReached", "spec.persistence.maxSize, which is 96Mi", "Warning")
    replica = group.wait_until_ready().replicas[0]

    # The data still needs the room after growth has been turned off.
    old = group.uids(CLAIM)[replica]
    group.edit(persistence={"maxSize": None})
    group.annotate({"keelhold.io/replace": replica})
    eventually(lambda: group.uids(CLAIM).get(replica, old) != old, "the replica's new PVC")
    assert (requested_sizes(group), condition_of(group.body(), "VolumesCanGrow")) == (["96Mi", "96Mi"], {})


@engines
def test_a_volume_that_other_files_have_filled_grows_too(group, node, engine):
    group.create(size=1, engine=engine, persistence={"size": "1Gi", "maxSize": "9Gi"}).wait_until_ready()
    set_capacity(group, group.primary, "1Gi")
    fill_volumes(group, node, group.primary)
    primary_client(group).incr("counter")
    wait_for_event(group, "VolumeExpanding", "cannot write to its AOF: File too large.")
    node.limit_file_size(group.namespace, group.primary)
    set_capacity(group, group.primary, "2Gi")
    assert requested_sizes(group.wait_until_ready()) == ["2Gi"]


def test_a_storage_class_that_cannot_expand_is_reported_and_the_group_stays_ready(group):
    group.create(size=1, persistence={"size": "8Mi", "maxSize": "1Gi", "storageClassName": "fixed"}).wait_until_ready()
    lengthen_aof(group, 7)
    refusal = growth_condition(group, "VolumeCannotGrow")
    assert (refusal["status"], "must support resize" in refusal["message"]) == ("False", True)
    wait_for_event(group, "VolumeCannotGrow", "must support resize", "Warning")
    assert requested_sizes(group.wait_until_ready()) == ["8Mi"]


def test_a_fifth_step_waits_until_the_first_is_a_day_old(group, kube):
    def record_steps(first):
        steps = {"keelhold.io/expanded-at": ",".join(str(int(first) + step) for step in range(4))}
        request = {"resources": {"requests": {"storage": "8Mi"}}}
        kube.patch(CLAIM, group.namespace, group.primary, {"metadata": {"annotations": steps}, "spec": request})

    group.create(size=1, persistence={"size": "7Mi", "maxSize": "12Mi"}).wait_until_ready()
    record_steps(time.time() - 3600)
    eventually(lambda: group.status("volumeSize") == "8Mi", "the operator to see the steps")
    lengthen_aof(group, 7)
    assert "4 times in 24 hours" in growth_condition(group, "VolumeGrowthDelayed")["message"]
    assert requested_sizes(group) == ["8Mi"]
    record_steps(time.time() - 24 * 3600 + 1)
    wait_for_sizes(group, "12Mi")


def test_a_restore_that_does_not_fit_is_tried_again_on_a_larger_volume(group, kube):
    """The stand-in node runs no pod that has a node selector, so the test reports how each Job has ended."""
    member, failed = f"{group.name}-0", set()

    def next_pod():
        job = group.child(JOB, f"{group.name}-restore")
        if job and not is_deleting(job) and uid_of(job) not in failed:
            owned = (p for p in kube.list(POD, group.namespace) if (controller_of(p) or {}).get("uid") == uid_of(job))
            return next(owned, None)
        return None

    def fail_for_lack_of_room():
        pod = eventually(next_pod, lambda: f"a new restore Job; the status is {group.status()}")
        failed.add(controller_of(pod)["uid"])
        fault = json.dumps({"reason": "VolumeTooSmall", "message": "the volume is too small for the data"})
        ended = {"terminated": {"exitCode": REFUSAL_EXIT_CODE, "message": fault}}
        containers = "initContainerStatuses" if pod["spec"].get("initContainers") else "containerStatuses"
        status = {"phase": "Failed", containers: [{"name": "archive", "state": ended, "restartCount": 0}]}
        kube.patch(POD, group.namespace, pod["metadata"]["name"], {"status": status}, "status")

    store = {"url": "s3://bucket/unused", "cloudIdentity": True}
    backup = {"name": "nightly", "source": {"name": "shop"}, "store": store}
    persistence = {"size": "64Mi", "maxSize": "1Gi"}
    group.create(size=1, persistence=persistence, bootstrap={"backup": backup}, pod={"nodeSelector": {"no": "node"}})
    eventually(lambda: group.child(CLAIM, member), "the PVC")
    kube.patch(CLAIM, group.namespace, member, {"spec": {"volumeName": member}})
    kube.patch(
        CLAIM, group.namespace, member, {"status": {"phase": "Bound", "capacity": {"storage": "64Mi"}}}, "status"
    )

    def grows_after_a_failure():
        fail_for_lack_of_room()
        eventually(next_pod, "the next Job")
        return requested_sizes(group) != ["64Mi"]

    # If the operator learns of the failure before it learns that the PVC is bound, it only repeats the Job.
    eventually(grows_after_a_failure, "the PVC to grow")
    wait_for_event(group, "VolumeExpanding", "from 64Mi to 1Gi. The data to restore did not fit.")

    # A Job that began before the volume had grown proves nothing about the new size.
    failed.add(controller_of(eventually(next_pod, "the Job that follows the expansion"))["uid"])
    set_capacity(group, member, "1Gi")
    fail_for_lack_of_room()
    group.wait_for("VolumeTooSmall")
    assert requested_sizes(group) == ["1Gi"]
