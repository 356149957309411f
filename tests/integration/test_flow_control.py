"""Tests which FlowSchema the API server chooses for each request that a running operator makes."""

from collections import defaultdict

import pytest

from hack.testkit.audit import Audit
from hack.testkit.handle import eventually
from keelhold.api.base import Kind
from tests.support.api_front import api_front

FLOW_SCHEMA = Kind("flowcontrol.apiserver.k8s.io", "v1", "FlowSchema", "flowschemas")


@pytest.fixture(scope="module")
def front(control_plane):
    with api_front(control_plane) as proxy:
        yield proxy, Audit(control_plane.audit_log)


@pytest.fixture(scope="module")
def operator_kubeconfig(control_plane, kube, front):
    proxy, _ = front
    return proxy.operator_kubeconfig(control_plane, kube)


def requests_by_schema(kube, audit, responses):
    """Returns the kinds of request, such as "get pods", whose responses named each FlowSchema."""
    names = {schema["metadata"]["uid"]: schema["metadata"]["name"] for schema in kube.list(FLOW_SCHEMA, None)}
    matched = defaultdict(set)
    for entry in audit.requests():
        if (headers := responses.get(entry["auditID"])) and (target := entry.get("objectRef")):
            resource = "/".join(target[part] for part in ("resource", "subresource") if part in target)
            matched[names[headers["X-Kubernetes-PF-FlowSchema-UID"]]].add(f"{entry['verb']} {resource}")
    return matched


def test_only_failover_and_the_lease_use_the_reserved_seats(group, kube, node, front, audit):
    proxy, since_start = front
    group.create(size=3).wait_until_ready()
    victim, since_kill = group.primary, audit()
    node.kill(group.namespace, victim, hold=True)
    eventually(lambda: group.routed_to() != victim, "the Service to move")
    eventually(lambda: any("/services/" in write for write in since_kill.writes()), "the audit log to show the move")
    failover = requests_by_schema(kube, since_kill, proxy.responses)
    node.release(group.namespace, victim)

    writes = {"update redises/status", "patch services"}
    assert writes <= failover["keelhold-failover"]
    # A failover does not wait for its Events, or for the reconciler to change the pods' role labels.
    assert failover["service-accounts"] <= {"create events", "patch events", "patch pods"}

    everything = requests_by_schema(kube, since_start, proxy.responses)
    assert everything["keelhold-failover"] - {"get redises"} == writes | {"get pods", "get services"}
    assert everything["keelhold-leader-election"] - {"update leases"} == {"get leases", "create leases"}
    assert {"list redises", "list pods", "list services", "create pods", "patch pods"} <= everything["service-accounts"]
    assert not [request for request in everything["service-accounts"] if request.endswith(" leases")]
