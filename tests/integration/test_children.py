"""Tests the child objects of a Redis: their names, their repair, and what happens to them when it is deleted."""

import threading

import pytest
import redis

from hack.testkit.handle import eventually
from keelhold.api.redis import Redis
from keelhold.runtime.kinds import CLAIM, DISRUPTION_BUDGET, EVENT, POD, SECRET, SERVICE
from keelhold.runtime.objects import condition_of, controller_of, dig, uid_of
from keelhold.runtime.secrets import value_of
from tests.support.data import fill, holds, primary_client
from tests.support.scenarios import wait_for_renewals
from tests.support.webhook import intercepting

KINDS = (POD, CLAIM, SERVICE, SECRET, DISRUPTION_BUDGET)


def names(group, kind):
    return {name.removeprefix(group.name) for name in group.children(kind)}


def test_a_spec_with_only_a_size_creates_every_child(group):
    group.create(size=3).wait_until_ready()
    members = {"-0", "-1", "-2"}
    expected = [members, members, {"-rw", "-ro", "-members"}, {"-connection", "-credentials"}, {""}]
    assert [names(group, kind) for kind in KINDS] == expected
    assert group.child(DISRUPTION_BUDGET, group.name)["spec"]["minAvailable"] == 2

    host, secret = f"{group.name}-rw.{group.namespace}.svc", group.child(SECRET, f"{group.name}-connection")
    assert {key: value_of(secret, key) for key in secret["data"]} == {
        "host": host,
        "readHost": f"{group.name}-ro.{group.namespace}.svc",
        "port": "6379",
        "username": "default",
        "password": group.password,
        "uri": f"redis://default:{group.password}@{host}:6379",
    }
    status = group.status()
    assert (status["primary"], status["readyMembers"], status["writeQuorum"]) == (f"{group.name}-0", 3, 1)
    assert status["image"] == "docker.io/valkey/valkey:9.1.5"
    assert {c["type"]: c["status"] for c in status["conditions"]} == {
        "Ready": "True",
        "Available": "True",
        "Reachable": "True",
        "Spread": "True",
        "Paused": "False",
    }
    roles = [pod["metadata"]["labels"]["keelhold.io/role"] for pod in group.children(POD).values()]
    assert roles == ["primary", "replica", "replica"]


@pytest.mark.parametrize("engine", ["Valkey", "Redis"])
def test_clients_need_the_password_and_cannot_touch_roles_or_the_stamp(group, engine):
    group.create(size=1, engine=engine).wait_until_ready()
    with pytest.raises(redis.AuthenticationError):
        redis.Redis(group.address_of(group.primary), protocol=2).get("key")
    client = primary_client(group)
    for command in (
        "REPLICAOF NO ONE",
        "CONFIG GET masterauth",
        "FUNCTION FLUSH",
        "FUNCTION DELETE keelhold",
        "ACL LIST",
    ):
        with pytest.raises(redis.exceptions.NoPermissionError):
            client.execute_command(*command.split())
    assert client.info()["role"] == "master"
    assert client.client_list()
    assert client.publish("news", "hello") == 0

    stamp = client.fcall_ro("keelhold_stamp", 0)
    client.flushall()
    assert client.fcall_ro("keelhold_stamp", 0) == stamp
    client.function_load("#!lua name=keelhold\nredis.register_function('other', function() return 1 end)", replace=True)
    history = group.status("roles", "history")
    eventually(lambda: history in client.fcall_ro("keelhold_stamp", 0), "the stamp to be put back")


@pytest.mark.parametrize("engine", ["Valkey", "Redis"])
def test_configuration_parameters_reach_the_server_as_typed(group, engine):
    title = "a \"b\" \\ 'c'\nrequirepass x\n# é {title}"
    config = {
        "notify-keyspace-events": "Egx",
        "MaxClients": 500,
        "maxmemory": "64Mi",
        "save": "900 1 300 10",
        "client-output-buffer-limit": "pubsub 1mb 512kb 30",
        "proc-title-template": title,
    }
    group.create(size=1, engine=engine, config=config).wait_until_ready()
    live = group.admin(group.primary).config_get("*")
    assert set(live["notify-keyspace-events"]) == set("Egx")
    assert (live["maxclients"], live["maxmemory"], live["save"]) == ("500", str(64 * 2**20), "900 1 300 10")
    assert f"slave {27 * 2**20} 0 0 pubsub {2**20} {2**19} 30" in live["client-output-buffer-limit"]
    assert (live["proc-title-template"], live["requirepass"]) == (title, "")


def test_deleted_children_come_back_with_the_same_passwords(group, kube):
    values = fill(group.create(size=3).wait_until_ready())
    secrets = {name: secret["data"] for name, secret in group.children(SECRET).items()}
    doomed = [(kind, body) for kind in (SERVICE, SECRET, DISRUPTION_BUDGET) for body in group.children(kind).values()]
    doomed.append((POD, group.child(POD, group.replicas[0])))
    for kind, body in doomed:
        kube.delete(kind, group.namespace, body["metadata"]["name"])
    for kind, body in doomed:
        eventually(lambda k=kind, b=body: uid_of(group.child(k, b["metadata"]["name"]) or b) != uid_of(b), kind.name)
    assert {name: secret["data"] for name, secret in group.children(SECRET).items()} == secrets
    assert holds(primary_client(group.wait_until_ready()), values)


@pytest.mark.parametrize(
    ("kind", "suffix", "drift"),
    [
        (SERVICE, "-rw", {"spec": {"selector": {"keelhold.io/member": "other", "extra": "key"}}}),
        (SERVICE, "-ro", {"spec": {"selector": {"extra": "key"}}}),
        (SERVICE, "-ro", {"spec": {"ports": [{"name": "redis", "port": 7000}]}}),
        (SERVICE, "-members", {"metadata": {"labels": None}}),
        (SECRET, "-connection", {"data": {"password": "eA=="}}),
        (SECRET, "-credentials", {"data": {"operator-password": "eA=="}}),
        (POD, "-0", {"metadata": {"labels": {"keelhold.io/member": None, "app.kubernetes.io/managed-by": None}}}),
    ],
)
def test_drift_is_repaired(group, kube, kind, suffix, drift):
    def state():
        body = group.child(kind, group.name + suffix)
        return body.get("spec"), body.get("data"), body["metadata"].get("labels"), uid_of(body)

    group.create(size=1).wait_until_ready()
    before = state()
    kube.patch(kind, group.namespace, group.name + suffix, drift)
    eventually(lambda: state() == before, "the repair", timeout=20)
    # The fake node restarts a server if its pod was missing from one list of pods.
    eventually(lambda: primary_client(group.wait_until_ready()).ping(), "the member to serve")


def test_ready_follows_the_label_of_a_role_that_changed_during_a_reconcile(group, kube, node, audit):
    def stall():
        stalled.set()
        released.wait()
        return []

    def label():
        return group.child(POD, replica)["metadata"]["labels"]["keelhold.io/role"]

    stalled, released = threading.Event(), threading.Event()
    (replica,) = group.create(size=2).wait_until_ready().replicas
    node.kill(group.namespace, replica, hold=True)
    eventually(lambda: label() == "none", "the replica to lose its role label")
    with intercepting(kube, SERVICE, group.namespace, {"clusterIP": "None"}, stall):
        try:
            kube.delete(SERVICE, group.namespace, f"{group.name}-ro")
            eventually(stalled.is_set, "a reconcile to be under way")
            node.release(group.namespace, replica)
            eventually(lambda: group.admin(replica).info()["master_link_status"] == "up", "the member to sync")
            wait_for_renewals(audit(), 4)
            since = audit()
        finally:
            released.set()
    eventually(lambda: group.wait_until_ready() and label() == "replica", "the replica's role label")
    assert "/status" in [write for write in since.writes() if "/events" not in write][-1]


def test_fields_set_by_others_are_kept_and_status_drift_is_repaired(group, kube):
    group.create(size=1).wait_until_ready()
    kube.patch(SERVICE, group.namespace, f"{group.name}-ro", {"metadata": {"annotations": {"theirs": "kept"}}})
    kube.patch(Redis.kind, group.namespace, group.name, {"status": {"readyMembers": 9, "primary": "x"}}, "status")
    eventually(lambda: (group.status("readyMembers"), group.primary) == (1, f"{group.name}-0"), "the repair")
    assert group.child(SERVICE, f"{group.name}-ro")["metadata"]["annotations"]["theirs"] == "kept"


@pytest.mark.parametrize(
    ("kind", "suffix", "parts"),
    [
        (SERVICE, "-rw", {"spec": {"ports": [{"port": 80}], "selector": {"app": "theirs"}}}),
        (SECRET, "-connection", {"stringData": {"theirs": "secret"}}),
        (CLAIM, "-0", {"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}),
    ],
)
def test_someone_elses_object_is_reported_and_left_alone(group, kube, kind, suffix, parts):
    theirs = kube.create(kind, group.namespace, group.name + suffix, **parts)
    message = group.create(size=1, persistence={"whenDeleted": "Delete"}).wait_for("NameTaken")["message"]
    assert f"{kind.name} {group.name}{suffix} exists" in message
    group.delete()
    assert group.child(kind, group.name + suffix) == theirs


def test_a_taken_name_is_used_once_it_is_free(group, kube):
    kube.create(SECRET, group.namespace, f"{group.name}-credentials", stringData={"theirs": "secret"})
    group.create(size=1).wait_for("NameTaken")
    kube.delete(SECRET, group.namespace, f"{group.name}-credentials")
    assert primary_client(group.wait_until_ready()).ping()
    assert group.event_reasons().count("NameTaken") == 1


def test_a_missing_storage_class_is_named_and_can_be_corrected(group, kube):
    group.create(size=1, persistence={"storageClassName": ""})
    assert "spec.persistence.storageClassName" in group.wait_for("NoStorageClass")["message"]
    group.edit(persistence={"storageClassName": "standard"})
    assert group.wait_until_ready().child(CLAIM, group.primary)["spec"]["storageClassName"] == "standard"


def test_retained_volumes_and_their_password_are_adopted(group, node):
    group.create(size=3).wait_until_ready()
    epoch = group.epoch
    node.kill(group.namespace, group.primary)
    values, password = fill(group.wait_until_ready(after_epoch=epoch)), group.password
    group.delete()
    eventually(lambda: [len(names(group, kind)) for kind in KINDS] == [0, 3, 0, 1, 0], "the garbage collector")

    group.create(size=1).wait_until_ready()
    assert group.password == password
    assert holds(primary_client(group), values)


@pytest.mark.parametrize("persistence", [{"whenDeleted": "Delete"}, {"mode": "None"}])
def test_deletion_can_remove_every_child(group, persistence):
    group.create(size=2, persistence=persistence).wait_until_ready().delete()
    eventually(lambda: not any(names(group, kind) for kind in KINDS), "every child to be deleted")


def test_orphaned_children_keep_serving_and_are_adopted(group):
    values = fill(group.create(size=3, persistence={"whenDeleted": "Delete"}).wait_until_ready())
    pods = {uid_of(pod) for pod in group.children(POD).values()}
    group.delete(propagationPolicy="Orphan")
    assert not any("deletionTimestamp" in claim["metadata"] for claim in group.children(CLAIM).values())

    group.create(size=3).wait_until_ready()
    assert {uid_of(pod) for pod in group.children(POD).values() if controller_of(pod)} == pods
    assert holds(primary_client(group), values)


def test_data_of_unknown_origin_is_never_overwritten(group, kube):
    values = fill(group.create(size=2).wait_until_ready())
    group.delete()
    eventually(lambda: not group.children(POD), "the pods to be deleted")
    for claim in group.children(CLAIM):
        kube.patch(CLAIM, group.namespace, claim, {"metadata": {"annotations": {"keelhold.io/history": None}}})

    assert "keelhold.io/force-primary" in group.create(size=2).wait_for("UnknownData")["message"]
    group.annotate({"keelhold.io/force-primary": f"{group.name}-1"})
    assert holds(primary_client(group.wait_until_ready()), values)


def test_credentials_lost_while_the_operator_is_down_are_not_regenerated(group, kube, operator):
    values, password = fill(group.create(size=1).wait_until_ready()), group.password
    operator.stop()
    kube.delete(SECRET, group.namespace, f"{group.name}-credentials")
    operator.start()
    group.wait_for("CredentialsLost")
    assert holds(primary_client(group), values)

    kube.delete(POD, group.namespace, group.primary)
    assert group.wait_until_ready(after_epoch=1).password == password
    assert holds(primary_client(group), values)


MISSPELT = {"affinity": {"nodeAfinity": {}}}


def test_a_spec_that_cannot_work_is_stalled_until_it_is_corrected(group):
    assert "spec.affinity.nodeAfinity" in group.create(size=1, pod=MISSPELT).wait_for("InvalidPod")["message"]
    assert condition_of(group.body(), "Stalled")["status"] == "True"
    group.edit(pod=None)
    assert condition_of(group.wait_until_ready().body(), "Stalled") == {}


@pytest.mark.parametrize(
    ("pod", "reason"), [(MISSPELT, "InvalidPod"), ({"securityContext": {"runAsUser": 0}}, "Forbidden")]
)
def test_a_pod_that_would_be_refused_replaces_no_member_and_failover_still_works(group, node, pod, reason):
    values = fill(group.create(size=3).wait_until_ready())
    victim, pods = group.primary, {uid_of(body) for body in group.children(POD).values()}
    group.edit(pod=pod)
    group.wait_for(reason)
    node.kill(group.namespace, victim, hold=True)
    eventually(lambda: group.routed_to() != victim, "the Service to move")
    assert holds(primary_client(group), values)
    assert {uid_of(body) for body in group.children(POD).values()} == pods


def test_creating_again_at_once_after_a_deletion_starts_empty(group, kube):
    spec = {"size": 2, "persistence": {"whenDeleted": "Delete"}}
    fill(group.create(**spec).wait_until_ready())
    slow = f"{group.name}-1"
    kube.patch(CLAIM, group.namespace, slow, {"metadata": {"finalizers": ["example.com/slow"]}})
    first = uid_of(group.child(CLAIM, f"{group.name}-0"))
    group.delete()
    group.create(**spec)
    eventually(lambda: dig(group.child(CLAIM, f"{group.name}-0"), "metadata", "uid") not in (None, first), "a new PVC")
    kube.patch(CLAIM, group.namespace, slow, {"metadata": {"finalizers": None}})
    assert primary_client(group.wait_until_ready()).dbsize() == 0


def test_no_password_reaches_a_log_an_event_a_status_or_a_pod(group, kube, node, operator):
    epoch = group.create(size=3).wait_until_ready().epoch
    node.kill(group.namespace, group.primary)
    group.wait_until_ready(after_epoch=epoch)
    secret = group.child(SECRET, f"{group.name}-credentials")
    passwords = [value_of(secret, key) for key in secret["data"] if key.endswith("password")]
    public = str(
        [operator.text(), kube.list(EVENT, group.namespace), group.body(), group.children(POD), dig(secret, "metadata")]
    )
    assert len(set(passwords)) == 6
    assert not [password for password in passwords if password in public]
