"""Tests the webhooks behind a real API server. One operator replica mutates and another validates."""

import base64
import re
import socket
import ssl
import subprocess
from datetime import timedelta

import pytest
import yaml

from hack.codegen import directives
from hack.codegen.generate import dump_yaml
from hack.infra.kube import Kube, kubectl_command
from hack.testkit.group import Group
from hack.testkit.handle import Handle, eventually
from hack.toolchain.shell import ROOT, ToolError
from keelhold.api.cluster import RedisCluster
from keelhold.api.redis import Redis
from keelhold.pki.issue import issue
from keelhold.runtime.client import path_of
from keelhold.runtime.errors import ApiError, Invalid
from keelhold.runtime.kinds import SECRET
from tests.support.access import user_of
from tests.support.scenarios import wait_for_renewals, wait_until_writes_stop
from tests.support.webhook import MUTATING

CERTIFICATE = (SECRET, "keelhold-system", "keelhold-webhook-certificate")


class Webhooks:
    """Runs the webhooks with the shipped configurations, changed to use loopback ports and one namespace."""

    def __init__(self, kube, namespace, start_operator):
        self.kube, self.namespace, self._start_operator = kube, namespace, start_operator
        with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
            self.ports = [first.getsockname()[1], second.getsockname()[1]]

    def register(self, bundle=b""):
        documents = list(yaml.safe_load_all((ROOT / "config/webhook/configurations.yaml").read_text()))
        for document, port in zip(documents, self.ports, strict=True):
            for webhook in document["webhooks"]:
                url = f"https://127.0.0.1:{port}{webhook['clientConfig']['service']['path']}"
                webhook["clientConfig"] = {"url": url, "caBundle": base64.b64encode(bundle).decode()}
                webhook["namespaceSelector"] = {"matchLabels": {"kubernetes.io/metadata.name": self.namespace}}
        self.kube.kubectl("apply", "--server-side", "--force-conflicts", "-f", "-", stdin=dump_yaml(*documents))

    def start(self, *flags, bundle=b""):
        self.register(bundle)
        self.replicas = [
            self._start_operator(self.namespace, "--webhooks=on", f"--webhook-address=127.0.0.1:{port}", *flags)
            for port in self.ports
        ]
        eventually(self.admits, "the API server to trust both replicas")

    def admits(self):
        body = {"apiVersion": Redis.kind.api_version, "kind": "Redis", "metadata": {"name": "probe"}, "spec": {}}
        try:
            return (
                "resources" in self.kube.call("POST", f"{path_of(Redis.kind, self.namespace)}?dryRun=All", body)["spec"]
            )
        except ApiError:
            return False

    def served_serials(self):
        """Returns the serial numbers of the certificates that the replicas serve, verified against the CA bundle.

        It makes a new TLS handshake with each replica, because the API server seldom does.
        """
        bundle = self.kube.get(MUTATING, None, "keelhold")["webhooks"][0]["clientConfig"]["caBundle"]
        context = ssl.create_default_context(cadata=base64.b64decode(bundle).decode())
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        serials = set()
        for port in self.ports:
            with context.wrap_socket(
                socket.create_connection(("127.0.0.1", port)), server_hostname="127.0.0.1"
            ) as link:
                serials.add(link.getpeercert()["serialNumber"])
        return serials

    def call_until_both_serve_a_new_certificate(self):
        before = self.served_serials()

        def renewed():
            assert self.admits()
            serials = self.served_serials()
            return len(serials) == 1 and not serials & before

        eventually(renewed, "the renewal")


@pytest.fixture
def webhooks(kube, new_namespace, start_operator):
    yield Webhooks(kube, new_namespace(), start_operator)
    kube.kubectl("delete", "mutatingwebhookconfiguration,validatingwebhookconfiguration", "--all")
    kube.kubectl("delete", "secret", "-n", *CERTIFICATE[1:], "--ignore-not-found")


def apply(webhooks, manifest):
    command = kubectl_command(webhooks.kube.kubeconfig, "apply", "-n", webhooks.namespace, "--dry-run=server")
    done = subprocess.run([*command, "-o", "yaml", "-f", "-"], input=manifest.encode(), capture_output=True)
    return (yaml.safe_load(done.stdout) or {}).get("spec"), done.stderr.decode()


def test_defaults_errors_warnings_and_policy_reach_kubectl(webhooks):
    webhooks.start("--allowed-images=docker.io/valkey/*")
    sample = (ROOT / "config/samples/redis-cache.yaml").read_text() + "    maxmemory: 100mb\n    hz: 20\n"
    expected, warnings = apply(webhooks, sample)
    assert (expected["config"]["hz"], warnings) == ("20", "")
    for variant in (
        "\ufeff" + sample.replace("\n", "\r\n"),
        sample.replace("hz: 20", 'HZ: " 20"').replace('"yes"', "yes").replace("100mb", "100Mi"),
        sample.replace("allkeys-lru", "AllKeys-LRU").replace('"yes"', "True"),
    ):
        assert apply(webhooks, variant)[0] == expected
    assert "'Valkey' or 'Redis'" in apply(webhooks, sample.replace("engine: Redis", "engine: redis"))[1]
    assert "Warning: spec.size: two members" in apply(webhooks, sample.replace("size: 3", "size: 2"))[1]

    _, refusal = apply(
        webhooks, sample.replace("size: 3", "size: 9\n  image: redis:8") + "    maxclinets: 1\n    port: 1\n"
    )
    paths = [line.split()[1] for line in refusal.splitlines()[1:]]
    assert paths == ["spec.size:", "spec.config.maxclinets:", "spec.config.port:", "spec.image:"], refusal

    for mistake, advice in (
        (sample.replace("size: 3", 'size: "3"'), 'spec.size: the value must not be in quotes: write 3 instead of "3"'),
        (re.sub("(?m)^  name: .*", "  name: My_Cache", sample), "metadata.name: .* lower-case letters, digits and"),
    ):
        (line,) = apply(webhooks, mistake)[1].splitlines()
        assert re.search(advice, line), line

    for engine, own, foreign in (("Valkey", "+commandlog", "+arcount"), ("Redis", "+arcount", "+commandlog")):
        group = Group(webhooks.kube, webhooks.namespace, engine.lower()).create(engine=engine, paused=True)
        with pytest.raises(Invalid, match=rf"spec.rules\[0\]: only .* and the engine is {engine}"):
            user_of(group, group.name, rules=[foreign])
        assert user_of(group, group.name, rules=[own]).body()


def test_a_cluster_is_reviewed_and_only_the_operator_writes_its_shards(webhooks, kube, operator_kubeconfig):
    namespace = webhooks.namespace
    # This cluster is older than the policy, which its shards would not pass.
    carts = Handle(kube, namespace, "carts", RedisCluster.kind).create(shards=1, size=1, image="example.test/valkey:9")
    webhooks.start("--allowed-images=docker.io/valkey/*")
    sample = (ROOT / "config/samples/rediscluster.yaml").read_text().replace("carts", "shop")
    assert apply(webhooks, sample)[0]["resources"]["limits"] == {"memory": "512Mi"}
    _, refusal = apply(webhooks, sample.replace("shards: 3", "shards: 33\n  sentinel: {enabled: true}"))
    assert re.search("(?s)spec.sentinel: a RedisCluster has no .* spec.shards: .* at most 32", refusal), refusal

    Group(kube, namespace, "shop").create(paused=True)
    assert "a Redis in this namespace has the same name" in apply(webhooks, sample)[1]
    with pytest.raises(Invalid, match="a RedisCluster in this namespace has the same name"):
        Group(kube, namespace, "carts").create()

    shard = Group(kube, namespace, "carts.0")
    spec = eventually(shard.body, "the operator to create the shard")["spec"]
    assert (spec["image"], "limits" in spec.get("resources", {})) == ("example.test/valkey:9", False)
    with pytest.raises(Invalid, match="kubectl edit rediscluster carts"):
        shard.edit(size=3)
    shard.annotate({"keelhold.io/switchover": "carts.0-0"})

    def dry_run(client, *flags, **metadata):
        body = {"apiVersion": Redis.kind.api_version, "kind": "Redis", "spec": spec}
        manifest = dump_yaml(body | {"metadata": {"name": "carts.1", "namespace": namespace} | metadata})
        return client.kubectl("create", "--dry-run=server", *flags, "-f", "-", stdin=manifest)

    assert "created" in dry_run(Kube(operator_kubeconfig))
    with pytest.raises(ToolError, match=r"only the operator may set spec.shard"):
        dry_run(kube)
    with pytest.raises(ToolError, match="is not an allowed image"):
        dry_run(kube, "--field-manager=keelhold")
    del spec["image"]
    assert "created" in dry_run(kube, "--field-manager=keelhold")
    assert "created" in dry_run(kube, labels={"velero.io/restore-name": "monday"})
    carts.delete()


def test_admission_fails_closed_only_for_our_kinds_and_a_finalizer_can_still_be_removed(webhooks, kube):
    webhooks.start()
    shop = Group(kube, webhooks.namespace, "shop").create(size=1)
    eventually(lambda: shop.body()["metadata"].get("finalizers"), "the finalizer")
    with pytest.raises(Invalid, match=r"spec.engine.*cannot change"):
        shop.edit(engine="Redis")
    for replica in webhooks.replicas:
        assert replica.stop() == 0

    with pytest.raises(ToolError, match="failed calling webhook"):
        kube.kubectl("patch", "redis", "shop", "-n", shop.namespace, "--type=merge", "-p", '{"spec": {"size": 2}}')
    assert kube.create(SECRET, shop.namespace, "unrelated")
    kube.patch(Redis.kind, shop.namespace, "shop", {"metadata": {"finalizers": None}})
    shop.delete()


def test_an_issued_certificate_is_renewed_under_traffic_with_no_failed_call(webhooks):
    webhooks.start("--webhook-certificate-seconds=24")
    webhooks.call_until_both_serve_a_new_certificate()
    webhooks.call_until_both_serve_a_new_certificate()


def test_a_deleted_secret_and_an_emptied_ca_bundle_are_restored_and_then_nothing_is_written(webhooks, kube, audit):
    webhooks.start("--webhook-certificate-seconds=100", "--lease-seconds=3")
    data = kube.get(*CERTIFICATE)["data"]
    kube.delete(*CERTIFICATE)
    webhooks.register()
    assert eventually(lambda: kube.get(*CERTIFICATE), "the Secret")["data"] == data
    eventually(
        lambda: kube.get(MUTATING, None, "keelhold")["webhooks"][0]["clientConfig"].get("caBundle"), "the CA bundle"
    )
    eventually(webhooks.admits, "the API server to trust the certificate")
    wait_until_writes_stop(audit)
    since = audit()
    webhooks.replicas[1].stop()
    webhooks.replicas[1].start()
    wait_for_renewals(since, 6)
    assert (since.writes(), since.refusals()) == ([], [])


def test_a_mounted_certificate_is_reloaded_and_half_a_renewal_does_no_harm(webhooks, kube, tmp_path):
    old, new = (issue(["127.0.0.1"], timedelta(days=1)) for _ in range(2))
    (tmp_path / "tls.crt").write_bytes(old.certificate)
    (tmp_path / "tls.key").write_bytes(old.key)
    webhooks.start(f"--webhook-certificate-dir={tmp_path}", bundle=old.authority + new.authority)
    before = webhooks.served_serials()

    (tmp_path / "tls.crt").write_bytes(new.certificate)
    eventually(
        lambda: all("Cannot use the certificate" in r.text() for r in webhooks.replicas), "both replicas to log it"
    )
    assert (webhooks.admits(), webhooks.served_serials()) == (True, before)
    (tmp_path / "tls.key").write_bytes(new.key)

    def renewed():
        assert webhooks.admits()
        return not webhooks.served_serials() & before

    eventually(renewed, "the reload")
    assert kube.get(*CERTIFICATE) is None


def test_a_replica_is_ready_when_an_admin_has_removed_the_webhooks(webhooks, start_operator):
    replica = start_operator(webhooks.namespace, "--webhooks=on", "--webhook-address=127.0.0.1:0")
    assert replica.probe("readyz") == (200, "ok\n")


def test_the_tables_of_configuration_parameters_match_the_servers():
    tables = directives.tables()
    assert {path: path.read_text() for path in tables} == tables, "run `python -m hack.codegen.directives`"
