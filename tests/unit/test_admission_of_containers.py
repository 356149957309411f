"""Tests that the administrator's policy covers init containers and the exporter, as it does sidecars."""

from keelhold.settings import Settings
from keelhold_webhooks.policy import Policy
from tests.support.reviews import answer, faults

POLICY = Policy.of(Settings(allowed_images="registry.example.com/*"))
ALLOWED = {"name": "prepare", "image": "registry.example.com/tools:1"}


def test_an_init_container_needs_an_allowed_image_and_no_privileges():
    containers = [ALLOWED, {"name": "other", "image": "busybox", "securityContext": {"runAsUser": 0, "runAsGroup": 0}}]
    found = faults({"pod": {"initContainers": containers}}, policy=POLICY)
    ends = ("image", "securityContext.runAsUser", "securityContext.runAsGroup")
    assert found.keys() == {f"spec.pod.initContainers[1].{end}" for end in ends}


def test_the_exporter_needs_the_default_image_or_an_allowed_one():
    images = (None, Settings.exporter_image, ALLOWED["image"], "oliver006/redis_exporter:latest")
    found = [list(faults({"metrics": {"enabled": True, "image": image}}, policy=POLICY)) for image in images]
    assert found == [[], [], [], ["spec.metrics.image"]]


def test_an_init_container_that_can_write_the_data_gets_a_warning():
    def warnings(**mount):
        container = ALLOWED | {"volumeMounts": [{"name": "data", "mountPath": "/data", **mount}]}
        return str(answer("validate", {"pod": {"initContainers": [container]}}).get("warnings"))

    assert ["can lose data" in each for each in (warnings(), warnings(readOnly=True))] == [True, False]
