"""Tests that spec.config is applied without a restart where the server allows it, and survives a restart."""

import pytest
import redis

from hack.testkit.handle import eventually
from keelhold.runtime.errors import Invalid
from keelhold.runtime.kinds import CLAIM, POD
from tests.support.data import fill, holds, primary_client, writing

LIVE = {
    "maxclients": 77,
    "maxmemory": "100mb",
    "maxmemory-policy": "allkeys-lru",
    "notify-keyspace-events": "Ex",
    "save": "900 1",
    "client-output-buffer-limit": "pubsub 1mb 0 0",
    "slave-lazy-flush": "no",
}
# `shutdown-on-sigterm` follows the member's role, which test_partial_resync.py checks.
OWN_TO_A_PROCESS = ("bind", "dir", "replicaof", "slaveof", "announce-ip", "auth", "shutdown-on-sigterm")


def settings(group, member):
    found = group.admin(member).config_get("*")
    return {name: value for name, value in found.items() if not any(part in name for part in OWN_TO_A_PROCESS)}


def restart(group, node, member):
    before = group.admin(member).info()["run_id"]
    node.kill(group.namespace, member)
    eventually(
        lambda: group.admin(member).info()["run_id"] != before and group.admin(member).ping(), "the member to be back"
    )


@pytest.mark.parametrize("engine", ["Valkey", "Redis"])
def test_parameters_are_set_and_removed_with_no_new_pod_and_survive_a_restart(group, node, engine):
    pods = group.create(size=3, engine=engine).wait_until_ready().uids(POD)
    replica = group.replicas[0]
    defaults = settings(group, replica)
    group.edit(config=LIVE)
    group.wait_until_ready()
    eventually(lambda: all(settings(group, name)["maxmemory"] == str(100 * 2**20) for name in pods), "maxmemory")
    tuned = settings(group, replica)
    assert (tuned["maxclients"], tuned["save"], tuned["repl-backlog-size"]) == ("77", "900 1", str(5 * 2**20))
    assert settings(group, group.primary) == tuned
    restart(group, node, replica)
    assert settings(group, replica) == tuned

    group.edit(config=None)
    group.wait_until_ready()
    eventually(lambda: [settings(group, name) for name in pods] == [defaults] * 3, "the defaults")
    assert (group.uids(POD), group.epoch) == (pods, 1)


def test_a_restart_only_parameter_replaces_every_pod(group):
    before = group.create(size=3).wait_until_ready().uids(POD)
    with writing(group) as writer:
        group.edit(config={"databases": 32, "hz": 11})
        group.wait_until_ready()
    assert writer.result().lost_acknowledged == 0
    assert not set(before.values()) & set(group.uids(POD).values())
    assert [group.admin(member).config_get("databases", "hz") for member in before] == [
        {"databases": "32", "hz": "11"}
    ] * 3
    assert {"Updating", "SwitchedOver"} <= set(group.event_reasons())


@pytest.mark.parametrize("fault", [{"no-such-directive": 1}, {"notify-keyspace-events": "?"}])
def test_a_refused_parameter_changes_no_server_and_no_file(group, node, fault):
    pods = group.create(size=2).wait_until_ready().uids(POD)
    group.edit(config={"hz": 11} | fault)
    assert next(iter(fault)) in group.wait_for("InvalidConfig")["message"]
    restart(group, node, group.replicas[0])
    assert [group.admin(member).config_get("hz") for member in pods] == [{"hz": "10"}] * 2
    group.edit(config=None)
    assert group.wait_until_ready().uids(POD) == pods


def test_a_bad_restart_only_parameter_stops_at_one_replica_and_reverting_fixes_it(group):
    before = group.create(size=3).wait_until_ready().uids(POD)
    with writing(group) as writer:
        group.edit(config={"tcp-backlog": -1})
        eventually(lambda: "refuses connections" in group.wait_for("Updating")["message"], "the new pod to fail")
        writer.wait_for_writes(500)
        group.edit(config=None)
        group.wait_until_ready()
    assert writer.result().lost_acknowledged == 0
    assert [name for name, uid in group.uids(POD).items() if uid != before[name]] == [f"{group.name}-2"]


def test_a_change_by_hand_is_undone_and_a_parameter_may_be_replaced_by_its_alias(group):
    admin = group.create(size=1, config={"hz": 11, "slave-priority": 5}).wait_until_ready().admin(group.primary)
    admin.config_set("hz", 99)
    group.edit(config={"slave-priority": None, "replica-priority": 6})
    group.wait_until_ready()
    assert admin.config_get("hz", "replica-priority") == {"hz": "11", "replica-priority": "6"}


def test_a_version_whose_defaults_are_unknown_restarts_to_remove_a_parameter(group):
    pods = group.create(size=1, engine="Redis", image="docker.io/library/redis:7.2").wait_until_ready().uids(POD)
    group.edit(config={"hz": 11})
    assert group.wait_until_ready().uids(POD) == pods
    group.edit(config=None)
    assert group.wait_until_ready().admin(group.primary).config_get("hz") == {"hz": "10"}


def test_the_number_of_databases_never_falls_below_what_the_data_has_had(group):
    values = fill(group.create(size=1, config={"databases": 32}).wait_until_ready())
    for fewer in (31, None):
        with pytest.raises(Invalid, match=r"spec.config.*databases.*database 0"):
            group.edit(config={"databases": fewer})
    eventually(
        lambda: "keelhold.io/databases" in group.child(CLAIM, group.primary)["metadata"]["annotations"],
        "the PVC's annotation",
    )
    group.delete()
    eventually(lambda: not group.children(POD), "the pod to be deleted")
    assert "32 or more" in group.create(size=1).wait_for("InvalidConfig")["message"]
    assert group.children(POD) == {}
    group.edit(config={"databases": 32})
    assert holds(primary_client(group.wait_until_ready()), values)


def test_a_refused_parameter_never_reaches_a_new_pod(group, kube):
    pods = group.create(size=1, config={"hz": 11}).wait_until_ready().uids(POD)
    group.edit(config={"notify-keyspace-events": "?", "databases": 32}, resources={"limits": {"memory": "300Mi"}})
    group.annotate({"keelhold.io/restart": "now", "keelhold.io/reconcile-at": "now"})
    eventually(lambda: group.status("lastHandledReconcileAt") and group.wait_for("InvalidConfig"), "a reconcile")
    assert group.uids(POD) == pods
    kube.delete(POD, group.namespace, group.primary)
    eventually(lambda: group.epoch == 2 and primary_client(group).ping(), "a new pod that serves")
    assert group.admin(group.primary).config_get("hz") == {"hz": "11"}
    group.edit(config={"notify-keyspace-events": None})
    assert group.wait_until_ready().admin(group.primary).config_get("databases") == {"databases": "32"}


def test_maxclients_can_be_raised_once_it_is_reached(group):
    clients = [primary_client(group.create(size=1, config={"maxclients": 5}).wait_until_ready())]
    with pytest.raises(redis.ConnectionError):  # noqa: PT012
        while clients[-1].ping():
            clients.append(primary_client(group))
    group.edit(config={"maxclients": 50})
    assert primary_client(group.wait_until_ready()).info()["maxclients"] == 50
