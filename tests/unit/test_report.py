"""Tests that `kubectl keelhold report` removes whatever a user could have put a secret into."""

from keelhold.api.redis import Redis
from keelhold.cli.logs import is_about
from keelhold.cli.redaction import is_about_a_foreign_container, redacted
from keelhold.redis.manifests.platform import Platform
from keelhold.redis.manifests.pod import member_pod
from keelhold.redis.manifests.transport import Listeners
from keelhold.runtime.objects import Key

SECRET = "hunter2"
CONTAINER = {
    "name": "helper",
    "image": "localhost/helper:1",
    "args": [SECRET],
    "env": [{"name": "KEELHOLD_TOKEN", "value": SECRET}],
    "livenessProbe": {"httpGet": {"httpHeaders": [{"name": "Authorization", "value": SECRET}]}},
}
BODY = {
    "metadata": {
        "name": "shop",
        "namespace": "prod",
        "uid": "1",
        "generation": 1,
        "annotations": {"kubectl.kubernetes.io/last-applied-configuration": SECRET, "keelhold.io/restart": "today"},
    },
    "spec": {
        "config": {"search-api-token": SECRET, "maxclients": 77},
        "modules": [{"path": "/usr/lib/search.so", "args": [SECRET]}],
        "connectionSecret": {"extraKeys": {"OTHER": SECRET}},
        "service": {"rw": {"annotations": {"balancer.example.com/key": SECRET}}},
        "pod": {
            "annotations": {"vault": SECRET},
            "sidecars": [CONTAINER],
            "initContainers": [CONTAINER],
            "volumes": [{"name": "share", "csi": {"volumeAttributes": {"password": SECRET}}}],
        },
    },
}


def test_neither_a_redis_nor_its_pod_keeps_a_secret_but_both_keep_what_explains_a_fault():
    pod = member_pod(Redis.model_validate(BODY), "shop-0", Platform({"Valkey": "valkey:9"}, "keelhold"), Listeners())
    pod["status"] = {"containerStatuses": [{"lastState": {"terminated": {"message": SECRET, "reason": "OOMKilled"}}}]}
    assert (SECRET in str(BODY), SECRET in str(pod), SECRET in str(redacted([BODY, pod]))) == (True, True, False)
    for kept in ("today", "77", "/usr/lib/search.so", "localhost/helper:1", "valkey:9", "OOMKilled", "512Mi"):
        assert kept in str(redacted([BODY, pod]))


def test_the_events_of_a_users_container_are_left_out():
    paths = ("spec.containers{helper}", "spec.containers{redis}", "")
    assert [is_about_a_foreign_container({"involvedObject": {"fieldPath": p}}) for p in paths] == [True, False, False]


def test_the_operators_lines_about_a_redis_with_a_longer_name_are_not_its_own():
    for line in (
        '{"level": "INFO", "object": "prod/%s"}',
        "2026-01-02 03:04:05,678 INFO    %s Created".replace("%s", "prod/%s"),
    ):
        assert [is_about(line % name, Key("prod", "shop")) for name in ("shop", "shop-2")] == [True, False]
