"""Tests `kubectl keelhold convert`: what it carries over, what it lists, and that admission accepts the result."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from keelhold.api.user import RedisUser
from keelhold.cli import app
from tests.support.reviews import faults

BITNAMI = """
global: {storageClass: fast, imagePullSecrets: [registry]}
auth:
  password: hunter2
  acl: {enabled: true, userSecret: logins, users: [{username: App_1, keys: "~app:*", commands: +@read}]}
sentinel: {enabled: true, masterSet: shop, quorum: 2}
commonConfiguration: |-
  # The parameters of every server.
  appendonly yes
  save 900 1
  save 300 10
  requirepass hunter2
  rename-command KEYS ""
replica:
  replicaCount: 5
  resourcesPreset: large
  extraFlags: [--maxmemory-policy allkeys-lru, --maxmemory, 1gb]
  persistence: {size: 20Gi, annotations: {example.com/snapshots: daily}}
  nodeSelector: {disk: ssd}
  podAnnotations: {checksum: "{{ .Release.Revision }}"}
  livenessProbe: {enabled: false, periodSeconds: 5}
  sidecars: [{name: a, image: a}, {name: b, image: b, volumeMounts: [{name: redis-data, mountPath: /data}]}]
metrics: {enabled: true, serviceMonitor: {enabled: true}}
invented: {by: a newer chart}
"""
SPOTAHOME = """
apiVersion: databases.spotahome.com/v1
kind: RedisFailover
metadata: {name: shop, namespace: prod, labels: {team: web}}
spec:
  auth: {secretPath: login}
  sentinel: {replicas: 3}
  redis:
    replicas: 3
    resources: {requests: {cpu: 0.5}, limits: {memory: 1Gi}}
    customConfig: [maxclients 100, replica-read-only no]
    customCommandRenames: [{from: flushall, to: ""}, {from: keys, to: hunter2}]
    storage:
      persistentVolumeClaim: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}}}
"""
OPSTREE = """
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata: {name: shop}
spec:
  clusterSize: 3
  kubernetesConfig:
    image: quay.io/opstree/redis:v7
    resources: {limits: {memory: 1000Mi}}
    redisSecret: {name: login, key: password}
  redisConfig: {maxMemoryPercentOfLimit: 40}
  redisExporter: {enabled: true}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisSentinel
metadata: {name: watch}
spec:
  redisSentinelConfig: {redisReplicationName: shop, quorum: "2"}
---
{apiVersion: redis.redis.opstreelabs.in/v1beta2, kind: RedisCluster, metadata: {name: big}}
"""


def run(text, *flags):
    return CliRunner().invoke(app, ["convert", "-", *flags], input=text, catch_exceptions=False)


def converted(text, *flags):
    """Returns the manifests, which admission must accept, and the settings that were listed as not carried over."""
    result = run(text, *flags)
    assert (result.exit_code, "hunter2" in result.output) == (0, False), result.output
    manifests = list(yaml.safe_load_all(result.stdout))
    for manifest in manifests:
        model = {"model": RedisUser} if manifest["kind"] == "RedisUser" else {}
        assert faults(manifest["spec"], name=manifest["metadata"]["name"], **model) == {}
    listed = result.stderr.partition("Before you apply")[0].splitlines()
    return manifests, {line.removeprefix("  - ") for line in listed if line.startswith("  - ")}


def test_bitnami_values_with_sentinel():
    (redis, user), left = converted(BITNAMI, "--release=old", "--import", "--name=shop")
    assert redis["spec"] == {
        "engine": "Redis",
        "size": 5,
        "resources": {"requests": {"cpu": "1", "memory": "2Gi"}, "limits": {"cpu": "1500m", "memory": "3Gi"}},
        "persistence": {"size": "20Gi", "storageClassName": "fast", "annotations": {"example.com/snapshots": "daily"}},
        "config": {"save": "900 1 300 10", "maxmemory-policy": "allkeys-lru", "maxmemory": "1gb"},
        "auth": {
            "rules": ["-keys", "-flushdb", "-flushall"],
            "passwordSecret": {"name": "old-redis", "key": "redis-password"},
        },
        "pod": {
            "nodeSelector": {"disk": "ssd"},
            "imagePullSecrets": [{"name": "registry"}],
            "sidecars": [{"name": "a", "image": "a"}],
        },
        "sentinel": {"enabled": True, "masterName": "shop", "requirePassword": True},
        "service": {"aliases": ["old-redis"]},
        "metrics": {"enabled": True},
        "bootstrap": {
            "external": {
                "host": "old-redis",
                "sentinel": {"masterName": "shop"},
                "credentialsSecret": {"name": "old-redis"},
                "cutover": "Hold",
            }
        },
    }
    assert (user["metadata"]["name"], user["spec"]["rules"]) == ("shop-app-1", ["~app:*", "&*", "+@read"])
    assert left == {
        "commonConfiguration (requirepass)",
        "replica.sidecars (item 2)",
        "sentinel.quorum",
        "replica.podAnnotations",
        "replica.livenessProbe",
        "metrics.serviceMonitor",
        "invented",
    }


def test_the_defaults_of_the_charts_apply_where_the_values_are_silent():
    (redis,), left = converted("null", "--release=my-redis")
    primary = {"disableCommands": [], "service": {"type": "NodePort", "nodePorts": {"valkey": "30001"}}}
    (valkey,), _ = converted(json.dumps({"architecture": "standalone", "primary": primary}), "--release=a")
    assert (redis["spec"]["size"], redis["spec"]["service"], left) == (4, {"aliases": ["my-redis-master"]}, set())
    assert valkey["spec"] == {
        "engine": "Valkey",
        "size": 1,
        "persistence": {"size": "8Gi"},
        "auth": {"passwordSecret": {"name": "a-valkey", "key": "valkey-password"}},
        "service": {"aliases": ["a-valkey-primary"], "rw": {"type": "NodePort", "nodePort": 30001}},
    }


def test_a_value_that_keelhold_would_refuse_is_listed_and_the_rest_is_kept():
    values = (
        "redis: {sentinel: {enabled: true}, replica: {replicaCount: 9, nodeSelector: text, priorityClassName: high}}"
    )
    (redis,), left = converted(values, "--release=a", "--values-at=redis")
    assert (redis["spec"]["pod"], left) == (
        {"priorityClassName": "high"},
        {"redis.replica.replicaCount", "redis.replica.nodeSelector"},
    )


def test_what_could_harm_the_move_is_listed_and_a_label_without_a_value_is_kept():
    master = {"nodeSelector": {"worker": ""}, "service": {"type": "LoadBalancer"}, "extraFlags": ["--maxmemory 300mb"]}
    values = {"master": master, "commonLabels": {"app.kubernetes.io/instance": "old", "team": "web"}}
    values["tls"] = {"enabled": True, "autoGenerated": True}
    text = json.dumps({"global": {"storageClass": "fast"}, "redis": values})
    flags = ("--release=old", "--values-at=redis", "--engine=valkey")
    (redis,), left = converted(text, *flags)
    spec = redis["spec"]
    assert (spec["engine"], spec["service"]["aliases"]) == ("Valkey", ["old-redis-master"])
    assert spec["pod"] == {"nodeSelector": {"worker": ""}, "labels": {"team": "web"}}
    assert spec["persistence"]["storageClassName"] == "fast"
    assert left == {"redis.master.podLabels (app.kubernetes.io/instance)", "redis.tls.autoGenerated"}
    advice = run(text, *flags).stderr
    assert ("cannot be taken over" in advice, "more than half of the memory limit" in advice) == (True, True)


def test_a_redis_failover():
    (redis,), left = converted(SPOTAHOME, "--import")
    assert redis["metadata"] == {"name": "shop-keelhold", "namespace": "prod"}
    assert redis["spec"]["auth"] == {"rules": ["-flushall"], "passwordSecret": {"name": "login", "key": "password"}}
    assert (redis["spec"]["config"], redis["spec"]["persistence"]) == ({"maxclients": "100"}, {"size": "5Gi"})
    assert (redis["spec"]["service"]["aliases"], redis["spec"]["bootstrap"]["external"]["host"]) == (
        ["rfs-shop", "rfrm-shop"],
        "rfs-shop",
    )
    assert {name.partition(": ")[2] for name in left} == {
        "metadata.labels",
        "spec.sentinel",
        "spec.redis.customConfig (replica-read-only)",
        "spec.redis.customCommandRenames (item 2)",
    }


def test_a_redis_replication_with_its_sentinel():
    (redis,), left = converted(OPSTREE, "--import")
    spec = redis["spec"]
    assert (spec["persistence"], spec["config"], spec["metrics"]) == (
        {"mode": "None"},
        {"maxmemory": "400mb"},
        {"enabled": True},
    )
    assert (spec["sentinel"]["masterName"], spec["service"]["aliases"]) == (
        "myMaster",
        ["shop-master", "watch-sentinel"],
    )
    assert left == {
        "RedisReplication shop: spec.kubernetesConfig.image",
        "RedisSentinel watch: spec.redisSentinelConfig.quorum",
        "RedisCluster big",
    }


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
REFUSED = {
    "no release": (BITNAMI, "--release"),
    "a template": ("auth:\n  password: hunter2: {{ x }}", "at line 2"),
    "nothing": ("\n", "the input is empty"),
    "a list": ("- a", "not a map"),
    "another chart": ("redis: {auth: {}}", "--values-at"),
    "another kind": ("kind: Secret", "only these kinds: Secret"),
    "no name": (SPOTAHOME.replace("name: shop, ", ""), "metadata.name"),
    "a long name": (SPOTAHOME.replace("shop", "s" * 45), "--name"),
    "binary": (b"\xff\xfe\x00", "not valid YAML"),
    "too large": ("a: " + "b" * 2**20, "larger than 1 MiB"),
    "expanding anchors": (BOMB, "more than 100,000 values"),
    "an anchor in itself": ("a: &a [*a]", "contains itself"),
}


@pytest.mark.parametrize(("text", "remedy"), REFUSED.values(), ids=REFUSED)
def test_input_that_cannot_be_converted_gets_one_error_with_the_remedy(text, remedy):
    result = run(text)
    assert (result.exit_code, result.stdout, result.stderr.count("\n"), "hunter2" in result.stderr) == (1, "", 1, False)
    assert remedy in result.stderr


def paths_in(node, path=()):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield from ((*path, key), *paths_in(child, (*path, key)))


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.sampled_from([BITNAMI, SPOTAHOME, OPSTREE]), st.data())
def test_a_value_of_the_wrong_type_anywhere_never_crashes_the_command(text, data):
    documents = list(yaml.safe_load_all(text))
    *parents, last = data.draw(st.sampled_from(list(paths_in(documents))))
    node = documents
    for key in parents:
        node = node[key]
    node[last] = data.draw(st.sampled_from([None, True, -1, 0.5, "", "a b'", [], [1], [{}], {"a": None}, {"name": 1}]))
    result = run("\n---\n".join(map(json.dumps, documents)), "--release=old", "--import")
    assert result.exit_code == 0 or result.stderr.startswith("error: ")
