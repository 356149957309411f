"""Tests objects that are created while the operator's watches on PVCs and Secrets are behind the API server.

Kubernetes does not order the events of different kinds, so the operator can see a new object before an earlier change
to the PVCs and Secrets that have its name.
"""

import pytest

from hack.testkit.handle import eventually
from keelhold.runtime.kinds import CLAIM, POD, SECRET
from keelhold.runtime.objects import MANAGED_BY
from tests.support.api_front import api_front
from tests.support.data import fill, holds, primary_client


@pytest.fixture(scope="module")
def front(control_plane):
    with api_front(control_plane) as proxy:
        yield proxy


@pytest.fixture(scope="module")
def operator_kubeconfig(control_plane, kube, front):
    return front.operator_kubeconfig(control_plane, kube)


def delete_keeping_volumes(owner):
    owner.delete()
    eventually(lambda: not owner.children(POD) and len(owner.children(SECRET)) == 1, "the garbage collector")


def delete_children(owner, *kinds):
    for kind in kinds:
        for name in owner.children(kind):
            owner.kube.delete(kind, owner.namespace, name)
    eventually(lambda: not any(owner.children(kind) for kind in kinds), "the children to be deleted")


def change_metadata(owner, kind, names, **metadata):
    for name in names:
        owner.kube.patch(kind, owner.namespace, name, {"metadata": metadata})


def hide_volumes(group, operator):
    """Removes the group's PVCs from the operator's watch and cache, and returns their names."""
    claims = list(group.children(CLAIM))
    operator.stop()
    change_metadata(group, CLAIM, claims, labels=dict.fromkeys(MANAGED_BY))
    operator.start()
    return claims


def test_a_redis_inherits_nothing_from_deleted_volumes_and_secrets(group, front):
    fill(group.create(size=2).wait_until_ready())
    dataset_id, password = group.status("roles", "history"), group.password
    delete_keeping_volumes(group)

    with front.delaying_watches(CLAIM, SECRET):
        delete_children(group, CLAIM, SECRET)
        group.create(size=2)
        assert eventually(lambda: group.status("roles", "history"), "a role record") != dataset_id
    assert group.wait_until_ready().password != password
    assert primary_client(group).dbsize() == 0


def test_a_redis_adopts_volumes_that_have_only_just_appeared(group, front, operator):
    values, dataset_id = fill(group.create(size=2).wait_until_ready()), group.status("roles", "history")
    delete_keeping_volumes(group)
    claims = hide_volumes(group, operator)

    with front.delaying_watches(CLAIM):
        change_metadata(group, CLAIM, claims, labels=MANAGED_BY)
        group.create(size=2)
        assert eventually(lambda: group.status("roles", "history"), "a role record") == dataset_id
    assert holds(primary_client(group.wait_until_ready()), values)


def test_a_redis_does_not_use_a_record_that_was_removed_from_the_volumes(group, front):
    fill(group.create(size=2).wait_until_ready())
    delete_keeping_volumes(group)

    with front.delaying_watches(CLAIM):
        change_metadata(group, CLAIM, group.children(CLAIM), annotations={"keelhold.io/history": None})
        assert "keelhold.io/force-primary" in group.create(size=2).wait_for("UnknownData")["message"]


def test_a_paused_redis_sees_the_volumes_as_they_are_when_it_is_resumed(group, front):
    fill(group.create(size=2).wait_until_ready())
    delete_keeping_volumes(group)
    group.create(size=2, paused=True).wait_for("Paused")

    with front.delaying_watches(CLAIM):
        change_metadata(group, CLAIM, group.children(CLAIM), annotations={"keelhold.io/history": None})
        group.edit(paused=False)
        assert "keelhold.io/force-primary" in group.wait_for("UnknownData")["message"]


def test_a_redis_that_never_started_leaves_the_passwords_of_volumes_that_have_just_appeared(group, front, operator):
    password = group.create(size=1).wait_until_ready().password
    delete_keeping_volumes(group)
    claims = hide_volumes(group, operator)
    group.create(size=1, paused=True, persistence={"mode": "None"}).wait_for("Paused")

    with front.delaying_watches(CLAIM):
        change_metadata(group, CLAIM, claims, labels=MANAGED_BY)
        group.delete()
    assert group.create(size=1).wait_until_ready().password == password


def test_a_group_that_has_started_does_not_list_its_children_again(group, operator, audit):
    group.create(size=1).wait_until_ready()
    operator.stop()
    since_restart = audit()
    operator.start()
    group.edit(size=2)
    group.wait_until_ready()
    lists = [entry["requestURI"] for entry in since_restart.requests() if entry["verb"] == "list"]
    assert lists
    assert not [uri for uri in lists if group.name in uri]


def test_a_cluster_inherits_nothing_from_deleted_volumes_and_secrets(sharded, front):
    password = sharded.create(shards=2, size=1).wait_until_ready().password
    delete_keeping_volumes(sharded)

    with front.delaying_watches(CLAIM, SECRET):
        delete_children(sharded, CLAIM, SECRET)
        sharded.create(shards=1, size=1)
        assert [shard.name for shard in eventually(sharded.shards, "the shards")] == [sharded.shard(0).name]
    assert sharded.wait_until_ready().password != password
