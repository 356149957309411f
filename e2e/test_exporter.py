"""Tests `spec.metrics` with the real redis_exporter, in an image that is built like its own."""

import shutil
import urllib.request

import pytest
from prometheus_client.parser import text_string_to_metric_families

from e2e.traffic import client_of
from hack.testkit.handle import eventually
from hack.toolchain.tools import Unavailable, program
from keelhold.redis import names
from keelhold.runtime.kinds import POD, SECRET
from keelhold.runtime.secrets import value_of
from tests.support.scenarios import wait_for_renewals

IMAGE = "localhost/redis_exporter:test"
# The common dashboards and alerts use these.
EXPECTED = """redis_up redis_uptime_in_seconds redis_connected_clients redis_config_maxclients redis_memory_used_bytes
redis_memory_max_bytes redis_commands_total redis_commands_processed_total redis_keyspace_hits_total redis_db_keys
redis_evicted_keys_total redis_instance_info redis_connected_slaves redis_slowlog_length redis_net_input_bytes_total"""


@pytest.fixture(scope="module")
def image(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exporter")
    try:
        shutil.copy(program("redis_exporter"), folder)
    except Unavailable as reason:
        pytest.skip(str(reason))
    (folder / "Dockerfile").write_text('FROM scratch\nCOPY redis_exporter /\nENTRYPOINT ["/redis_exporter"]\n')
    (folder / ".dockerignore").write_text("*\n!redis_exporter\n")
    cluster.provide(IMAGE, "Dockerfile", folder)
    return IMAGE


def scrape(host):
    with urllib.request.urlopen(f"http://{host}:9121/metrics", timeout=20) as response:
        text = response.read().decode()
    return {sample.name: sample.value for family in text_string_to_metric_families(text) for sample in family.samples}


@pytest.mark.full
@pytest.mark.timeout(400)
@pytest.mark.parametrize(("engine", "is_secure"), [("Valkey", False), ("Redis", True)])
def test_one_field_gives_redis_exporters_metrics_with_no_denied_command(image, group, engine, is_secure):
    tls = {"enabled": is_secure, "clientAuth": "Required" if is_secure else "None"}
    group.create(size=1, engine=engine, tls=tls, metrics={"enabled": True, "image": image}).wait_until_ready()
    client_of(group).set("key", 1)
    found = scrape(f"shop-metrics.{group.namespace}.svc")
    assert (set(EXPECTED.split()) - found.keys(), found["redis_up"], found["redis_db_keys"] >= 0) == (set(), 1, True)
    admin = group.admin(group.primary)
    assert [entry for entry in admin.acl_log() if entry["username"] == names.METRICS_USER] == []
    if is_secure:
        return

    def password_file():
        return value_of(group.child(SECRET, "shop-credentials"), "metrics-passwords.json")

    before, pods = password_file(), group.uids(POD)
    group.annotate({names.ROTATE_OPERATOR_PASSWORDS: "now"})
    eventually(lambda: password_file() != before, "the new passwords to come into use")
    # The old password is removed ahead of time, instead of waiting for the end of the overlap.
    admin = group.wait_until_ready().admin(group.primary)
    admin.execute_command("ACL", "SETUSER", names.METRICS_USER, "<" + before.split('"')[3])
    eventually(lambda: scrape(group.address_of(group.primary))["redis_up"], "the new password", 240, pause=5)
    assert group.uids(POD) == pods


@pytest.mark.full
def test_an_image_that_cannot_be_pulled_stops_the_update_at_the_first_pod(group, audit):
    before = group.create(size=3).wait_until_ready().uids(POD)
    group.edit(metrics={"enabled": True, "image": "localhost/missing:1"})
    assert "spec.metrics.image" in group.wait_for("ImageUnavailable")["message"]
    eventually(lambda: len(group.replicas) == 2, "the new pod's server to be in sync")
    wait_for_renewals(audit(), 8)
    assert len(set(before.values()) - set(group.uids(POD).values())) == 1
    group.edit(metrics=None)
    assert len(set(before.values()) - set(group.wait_until_ready().uids(POD).values())) == 1
