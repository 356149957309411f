"""Tests the Sentinel protocol with real client libraries, and the move of a release as in docs/migrating.md."""

import subprocess
import sys

import pytest
import yaml
from redis import Sentinel

from e2e.job_queues.workload import Celery, Workload
from e2e.sentinel_clients.writers import LIBRARIES, writing_through_sentinel
from e2e.test_job_queues import keeping_promises
from e2e.traffic import client_of
from hack.testkit.group import connect
from hack.testkit.handle import eventually
from hack.toolchain.shell import ROOT, run
from hack.toolchain.tools import Unavailable, program
from keelhold.runtime.kinds import POD, SERVICE
from tests.support.access import told

SENTINEL = {"enabled": True, "requirePassword": True}


@pytest.fixture(scope="module")
def libraries():
    try:
        for install in LIBRARIES.values():
            install()
    except Unavailable as reason:
        pytest.skip(str(reason))


def sentinel_host(group):
    return told(group, "sentinelHost")


def named_by(host, password):
    with connect(host, None, password, 26379) as client:
        return client.sentinel_masters().get("mymaster", {}).get("ip")


def test_the_service_names_the_primary_through_a_kill(group, cluster):
    host = sentinel_host(group.create(size=3, sentinel=SENTINEL).wait_until_ready())
    password, old = group.password, group.primary
    eventually(lambda: named_by(host, password) == group.address_of(old), "the Service to answer")
    cluster.kill(group.namespace, old)
    new = group.address_of(group.wait_until_ready(after_epoch=1).primary)
    assert connect(new, None, password).role()[0] == "master"
    assert {named_by(address, password) for address in (host, *map(group.address_of, group.children(POD)))} == {new}


@pytest.mark.full
def test_a_client_that_verifies_host_names_follows_a_switchover_over_tls(group, tmp_path):
    host = sentinel_host(group.create(size=2, sentinel=SENTINEL, tls={"enabled": True}).wait_until_ready())
    (authority := tmp_path / "ca.crt").write_text(told(group, "ca.crt"))
    options = {"password": group.password, "ssl": True, "ssl_ca_certs": str(authority), "ssl_check_hostname": True}
    primary = Sentinel([(host, 26379)], sentinel_kwargs=options, **options).master_for("mymaster")
    assert eventually(lambda: primary.set("key", "before"), "a write")
    group.switch_over(successor := group.replicas[0])
    assert eventually(lambda: primary.getset("key", "after"), "a write on the successor") == b"before"
    assert successor in primary.info("server")["config_file"]


@pytest.mark.full
def test_it_keeps_answering_while_the_operator_and_the_api_server_are_down(group, cluster, operator):
    host, password = sentinel_host(group.create(size=3, sentinel=SENTINEL).wait_until_ready()), group.password
    primary, replica = group.address_of(group.primary), group.replicas[0]
    addresses = [group.service_address("sentinel"), *map(group.address_of, group.children(POD))]
    eventually(lambda: named_by(host, password), "the Service to answer")
    operator.scale(0)
    cluster.kill(group.namespace, replica)  # It restarts with no role, so its sidecar must ask the other members.
    with cluster.api_stopped():
        assert {named_by(address, password) for address in addresses * 3} == {primary}


@pytest.mark.full
@pytest.mark.timeout(900)
def test_real_clients_write_through_a_kill_a_switchover_and_a_rolling_update(
    libraries, group, cluster, engine, tmp_path
):
    host = sentinel_host(group.create(size=3, engine=engine, sentinel=SENTINEL).wait_until_ready())
    eventually(lambda: named_by(host, group.password), "the Service to answer")

    def roll():
        before = set(group.uids(POD).values())
        group.annotate({"keelhold.io/restart": "now"})
        eventually(lambda: not before & set(group.uids(POD).values()), "every pod to be replaced", 300)

    changes = [(lambda: cluster.kill(group.namespace, group.primary), False)]
    changes += [(lambda: group.switch_over(group.replicas[0]), True), (roll, True)]
    url = told(group, "uri")
    broker = {"SENTINEL_URL": f"sentinel://:{group.password}@{host}:26379", "SENTINEL_PASSWORD": group.password}
    with (
        writing_through_sentinel(host, group.password, tmp_path) as writers,
        Workload(Celery, url, tmp_path, **broker) as celery,
    ):
        for change, is_planned in changes:
            starts = [len(writer.acknowledged) for writer in writers]
            with keeping_promises(group, [celery], is_planned=is_planned):
                change()
            for writer, start in zip(writers, starts, strict=True):
                writer.wait_for_writes()
                promised = [*writer.confirmed, *(writer.acknowledged[start:] if is_planned else ())]
                assert writer.lost(client_of(group), promised) == [], writer.library


@pytest.mark.full
@pytest.mark.timeout(900)
def test_a_helm_release_moves_in_while_its_clients_keep_writing(libraries, group, cluster, tmp_path):
    def helm(*words):
        return run(program("helm"), *words, f"--namespace={group.namespace}", f"--kubeconfig={cluster.kubeconfig}")

    def kubectl(*words, stdin=""):
        return group.kube.kubectl(*words, f"--namespace={group.namespace}", stdin=stdin)

    old_chart, password, host = ROOT / "e2e/old_chart", "the-old-password", f"old-redis.{group.namespace}.svc"
    values = {"image": "docker.io/library/redis:7.2", "auth": {"password": password}, "sentinel": {"enabled": True}}
    (file := tmp_path / "values.yaml").write_text(yaml.safe_dump(values))
    helm("install", "old", old_chart, f"--values={file}", "--wait")
    eventually(lambda: connect(named_by(host, password), None, password).info()["connected_slaves"] == 2, "replicas")
    address = group.child(SERVICE, "old-redis")["spec"]["clusterIP"]

    with writing_through_sentinel(host, password, tmp_path) as writers:
        convert = [sys.executable, "-m", "keelhold", "convert", "-", "--release=old", "--name=shop", "--import"]
        manifests = subprocess.check_output(convert, input=helm("get", "values", "old", "-o", "yaml"), text=True)
        keep = {"helm.sh/resource-policy": "keep"}
        offer = {"service": {"annotations": keep | {"keelhold.io/adopt-into": "shop"}}}
        file.write_text(yaml.safe_dump({"secretAnnotations": keep, "sentinel": offer}))
        helm("upgrade", "old", old_chart, "--reuse-values", f"--values={file}")
        kubectl("apply", "--filename=-", stdin=manifests.replace("8Gi", "1Gi"))
        following = '--for=jsonpath={.status.conditions[?(@.type=="Available")].reason}=Following'
        kubectl("wait", "redis/shop", following, "--timeout=4m")

        group.edit(bootstrap={"external": {"cutover": "Immediate"}})
        kubectl("wait", "redis/shop", "--for=condition=Available", "--timeout=2m")
        helm("uninstall", "old")
        kubectl("delete", "pods", "--selector=app.kubernetes.io/instance=old,!keelhold.io/redis", "--grace-period=1")
        for writer in writers:
            writer.wait_for_writes()
        group.wait_until_ready().switch_over(group.replicas[0])
        for writer in writers:
            writer.wait_for_writes()
            assert writer.lost(client_of(group), writer.acknowledged) == [], writer.library
    assert group.child(SERVICE, "old-redis")["spec"]["clusterIP"] == address
    assert connect(host, None, password).set("through the same Service", 1)
