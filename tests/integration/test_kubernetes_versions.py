"""The manifests install, and the CRDs accept and refuse the same objects, on the supported Kubernetes versions."""

import json

import pytest
import yaml

from hack.codegen.generate import dump_yaml
from hack.deploy import installer
from hack.infra.controlplane import ControlPlane
from hack.infra.kube import NAMESPACE, Kube
from hack.infra.products import PRODUCTS
from hack.testkit.group import Group
from hack.testkit.handle import Handle, eventually
from hack.toolchain.tools import KUBERNETES_RELEASES
from keelhold.api import MODELS
from keelhold.api.backup import RedisBackup
from keelhold.api.cluster import RedisCluster
from keelhold.api.redis import Redis
from keelhold.api.user import RedisUser
from keelhold.runtime.client import path_of
from keelhold.runtime.errors import Invalid
from tests.support.schema_cases import BAD_CHANGES, BAD_CLUSTER_SPECS, BAD_CONFIGS, BAD_SPECS, SAMPLES


@pytest.fixture(scope="module")
def manifests():
    return [
        document for product in PRODUCTS for document in installer.render("localhost/keelhold:test", product=product)
    ]


@pytest.fixture(scope="module", params=["1.29", "1.31", "1.33", "1.34"])
def server(request, tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("api"), release=KUBERNETES_RELEASES[request.param]) as plane:
        kube = Kube(plane.kubeconfig)
        assert kube.call("GET", "/version")["gitVersion"].startswith(f"v{request.param}.")
        yield kube


@pytest.fixture(scope="module")
def installed(server, manifests):
    """Returns the manifests as the server stored them. It removes the webhooks, because nothing serves them."""
    stored = server.kubectl("apply", "--server-side", "--output=json", "--filename=-", stdin=dump_yaml(*manifests))
    server.kubectl("delete", "mutatingwebhookconfiguration,validatingwebhookconfiguration", "--all")
    server.kubectl("wait", "--for=condition=Established", "crd", "--all")
    return json.loads(stored)["items"]


def dropped_fields(sent, stored, path):
    if isinstance(sent, dict):
        for name, value in sent.items():
            if name in stored:
                yield from dropped_fields(value, stored[name], f"{path}.{name}")
            elif value:
                yield f"{path}.{name}"
    elif isinstance(sent, list):
        for index, (ours, theirs) in enumerate(zip(sent, stored, strict=True)):
            yield from dropped_fields(ours, theirs, f"{path}[{index}]")


def test_no_field_of_the_manifests_is_dropped(manifests, installed):
    """A server drops a field silently while its feature gate is off."""
    pairs = zip(manifests, installed, strict=True)
    assert [path for sent, stored in pairs for path in dropped_fields(sent, stored, sent["kind"])] == []


def test_every_sample_is_created(server, installed):
    created = set()
    for sample in SAMPLES:
        body = yaml.safe_load(sample.read_text())
        (kind,) = (model.kind for model in MODELS if model.kind.name == body["kind"])
        server.create(NAMESPACE, None, sample.stem)
        created.add(server.call("POST", f"{path_of(kind, sample.stem)}?fieldValidation=Strict", body)["kind"])
    assert created == {model.kind.name for model in MODELS}


def test_bad_specs_are_refused_with_the_same_messages(server, installed):
    # Where the key holds a line break, the server falls back on the message that names no key.
    configs = [({"config": c}, f"spec.config.*({said}|a key is not a valid parameter name)") for c, said in BAD_CONFIGS]
    named = ({"config": {"hz": 1, "max memory": 1}}, "max memory is not a valid parameter name")
    for spec, said in (*BAD_SPECS, *configs, named):
        with pytest.raises(Invalid, match=said):
            Group(server, "default", "refused").create(**spec)


def test_changes_that_would_lose_data_are_refused(server, installed):
    group = Group(server, "default", "shop").create()
    server.patch(Redis.kind, "default", "shop", {"status": {"primary": "shop-0", "volumeSize": "2Gi"}}, "status")
    for change, said in BAD_CHANGES:
        with pytest.raises(Invalid, match=said):
            group.edit(**change)


def test_a_cluster_has_the_same_rules_and_those_of_cluster_mode(server, installed):
    cluster = Handle(server, "default", "carts", RedisCluster.kind)
    for spec, said in BAD_CLUSTER_SPECS:
        with pytest.raises(Invalid, match=said):
            cluster.create(**spec)
    cluster.create()
    server.patch(RedisCluster.kind, "default", "carts", {"status": {"writeQuorum": 1, "volumeSize": "2Gi"}}, "status")
    for change, said in BAD_CHANGES:
        with pytest.raises(Invalid, match=said):
            cluster.edit(**change)
    server.kubectl("scale", "rediscluster", "carts", "--namespace=default", "--replicas=5")
    assert cluster.body()["spec"]["shards"] == 5


@pytest.mark.parametrize(("model", "change"), [(RedisUser, {"rules": ["+get"]}), (RedisBackup, {"keep": True})])
def test_an_object_that_was_stored_before_references_had_a_kind_can_be_updated(server, installed, model, change):
    (current,) = (each["spec"] for each in installed if each["metadata"]["name"] == model.kind.resource)
    earlier = json.loads(json.dumps(current))
    spec_schema = earlier["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    del spec_schema["properties"]["redisRef"]["properties"]["kind"]
    handle, reference = Handle(server, "default", "old", model.kind), {"name": "shop"}

    def install(spec, expected):
        server.kubectl("patch", "crd", model.kind.resource, "--type=merge", f"--patch={json.dumps({'spec': spec})}")
        probe = {"apiVersion": model.kind.api_version, "kind": model.kind.name, "metadata": {"name": "probe"}}
        request = ("POST", f"{path_of(model.kind, 'default')}?dryRun=All", probe | {"spec": {"redisRef": reference}})
        eventually(lambda: server.call(*request)["spec"]["redisRef"] == expected, "the schema to take effect")

    install(earlier, reference)
    handle.create(redisRef=reference)
    install(current, reference | {"kind": "Redis"})
    handle.edit(**change)
    assert handle.body()["spec"].items() >= (change | {"redisRef": reference | {"kind": "Redis"}}).items()
    with pytest.raises(Invalid, match="cannot change"):
        handle.edit(redisRef={"kind": "RedisCluster"})


def test_the_largest_config_fits_the_budget_for_running_the_rules(server, installed):
    config = {"MaxMemory": 1000, "appendfsync": "Always"} | {f"parameter-{n}": "v" * 4096 for n in range(198)}
    assert Group(server, "default", "large").create(config=config).body()["spec"]["config"] == config
