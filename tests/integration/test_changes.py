"""Tests changes of the spec under load. No change may lose an acknowledged write."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import redis

from hack.testkit.handle import eventually
from keelhold.runtime.kinds import CLAIM, DISRUPTION_BUDGET, POD, SERVICE
from keelhold.runtime.objects import condition_of, dig
from tests.support.data import fill, holds, primary_client, writing
from tests.support.scenarios import wait_for_renewals


def test_scaling_out_and_in(group, kube, node):
    group.create(size=1).wait_until_ready()
    assert group.child(DISRUPTION_BUDGET, group.name) is None
    with writing(group, quorum=0) as writer:
        kube.kubectl("scale", "redis", group.name, "-n", group.namespace, "--replicas=4")
        assert (group.wait_until_ready().status("writeQuorum"), group.status("size")) == (2, 4)
    assert writer.result().lost_acknowledged == 0

    epoch = group.epoch
    node.kill(group.namespace, group.primary, hold=True)
    eventually(lambda: group.routed_to() != f"{group.name}-0", "the Service to move")
    node.release(group.namespace, f"{group.name}-0")
    group.wait_until_ready(after_epoch=epoch)
    with writing(group, quorum=0) as writer:
        group.edit(size=1)
        assert group.wait_until_ready().primary == f"{group.name}-0"
    assert writer.result().lost_acknowledged == 0
    assert (len(group.children(POD)), len(group.children(CLAIM)), group.children(DISRUPTION_BUDGET)) == (1, 4, {})


def test_deleting_every_pvc_moves_the_data_to_new_ones(group, kube):
    values = fill(group.create(size=3).wait_until_ready())
    before = group.uids(CLAIM)
    for claim in before:
        kube.delete(CLAIM, group.namespace, claim)
    eventually(lambda: not set(before.values()) & set(group.uids(CLAIM).values()), "new PVCs")
    assert holds(primary_client(group.wait_until_ready()), values)


def test_an_update_never_restarts_the_only_copy_of_in_memory_data(group):
    values = fill(group.create(size=1, persistence={"mode": "None"}).wait_until_ready())
    group.edit(config={"databases": 32})
    assert "Raise spec.size" in group.wait_for("UpdateHeld")["message"]
    group.edit(size=2)
    assert holds(primary_client(group.wait_until_ready()), values)
    # The operator closes the connections to a former primary for some seconds, so the question may need repeating.
    assert eventually(lambda: group.admin(f"{group.name}-0").config_get("databases"), "a reply") == {"databases": "32"}


def test_an_update_of_two_members_without_persistence_obeys_the_disruption_budget(group, kube):
    values = fill(group.create(size=2, persistence={"mode": "None"}).wait_until_ready())
    pods, primary = group.uids(POD), group.primary

    def report_primary(*, is_ready):
        status = {"conditions": [{"type": "Ready", "status": str(is_ready)}]}
        kube.patch(POD, group.namespace, primary, {"status": status}, "status")

    # The budget is now used up, as it is when a drain has evicted the primary and the operator has not seen that yet.
    report_primary(is_ready=False)
    eventually(lambda: group.child(DISRUPTION_BUDGET, group.name)["status"]["currentHealthy"] == 1, "the budget")
    group.edit(config={"databases": 32})
    assert "disruption budget" in group.wait_for("StepFailing")["message"]
    assert group.uids(POD) == pods
    report_primary(is_ready=True)
    assert holds(primary_client(group.wait_until_ready()), values)

    # With a second budget, the API server evicts no pod at all. That must not block updates.
    selector = {"matchLabels": {"keelhold.io/redis": group.name}}
    kube.create(
        DISRUPTION_BUDGET, group.namespace, f"{group.name}-more", spec={"minAvailable": 1, "selector": selector}
    )
    group.edit(config={"databases": 64})
    assert holds(primary_client(group.wait_until_ready()), values)
    assert eventually(lambda: group.admin(primary).config_get("databases"), "a reply") == {"databases": "64"}


def test_pvcs_grow_and_a_refused_size_can_be_reverted(group):
    group.create(size=1, persistence={"storageClassName": "fixed"}).wait_until_ready()
    group.edit(persistence={"size": "3Gi"})
    assert "back to 2Gi" in group.wait_for("VolumeCannotGrow")["message"]
    group.edit(persistence={"size": "2Gi", "whenDeleted": "Delete"})
    group.wait_until_ready().delete()
    eventually(lambda: not group.children(CLAIM), "the PVC to be deleted")

    group.create(size=1).wait_until_ready().edit(persistence={"size": "3Gi"})
    assert group.wait_until_ready().status("volumeSize") == "3Gi"
    assert dig(group.child(CLAIM, group.primary), "spec", "resources", "requests", "storage") == "3Gi"


def test_replicas_sync_over_two_channels(group):
    group.create(size=3, config={"dual-channel-replication-enabled": "yes"})
    assert len(group.wait_until_ready().replicas) == 2


@pytest.mark.parametrize("engine", ["Valkey", "Redis"])
@pytest.mark.parametrize("size", [2, 3])
def test_switchovers_lose_nothing_and_each_annotation_value_acts_once(group, operator, engine, size):
    group.create(size=size, engine=engine).wait_until_ready()
    with writing(group) as writer:
        for number in (1, 0, 1):
            group.switch_over(f"{group.name}-{number}")
            writer.wait_for_writes()
    assert writer.result().lost_acknowledged == 0
    group.annotate({"keelhold.io/switchover": "nobody"})
    eventually(lambda: "SwitchoverRefused" in group.event_reasons(), "the Event")
    assert (group.wait_until_ready().epoch, "FailedOver" in group.event_reasons()) == (4, False)
    eventually(lambda: group.admin(f"{group.name}-0").config_get("hz") == {"hz": "10"}, "the former primary's own hz")


@pytest.mark.parametrize("engine", ["Valkey", "Redis"])
def test_the_old_primarys_clients_get_a_closed_connection_and_never_an_error_reply(group, engine):
    def blocked(client):
        client.blpop("queue", 4)

    def subscribed(client):
        subscription = client.pubsub()
        subscription.subscribe("news")
        for _ in subscription.listen():
            pass

    def reconnecting(client):
        while group.routed_to() == old:
            with suppress(redis.ConnectionError):
                client.incr("count")
        raise redis.ConnectionError

    old = group.create(size=3, engine=engine).wait_until_ready().primary
    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(act, primary_client(group)) for act in (blocked, subscribed, reconnecting)]
        watcher = primary_client(group)
        eventually(lambda: watcher.info()["blocked_clients"] and watcher.pubsub_channels(), "the clients to wait")
        group.switch_over(group.replicas[0])
        assert [type(client.exception(10)) for client in clients] == [redis.ConnectionError] * 3


def test_a_successor_that_does_not_catch_up_leaves_the_primary_in_place(group):
    group.create(size=3).wait_until_ready()
    with writing(group, quorum=0) as writer:
        for replica in group.replicas:
            group.admin(replica).client_pause(2500, all=False)  # The replica then applies no replicated writes.
        writer.wait_for_writes(20)
        group.annotate({"keelhold.io/switchover": group.replicas[0]})
        eventually(lambda: "SwitchoverFailed" in group.event_reasons(), "the Event")
    assert (group.wait_until_ready().primary, writer.result().lost_acknowledged) == (f"{group.name}-0", 0)


def test_restart_replaces_every_pod_once(group):
    before = group.create(size=3).wait_until_ready().uids(POD)
    with writing(group) as writer:
        group.annotate({"keelhold.io/restart": "1"})
        eventually(lambda: not set(before.values()) & set(group.uids(POD).values()), "new pods")
        after = group.wait_until_ready().uids(POD)
    assert writer.result().lost_acknowledged == 0
    group.annotate({"keelhold.io/restart": None, "keelhold.io/reconcile-at": "now"})
    eventually(lambda: group.status("lastHandledReconcileAt"), "a reconcile")
    assert group.wait_until_ready().uids(POD) == after


def test_replace_rebuilds_even_the_primary_on_a_new_pvc(group):
    values = fill(group.create(size=3).wait_until_ready())
    old, claims = group.primary, group.uids(CLAIM)
    group.annotate({"keelhold.io/replace": old})
    eventually(lambda: group.uids(CLAIM).get(old, claims[old]) != claims[old], "a new PVC")
    eventually(lambda: holds(group.client(group.address_of(old)), values), "the member to sync")
    assert [name for name, uid in group.wait_until_ready().uids(CLAIM).items() if uid != claims[name]] == [old]


def test_a_paused_group_is_left_alone_and_catches_up_afterwards(group, kube, node, audit):
    values = fill(group.create(size=3).wait_until_ready())
    group.edit(paused=True)
    assert group.wait_for("Paused")["status"] == "True"
    since, epoch = audit(), group.epoch
    group.edit(size=4, config={"hz": 11})
    kube.delete(SERVICE, group.namespace, f"{group.name}-ro")
    node.kill(group.namespace, group.primary, hold=True)
    eventually(lambda: condition_of(group.body(), "Available")["status"] == "False", "status to show the outage")
    wait_for_renewals(since, 4)
    assert [w for w in since.writes() if "/status" not in w and "/events" not in w] == []
    assert (group.epoch, group.wait_for("Paused")["status"]) == (epoch, "False")

    group.edit(paused=None)
    eventually(lambda: group.epoch > epoch, "the failover")
    node.release(group.namespace, f"{group.name}-0")
    assert holds(primary_client(group.wait_until_ready()), values)


def test_a_group_may_be_created_paused_or_hibernated(group):
    group.create(size=1, paused=True, hibernated=True).wait_for("Paused")
    assert group.children(SERVICE) == {}
    group.edit(paused=False)
    group.wait_for("Hibernated")
    assert (group.children(POD), group.children(CLAIM)) == ({}, {})
    group.edit(hibernated=False)
    assert fill(group.wait_until_ready())


def test_a_hibernated_group_wakes_with_every_write_and_a_new_size(group):
    group.create(size=3).wait_until_ready().switch_over(f"{group.name}-2")
    with writing(group.wait_until_ready()) as writer:
        group.edit(hibernated=True)
        assert group.wait_for("Hibernated")["status"] == "True"
        assert (len(group.children(POD)), len(group.children(CLAIM))) == (0, 3)
        group.edit(hibernated=False, size=4)
        assert group.wait_until_ready().primary == f"{group.name}-2"
    assert (writer.result().lost_acknowledged, "FailedOver" in group.event_reasons()) == (0, False)


def test_a_newer_version_rolls_out_and_a_downgrade_is_refused(group):
    old, new = (f"docker.io/library/redis:{version}" for version in ("7.2", "8.8"))
    assert group.create(size=3, engine="Redis", image=old).wait_until_ready().status("dataFormat") == 11
    with writing(group) as writer:
        group.edit(image=new)
        group.wait_until_ready()
    assert (group.status("image"), writer.result().lost_acknowledged) == (new, 0)
    assert primary_client(group).info()["redis_version"].startswith("8.8")

    before = group.uids(POD)
    for image in (old, "docker.io/valkey/valkey:9.1"):
        group.edit(image=image)
        assert "cannot read the data, which is in RDB version 14" in group.wait_for("ImageRefused")["message"]
    group.kube.delete(POD, group.namespace, victim := group.replicas[0])
    eventually(lambda: group.uids(POD).get(victim, before[victim]) != before[victim], "a new pod")
    assert group.child(POD, victim)["spec"]["containers"][0]["image"] == new
    group.edit(image=new)
    assert [name for name, uid in group.wait_until_ready().uids(POD).items() if uid != before.get(name)] == [victim]


def test_valkey_accepts_a_valkey_image_and_refuses_a_redis_image(group):
    assert group.create(size=1).wait_until_ready().status("dataFormat") == 80
    group.edit(image="docker.io/library/redis:8.8")
    assert "check spec.image against spec.engine" in group.wait_for("ImageRefused")["message"]
    group.edit(image="docker.io/valkey/valkey:9.1")
    assert group.wait_until_ready().status("image") == "docker.io/valkey/valkey:9.1"
    eventually(lambda: not group.status("imageTrial"), "the result of the image check to be cleared")
