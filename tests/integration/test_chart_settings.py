"""Tests what users of other charts rely on: taking over a Service, node ports, PVC annotations, ROLE and SLOWLOG."""

import pytest

from hack.testkit.addresses import new_address
from hack.testkit.handle import eventually
from hack.testkit.sentinel import Servers
from hack.toolchain import tools
from keelhold.redis import names
from keelhold.redis.manifests.accounts import hash_of
from keelhold.runtime.errors import Invalid
from keelhold.runtime.kinds import CLAIM, POD, SECRET, SERVICE
from keelhold.runtime.objects import controller_of
from keelhold.runtime.secrets import value_of
from tests.support.access import put_secret
from tests.support.data import primary_client

OLD_PORTS = [{"name": "tcp-redis", "port": 6379}, {"name": "tcp-sentinel", "port": 26379}]


def old_service(group, metadata=None, **spec):
    spec = {"selector": {"app": "old"}, "ports": OLD_PORTS} | spec
    return group.kube.create(SERVICE, group.namespace, f"{group.name}-old", metadata=metadata or {}, spec=spec)


def node_ports(group, suffix):
    return [port.get("nodePort") for port in group.child(SERVICE, f"{group.name}-{suffix}")["spec"]["ports"]]


def test_an_offered_service_is_taken_over_at_the_cutover_and_keeps_its_address(group, tmp_path):
    before, name = old_service(group), f"{group.name}-old"
    with Servers(tools.program("valkey-server"), tmp_path, new_address()) as source:
        login = put_secret(group, name, password=source.start().password)
        bootstrap = {"external": {"host": source.address, "credentialsSecret": login}}
        group.create(size=2, sentinel={"enabled": True}, service={"aliases": [name]}, bootstrap=bootstrap)
        assert f"service {name} keelhold.io/adopt-into={group.name}" in group.wait_for("NameTaken")["message"]
        group.kube.patch(SERVICE, group.namespace, name, {"metadata": {"annotations": {names.ADOPT_INTO: group.name}}})
        group.wait_for("Following")
        assert group.child(SERVICE, name)["spec"] == before["spec"]
        group.edit(bootstrap={"external": {"cutover": "Immediate"}})
        after = group.wait_until_ready().child(SERVICE, name)
    assert (after["spec"]["clusterIP"], controller_of(after)["name"]) == (before["spec"]["clusterIP"], group.name)
    assert [(port["port"], port["targetPort"]) for port in after["spec"]["ports"]] == [
        (6379, 6379),
        (26379, "sentinel"),
    ]
    group.switch_over(successor := group.replicas[0])
    selector = names.member_selector(group.name, successor)
    eventually(lambda: group.child(SERVICE, name)["spec"]["selector"] == selector, "the alias to follow")


@pytest.mark.parametrize("obstacle", ["another Redis", "an owner", "a type"])
def test_a_service_that_cannot_be_taken_over_is_not_changed(group, obstacle):
    offer = {"annotations": {names.ADOPT_INTO: "other" if obstacle == "another Redis" else group.name}}
    if obstacle == "an owner":
        offer["ownerReferences"] = [
            {"apiVersion": "a.io/v1", "kind": "Old", "name": "x", "uid": "1", "controller": True}
        ]
    before = old_service(group, offer, type="NodePort" if obstacle == "a type" else "ClusterIP")
    group.create(size=1, service={"aliases": [f"{group.name}-old"]})
    eventually(group.routed_to, "the group to start")
    remedy = {"another Redis": "kubectl annotate", "an owner": "--cascade=orphan", "a type": "Change its type"}
    assert remedy[obstacle] in group.wait_for("NameTaken")["message"]
    assert group.child(SERVICE, f"{group.name}-old") == before


def test_a_group_serves_while_its_node_port_is_taken_and_gets_the_port_once_it_is_free(group):
    old_service(group, type="NodePort", ports=[{"port": 6379, "nodePort": 30011}])
    service = {
        "rw": {"type": "NodePort", "nodePort": 30011, "tlsNodePort": 30012},
        "ro": {"type": "NodePort", "nodePort": 30013},
    }
    group.create(size=1, service=service, tls={"enabled": True, "plaintext": "Allow"})
    assert "spec.service.rw" in group.wait_for("PortTaken")["message"]
    assert eventually(lambda: primary_client(group).set("key", 1), "a write")
    group.kube.delete(SERVICE, group.namespace, f"{group.name}-old")
    assert (node_ports(group.wait_until_ready(), "rw"), node_ports(group, "ro")[0]) == ([30011, 30012], 30013)
    with pytest.raises(Invalid, match="need type: NodePort"):
        group.edit(service={"rw": {"type": "ClusterIP"}})
    group.edit(service=None)
    assert node_ports(group.wait_until_ready(), "rw") == [None, None]


def test_the_annotations_of_a_pvc_follow_the_spec_and_those_of_others_stay(group):
    def annotations():
        found = group.wait_until_ready().child(CLAIM, group.primary)["metadata"]["annotations"]
        return {key: value for key, value in found.items() if "keelhold.io" not in key}

    group.create(size=1, persistence={"annotations": {"example.com/a": "1", "b": "2"}})
    assert annotations() == {"example.com/a": "1", "b": "2"}
    pods = group.uids(POD)
    group.kube.patch(CLAIM, group.namespace, group.primary, {"metadata": {"annotations": {"theirs": "3"}}})
    group.edit(persistence={"annotations": {"example.com/a": None, "b": "4"}})
    assert (annotations(), group.uids(POD)) == ({"b": "4", "theirs": "3"}, pods)
    for key in ("volume.beta.kubernetes.io/storage-class", "keelhold.io/history", "a,b"):
        with pytest.raises(Invalid, match=r"spec\.persistence\.annotations"):
            group.edit(persistence={"annotations": {key: "x"}})


@pytest.mark.parametrize("engine", ["Valkey", "Redis"])
def test_default_can_read_its_role_and_a_slow_log_that_shows_no_password(group, engine):
    config = {"slowlog-log-slower-than": 0, "slowlog-max-len": 10_000}
    group.create(size=2, engine=engine, config=config).wait_until_ready()
    stored = group.child(SECRET, f"{group.name}-credentials")
    passwords = [value_of(stored, key) for key in stored["data"] if key.endswith("password")]
    for member, role in ((group.primary, "master"), (group.replicas[0], "slave")):
        client = group.client(group.address_of(member))
        logged = str(client.execute_command("SLOWLOG", "GET", 10_000))
        assert (client.role()[0], "masterauth" in logged) == (role, True)
        assert [each for each in passwords if each in logged or hash_of(each) in logged] == []


def test_a_users_own_service_with_the_groups_labels_is_not_deleted(group):
    metadata = {"labels": {"app.kubernetes.io/managed-by": "keelhold", names.GROUP_LABEL: group.name}}
    spec = {"ports": [{"port": 9121}]}
    own = group.kube.create(SERVICE, group.namespace, f"{group.name}-metrics", metadata=metadata, spec=spec)
    assert group.create(size=1).wait_until_ready().child(SERVICE, f"{group.name}-metrics") == own
