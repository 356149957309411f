"""Tests that a new pod does not inherit the role of the pod that it replaced from a snapshot that is out of date."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from keelhold.redis import planner
from keelhold.redis.failover.snapshot import RoleSnapshot
from keelhold.redis.manifests.pod import member_pod
from keelhold.redis.manifests.transport import Listeners
from keelhold.redis.replicated.readiness import members_outcome
from keelhold.redis.replicated.status import member_statuses, report_members
from keelhold.redis.replicated.updates import PendingUpdates
from keelhold.runtime.kinds import POD
from keelhold.runtime.reconciler import Attempt
from tests.support.contexts import context_of
from tests.unit.situations import healthy, with_member
from tests.unit.test_manifests import PLATFORM, redis

OLD_IMAGE, NEW_IMAGE = "docker.io/valkey/valkey:old", "docker.io/valkey/valkey:new"


def context_after_replacing(replaced, **spec):
    """Returns the context of a healthy group of two, whose snapshot is older than the pod of the member `replaced`."""
    seen, pods = healthy(size=2), {}
    group = redis(size=2, status={"roles": seen.record, "image": OLD_IMAGE}, **spec)
    group = group.model_copy(update={"metadata": group.metadata.model_copy(update={"name": seen.group})})
    for name in seen.servers:
        seen = with_member(seen, name, pod_uid=f"old-{name}")
        pods[name] = member_pod(group, name, PLATFORM, Listeners())
        pods[name]["metadata"] |= {"name": name, "uid": f"{'new' if name == replaced else 'old'}-{name}"}
        pods[name]["status"] = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    children = SimpleNamespace(cached=lambda kind, name: pods.get(name) if kind == POD else None)
    snapshot = RoleSnapshot.of(seen, planner.plan(seen).report)
    return replace(context_of(group, PLATFORM), attempt=Attempt(None, children), snapshot=snapshot)


@pytest.mark.parametrize(
    ("replaced", "reason", "members", "primary"),
    [
        (None, "Healthy", [("Primary", True), ("Replica", True)], "g-0"),
        ("g-0", "WaitingForPods", [("None", False), ("Replica", True)], None),
        ("g-1", "WaitingForPods", [("Primary", True), ("None", False)], "g-0"),
    ],
)
async def test_a_group_is_healthy_only_if_its_current_pods_were_observed(replaced, reason, members, primary):
    context = context_after_replacing(replaced)
    assert (await members_outcome(context, context.snapshot, PendingUpdates())).reason == reason
    assert [(member.role, member.ready) for member in member_statuses(context, context.snapshot)] == members
    assert (context.primary_pod and context.primary_pod.name) == primary


@pytest.mark.parametrize(("replaced", "image"), [(None, NEW_IMAGE), ("g-0", OLD_IMAGE)])
def test_a_new_image_is_recorded_only_once_an_observed_primary_runs_it(replaced, image):
    context = context_after_replacing(replaced, image=NEW_IMAGE)
    report_members(context)
    assert context.attempt.status["image"] == image
