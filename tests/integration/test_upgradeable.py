"""Tests the `Upgradeable` condition that the operator sets for OLM. The tests in e2e/olm show that OLM obeys it."""

from hack.codegen.generate import dump_yaml
from hack.testkit.group import Group
from hack.testkit.handle import eventually
from keelhold.runtime.objects import dig
from keelhold.runtime.upgradeable import OPERATOR_CONDITION

ANYTHING = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}


def test_upgradeable_is_false_during_a_failover_and_an_update_and_not_while_an_update_is_stuck(
    kube, new_namespace, node, start_operator
):
    kind = OPERATOR_CONDITION
    versions = [{"name": kind.version, "served": True, "storage": True, "schema": ANYTHING}]
    spec = {"group": kind.group, "scope": "Namespaced", "names": {"kind": kind.name, "plural": kind.plural}}
    crd = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    kube.kubectl(
        "apply",
        "-f",
        "-",
        stdin=dump_yaml(crd | {"metadata": {"name": kind.resource}, "spec": spec | {"versions": versions}}),
    )
    kube.kubectl("wait", "--for=condition=Established", f"crd/{kind.resource}")
    kube.create(kind, "default", "ours")
    kube.kubectl("create", "role", "condition", "--verb=get,patch", f"--resource={kind.resource}")
    kube.kubectl("create", "rolebinding", "condition", "--role=condition", "--serviceaccount=keelhold-system:keelhold")

    def becomes(status):
        def now():
            return dig(kube.get(kind, "default", "ours"), "spec", "conditions", default=[{}])[0]

        return eventually(lambda: (found := now()).get("status") == status and found, f"Upgradeable to be {status}")

    group = Group(kube, new_namespace(), "shop")
    start_operator(group.namespace, variables={"OPERATOR_CONDITION_NAME": "ours"})
    group.create(size=2).wait_until_ready()
    becomes("True")
    # A failover can end before the operator next checks. This one cannot be confirmed until the other member is back.
    node.kill(group.namespace, "shop-0", hold=True)
    assert f"{group.namespace}/shop" in becomes("False")["message"]
    group.wait_for("Degraded")
    assert becomes("False")["reason"] == "ChangeUnderWay"
    node.release(group.namespace, "shop-0")
    becomes("True")
    group.edit(config={"databases": 32})
    becomes("False")
    becomes("True")
    assert group.admin(group.primary).config_get("databases") == {"databases": "32"}
    group.edit(image="docker.io/library/redis:8.8")
    group.wait_for("ImageRefused")
    becomes("True")
    group.delete()
