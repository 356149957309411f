"""Tests the manifests that are built for a Redis, and the parsing of the values that go into them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kubernetes.utils import parse_quantity as official_parse_quantity

from keelhold.api.access import ConnectionSecret
from keelhold.api.pod import PodOptions, Resources
from keelhold.api.quantity import parse_memory, parse_quantity
from keelhold.api.redis import Redis
from keelhold.api.sizing import container_resources
from keelhold.redis.manifests.accounts import Account
from keelhold.redis.manifests.config import quoted
from keelhold.redis.manifests.connection import ConnectionInfo
from keelhold.redis.manifests.credentials import Credentials, credentials_secret
from keelhold.redis.manifests.platform import Platform
from keelhold.redis.manifests.pod import member_pod, revision
from keelhold.redis.manifests.transport import Listeners
from keelhold.redis.members import stamps
from keelhold.redis.planner.observation import Stamp
from keelhold.runtime.objects import dig
from keelhold.runtime.secrets import value_of

PLATFORM = Platform({"Valkey": "example.com/valkey:1", "Redis": "example.com/redis:1"}, "example.com/keelhold:1")
TOLERATION = {"key": "dedicated", "operator": "Exists"}

# This maps each option to a test value and a function that finds the value in the pod. None means `pod.spec.<option>`.
POD_OPTIONS = {
    "labels": ({"team": "web"}, lambda pod: {"team": pod["metadata"]["labels"]["team"]}),
    "annotations": ({"a": "b"}, lambda pod: {"a": pod["metadata"]["annotations"]["a"]}),
    "nodeSelector": ({"disk": "ssd"}, None),
    "affinity": ({"podAntiAffinity": {}}, None),
    "tolerations": ([TOLERATION], None),
    "topologySpreadConstraints": ([{"topologyKey": "rack", "labelSelector": {}}], None),
    "schedulerName": ("other", None),
    "priorityClassName": ("high", None),
    "runtimeClassName": ("gvisor", None),
    "imagePullSecrets": ([{"name": "registry"}], None),
    "imagePullPolicy": ("Always", lambda pod: pod["spec"]["containers"][0]["imagePullPolicy"]),
    "serviceAccountName": ("cache", None),
    "securityContext": ({"fsGroup": 5}, lambda pod: {"fsGroup": pod["spec"]["securityContext"]["fsGroup"]}),
    "containerSecurityContext": (
        {"runAsUser": 5},
        lambda pod: {"runAsUser": pod["spec"]["containers"][0]["securityContext"]["runAsUser"]},
    ),
    "sidecars": ([{"name": "helper"}], lambda pod: [{"name": c["name"]} for c in pod["spec"]["containers"][1:]]),
    "initContainers": ([{"name": "prepare"}], lambda pod: [{"name": c["name"]} for c in pod["spec"]["initContainers"]]),
    "volumes": ([{"name": "scratch"}], lambda pod: pod["spec"]["volumes"][2:]),
}


def redis(status=None, **spec):
    metadata = {"name": "shop", "namespace": "prod", "uid": "1"}
    return Redis.model_validate({"metadata": metadata, "spec": spec, "status": status or {}})


@pytest.mark.parametrize("option", [field.alias for field in PodOptions.model_fields.values()])
def test_every_pod_option_reaches_the_pod_and_its_revision(option):
    value, find = POD_OPTIONS[option]
    pod = member_pod(redis(pod={option: value}), "shop-0", PLATFORM, Listeners())
    assert (find(pod) if find else pod["spec"][option]) == value
    assert revision(redis(pod={option: value}), PLATFORM, Listeners()) != revision(redis(), PLATFORM, Listeners())


def test_an_option_keeps_the_defaults_that_it_does_not_name():
    options = {"affinity": {"nodeAffinity": {}}, "securityContext": {"fsGroup": 5}, "sidecars": [{"name": "helper"}]}
    spec = member_pod(redis(pod=options), "shop-0", PLATFORM, Listeners())["spec"]
    assert spec["affinity"].keys() == {"nodeAffinity", "podAntiAffinity"}
    assert spec["securityContext"]["runAsNonRoot"]
    assert spec["containers"][1]["securityContext"]["readOnlyRootFilesystem"]


def test_a_pod_sets_no_user_or_group_id_on_openshift():
    pod = member_pod(
        redis(), "shop-0", Platform(PLATFORM.images, PLATFORM.archive_image, assigns_user_ids=True), Listeners()
    )
    assert not {"runAsUser", "runAsGroup", "fsGroup"} & dig(pod, "spec", "securityContext").keys()


def test_the_revision_is_stable_across_releases_and_sizes():
    """If these digests changed, an upgrade of the operator would restart every member."""
    assert revision(redis(size=5, persistence={"size": "9Gi"}), PLATFORM, Listeners()) == "61b40a9661c0aa0f"
    customised = redis(config={"hz": 20}, resources={"limits": {"memory": "1Gi"}}, pod={"tolerations": [TOLERATION]})
    assert revision(customised, PLATFORM, Listeners()) == "a09e40b7a475df7b"


def test_a_new_default_image_leaves_a_running_group_alone():
    assert PLATFORM.image_of(redis(status={"image": "example.com/valkey:0"})) == "example.com/valkey:0"
    assert PLATFORM.image_of(redis(status={"image": "old"}, image="asked")) == "asked"
    assert PLATFORM.image_of(redis(engine="Redis", image="")) == "example.com/redis:1"


def test_a_new_shard_starts_on_the_image_of_the_others_and_tries_a_requested_one_only_after_that():
    spec = {"image": "untried", "shard": {"cluster": "shop", "initialImage": "running"}}
    started = {"image": "running", "dataFormat": 11}
    passed = started | {"imageTrial": {"image": "untried", "revision": "a", "passed": True}}
    images = [PLATFORM.image_of(redis(status=status, **spec)) for status in ({}, {"image": "running"}, started, passed)]
    assert images == ["running", "running", "running", "untried"]


@pytest.mark.parametrize(
    ("asked", "requests", "limits"),
    [
        ({}, {"cpu": "100m", "memory": "256Mi"}, {"memory": "512Mi"}),
        ({"requests": {"memory": "2Gi"}}, {"cpu": "100m", "memory": "2Gi"}, {"memory": "2Gi"}),
        ({"limits": {"memory": "64Mi", "cpu": "50m"}}, {}, {"memory": "64Mi", "cpu": "50m"}),
    ],
)
def test_resources_always_have_a_memory_limit_and_no_request_above_it(asked, requests, limits):
    assert container_resources(Resources(**asked)) == {"requests": requests, "limits": limits}


@pytest.mark.parametrize("quantity", [5, "0.5", ".5Ki", "100m", "1.5Gi", "2E", "2Ei", "1e3", "12M", "3k"])
def test_quantities_are_parsed_as_kubernetes_parses_them(quantity):
    assert parse_quantity(quantity) == official_parse_quantity(quantity)


@pytest.mark.parametrize(
    ("text", "value"),
    [(0, 0), ("100mb", 100 * 2**20), ("1GB", 2**30), ("1g", 10**9), (" 2 kb", 2048), ("1.5Gi", 3 * 2**29)],
)
def test_memory_is_parsed_in_redis_and_in_kubernetes_notation(text, value):
    assert parse_memory(text) == value


@pytest.mark.parametrize("text", ["", "-1", "1.5gb", "1tb", "50%", "1gi"])
def test_memory_that_could_be_misread_is_refused(text):
    with pytest.raises(ValueError, match="write it like 100mb"):
        parse_memory(text)


@settings(derandomize=True)
@given(st.text())
def test_any_text_is_quoted_as_one_argument_on_one_line(text):
    inner = quoted(text)[1:-1]
    assert inner.isprintable()
    assert '"' not in inner
    assert inner.encode().decode("unicode_escape").encode("latin-1").decode() == text


def test_credentials_are_read_back_from_their_secret_and_never_appear_in_a_repr():
    account = Account("default", "old\udcff", ('~a"b',)).with_password("p@ss/word")
    credentials = Credentials.generate().with_accounts((account,))
    assert Credentials.from_secret(credentials_secret("shop", credentials)) == credentials
    assert credentials.operator not in repr(credentials)
    assert "p@ss" not in repr(account)
    uri = value_of(
        ConnectionInfo("shop-rw.prod.svc", "shop-ro.prod.svc").secret("any", account, ConnectionSecret()), "uri"
    )
    assert uri == "redis://default:p%40ss%2Fword@shop-rw.prod.svc:6379"


def test_a_stamp_is_written_and_parsed_in_its_stored_format():
    assert "return '1:ab12:3:4'" in stamps.write(Stamp("ab12", 3, 4))[-1]
    assert stamps.parse("1:ab12:3:4") == Stamp("ab12", 3, 4)
    assert [stamps.parse(reply) for reply in ("2:ab:3:4", "1:ab:3", f"1:ab:{10**20}:0", 7, None)] == [None] * 5
    with pytest.raises(ValueError, match="is not a stamp"):
        stamps.write(Stamp("' .. redis.call('flushall') .. '", 1, 1))
