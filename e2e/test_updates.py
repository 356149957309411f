"""Tests changes of the spec under load. No acknowledged write may be lost."""

import time

import pytest
import redis

from e2e.injector import injecting_a_sidecar
from e2e.traffic import add_keys, client_of, stalled_sync, writing
from hack.testkit.handle import eventually
from keelhold.runtime.kinds import CLAIM, POD
from keelhold.runtime.objects import condition_of, dig
from tests.support.scenarios import wait_for_renewals

MORE_MEMORY = {"limits": {"memory": "600Mi"}}


def container(group, member):
    return dig(group.child(POD, member), "status", "containerStatuses")[0]


def test_a_live_parameter_needs_no_new_pod_and_survives_a_restart(group, kube, cluster, engine):
    pods = group.create(size=2, engine=engine).wait_until_ready().uids(POD)
    group.edit(config={"maxclients": 77})
    assert client_of(group.wait_until_ready()).info()["maxclients"] == 77
    cluster.kill(group.namespace, "shop-1")
    eventually(lambda: container(group, "shop-1")["restartCount"] == 1, "the restart")
    eventually(lambda: group.admin("shop-1").info()["maxclients"] == 77, "the parameter")
    show = ("exec", "-n", group.namespace, "shop-1", "--", "cat", "/etc/keelhold/shop-1.conf")
    eventually(lambda: 'maxclients "77"' in kube.kubectl(*show), "the file")
    assert group.uids(POD) == pods


@pytest.mark.full
def test_a_lone_primary_stays_until_a_replica_has_everything(group):
    before = group.create(size=1).wait_until_ready().uids(POD)
    with writing(group, quorum=0) as writer:
        with stalled_sync(group):
            group.edit(size=3, resources=MORE_MEMORY)
            eventually(lambda: "shop-1 is catching up" in group.wait_for("Resizing")["message"], "the sync to begin")
            writer.wait_for_writes(2000)
            assert (group.uids(POD)["shop-0"], group.epoch) == (before["shop-0"], 1)
        group.wait_until_ready()
    assert (writer.result().lost_acknowledged, client_of(group).info()["maxmemory"]) == (0, 240 * 2**20)


@pytest.mark.full
def test_a_deleted_primary_resyncs_partially_and_keeps_an_aof(group, kube, engine):
    old = group.create(size=3, engine=engine, tls={"enabled": True}).wait_until_ready().primary
    uid = group.uids(POD)[old]
    with writing(group) as writer:
        kube.delete(POD, group.namespace, old)
        eventually(lambda: group.uids(POD).get(old, uid) != uid, f"a new {old}")
        eventually(lambda: group.admin(old).info()["master_link_status"] == "up", f"{old} to sync")
        group.wait_until_ready(after_epoch=1)
    syncs = group.admin(group.primary).info()["sync_full"]
    assert syncs == 0, kube.kubectl("logs", "-n", group.namespace, old)
    assert (group.admin(old).info()["aof_enabled"], writer.result().lost_acknowledged) == (1, 0)


@pytest.mark.full
def test_an_update_waits_for_a_replica_that_keeps_restarting_its_sync(group, kube):
    before = group.create(size=3).wait_until_ready().uids(POD)
    # The next pod then cannot record that it has started, so it ignores its snapshot and needs a full sync.
    kube.kubectl("exec", "-n", group.namespace, "shop-2", "--", "mkdir", "/data/.resync")
    with writing(group) as writer:
        with stalled_sync(group) as restart_syncs:
            group.edit(resources=MORE_MEMORY)
            for _ in range(5):
                eventually(restart_syncs, "another sync to begin")
            assert "replica is in sync. Pod shop-2 is catching up" in group.wait_for("Updating")["message"]
            assert [name for name, uid in group.uids(POD).items() if uid != before[name]] == ["shop-2"]
        group.wait_until_ready()
    assert writer.result().lost_acknowledged == 0
    assert not set(before.values()) & set(group.uids(POD).values())


@pytest.mark.full
def test_a_bad_change_never_reaches_the_primary_and_reverting_fixes_it(group):
    nowhere = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "nowhere", "operator": "Exists"}]}]}
    faults = [
        ({"resources": {"requests": {"cpu": 999}}}, "Unschedulable"),
        ({"image": "localhost/missing:1"}, "ImageUnavailable"),
        (
            {"pod": {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": nowhere}}}},
            "Unschedulable",
        ),
        ({"pod": {"affinity": {"nodeAfinity": {}}}}, "InvalidPod"),
        ({"config": {"notify-keyspace-events": "?"}}, "InvalidConfig"),
        ({"config": {"tcp-backlog": -1}}, "Crashing"),
    ]
    primary = group.create(size=3).wait_until_ready().uids(POD)["shop-0"]
    with writing(group) as writer:
        for fault, reason in faults:
            group.edit(**fault)
            group.wait_for(reason)
            group.edit(**dict.fromkeys(fault))
            group.wait_until_ready()
    assert (group.uids(POD)["shop-0"], container(group, "shop-0")["restartCount"], group.epoch) == (primary, 0, 1)
    assert writer.result().lost_acknowledged == 0


@pytest.mark.full
def test_loading_that_outlasts_every_probe(group, cluster):
    group.create(size=3).wait_until_ready()
    add_keys(group, 50_000)
    group.annotate({"keelhold.io/extra-directives": "key-load-delay"})
    group.edit(config={"key-load-delay": 150})
    group.wait_until_ready()
    show = ("exec", "-n", group.namespace, "shop-2", "--", "cat", "/etc/keelhold/shop-2.conf")
    eventually(lambda: "key-load-delay" in group.kube.kubectl(*show), "the file")
    with writing(group) as writer:
        cluster.kill(group.namespace, "shop-2")
        eventually(lambda: group.admin("shop-2").info()["loading"], "shop-2 to start loading")
        began = time.monotonic()
        with pytest.raises((redis.BusyLoadingError, redis.exceptions.MasterDownError, redis.TimeoutError)):
            group.client(group.address_of("shop-2")).get("filler:1")
        assert not container(group, "shop-2")["ready"]
    # The first read that it answers has everything.
    keys = eventually(lambda: group.client(group.address_of("shop-2")).dbsize(), "shop-2 to serve", timeout=180)
    probe = group.child(POD, "shop-2")["spec"]["containers"][0]["readinessProbe"]
    assert time.monotonic() - began > probe["periodSeconds"] * probe["failureThreshold"]
    assert (keys > 50_000, container(group.wait_until_ready(), "shop-2")["restartCount"]) == (True, 1)
    assert writer.result().lost_acknowledged == 0


def test_a_newer_version_rolls_out_and_one_that_cannot_read_the_data_is_refused(group):
    old, new = (f"docker.io/library/redis:{version}" for version in ("7.2", "8.8"))
    group.create(size=2, engine="Redis", image=old).wait_until_ready()
    with writing(group) as writer:
        group.edit(image=new)
        before = group.wait_until_ready().uids(POD), group.epoch
        group.edit(image=old)
        assert "cannot read the data" in group.wait_for("ImageRefused")["message"]
        group.edit(image=new)
        eventually(lambda: (group.wait_until_ready().uids(POD), group.epoch) == before, "only the same pods")
    assert (writer.result().lost_acknowledged, client_of(group).info()["redis_version"][:3]) == (0, "8.8")


@pytest.mark.full
def test_scaling_in_past_the_primary_then_out_and_then_adoption(group, kube):
    password = group.create(size=3).wait_until_ready().password
    group.switch_over("shop-2")
    with writing(group, quorum=0) as writer:
        kube.kubectl("scale", "redis", "shop", "-n", group.namespace, "--replicas=1")
        assert (group.wait_until_ready().primary, list(group.children(POD))) == ("shop-0", ["shop-0"])
        writer.wait_for_writes()  # The volumes of the other two lack these.
        group.edit(size=3)
        assert group.wait_until_ready().primary == "shop-0"
        group.edit(size=2)
        group.wait_until_ready()
    assert "FailedOver" not in group.event_reasons()
    group.delete()
    assert group.create(size=3).wait_until_ready().password == password
    client_of(group)
    writer.address = (group.service_address(), 6379)
    assert writer.result().lost_acknowledged == 0


@pytest.mark.full
def test_idle_minutes_cost_no_write_with_a_sidecar_injected(group, kube, operator, audit):
    with injecting_a_sidecar(kube, group.namespace):
        pods = group.create(size=3, config={"hz": 11}).wait_until_ready().children(POD)
        assert {pod["spec"]["containers"][0]["name"] for pod in pods.values()} == {"injected"}
        wait_for_renewals(audit(), 4)
        since = audit()
        operator.restart()
        for _ in range(3):
            wait_for_renewals(since, 40)
        assert (since.writes(), group.children(POD)) == ([], pods)


def test_a_volume_grows_under_load_and_a_hibernated_group_wakes_with_its_data(group, kube, cluster):
    def megabytes():
        shown = kube.kubectl("exec", "-n", group.namespace, "shop-0", "--", "df", "-m", "--output=size", "/data")
        return int(shown.split()[1])

    cluster.require_growing_volumes()
    pods = group.create(size=3, persistence={"size": "64Mi"}).wait_until_ready().uids(POD)
    assert megabytes() < 64
    with writing(group) as writer:
        group.edit(persistence={"size": "128Mi"})
        group.wait_until_ready()
        assert {claim["status"]["capacity"]["storage"] for claim in group.children(CLAIM).values()} == {"128Mi"}
        assert (megabytes() > 100, group.uids(POD)) == (True, pods)

        group.edit(hibernated=True)
        group.wait_for("Hibernated")
        assert (group.children(POD), condition_of(group.body(), "Available")["status"]) == ({}, "False")
        group.edit(hibernated=False)
        assert group.wait_until_ready().primary == "shop-0"
    assert writer.result().lost_acknowledged == 0


@pytest.mark.full
def test_a_storage_class_that_cannot_grow_says_so(group, cluster):
    cluster.require_growing_volumes()
    group.create(size=1, persistence={"storageClassName": "fixed", "size": "64Mi"}).wait_until_ready()
    group.edit(persistence={"size": "128Mi"})
    assert "back to 64Mi" in group.wait_for("VolumeCannotGrow")["message"]
    group.edit(persistence={"size": "64Mi"})
    assert client_of(group.wait_until_ready()).set("key", 1)


@pytest.mark.full
def test_replace_moves_a_member_off_a_node_that_is_gone(group, kube, cluster):
    node = group.create(size=3).wait_until_ready().status("members")[2]["node"]
    with writing(group) as writer, cluster.frozen(node):
        kube.kubectl("cordon", node)
        try:
            # The operator's leader may be on that node too.
            eventually(lambda: group.replicas == ["shop-1"], "the operator to notice")
            group.annotate({"keelhold.io/replace": "shop-2"})
            eventually(lambda: group.status("members")[2].get("node", node) != node, "shop-2 to move", timeout=180)
            eventually(lambda: len(group.replicas) == 2, "the member to sync", timeout=180)
        finally:
            kube.kubectl("uncordon", node)
    assert writer.result().lost_acknowledged == 0
