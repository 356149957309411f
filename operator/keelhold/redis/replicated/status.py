"""Reports a group's members in status, with the conditions Available, Paused, Reachable and Spread."""

from collections import Counter
from collections.abc import Iterable

from keelhold.api.base import Condition
from keelhold.api.quantity import parse_quantity
from keelhold.api.redis import MemberStatus, RedisStatus
from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.redis.failover.snapshot import RoleSnapshot
from keelhold.redis.manifests.platform import requested_image
from keelhold.redis.members.pods import MemberPod
from keelhold.redis.planner.observation import Contact, describe_contact
from keelhold.redis.replicated.context import ReconcileContext
from keelhold.runtime.conditions import condition
from keelhold.runtime.objects import selector_text


def report_members(context: ReconcileContext) -> None:
    """Adds the members' status fields and this module's four conditions to the attempt, which stores them later.

    It runs after the steps, even if one of them has failed. It adds nothing before the failover loop's first snapshot.
    """
    if (snapshot := context.snapshot) is None:
        return
    members, pods, image = member_statuses(context, snapshot), context.pods(), _proven_image(context)
    if context.redis.status.image not in (None, image):
        # The next reconcile clears `status.imageTrial`, and a write of status alone does not cause one.
        context.attempt.revisits.append(0)
    context.attempt.update_status(
        RedisStatus(
            members=tuple(members),
            ready_members=sum(member.ready for member in members),
            size=len(pods),
            selector=selector_text({names.GROUP_LABEL: context.name}),
            image=image,
            available_image=context.platform.newer_patch(context.redis),
            databases=context.databases_in_use or None,
            volume_size=max((pvc.requested_size for pvc in context.pvcs().values()), key=parse_quantity, default=None),
            refused_override=snapshot.report.refused_override,
        )
    )
    context.attempt.conditions.extend(
        (_available(context, snapshot), _paused(context), reachable(context, snapshot), _spread(list(pods.values())))
    )


def member_statuses(context: ReconcileContext, snapshot: RoleSnapshot) -> list[MemberStatus]:
    pods = context.pods()

    def status_of(name: str, pod: MemberPod | None) -> MemberStatus:
        if pod is None:
            return MemberStatus(name=name, role="None", ready=False, node=None)
        role = snapshot.role_of(pod)
        is_ready = role != "None" and pod.is_ready and not pod.is_deleting
        return MemberStatus(name=name, role=role, ready=is_ready, node=pod.node)

    return [status_of(name, pods.get(name)) for name in context.members]


def reachable(context: ReconcileContext, snapshot: RoleSnapshot) -> Condition:
    if not snapshot.unreachable:
        return condition("Reachable", True, Reason.REACHABLE, "The operator can reach every running member.")
    states = " ".join(describe_contact(name, contact) for name, contact in snapshot.unreachable.items())
    remedy = _remedy_for_unreachable(context, *next(iter(snapshot.unreachable.items())))
    return condition(
        "Reachable", False, Reason.MEMBER_UNREACHABLE, f"The operator cannot reach a running member. {states} {remedy}"
    )


def _remedy_for_unreachable(context: ReconcileContext, name: str, contact: Contact) -> str:
    """Returns what to do about a running member that the operator cannot read, as far as the evidence shows."""
    if contact is Contact.DENIED:
        return (
            f"The passwords or certificates of {name} differ from those in the group's Secrets. "
            f"Restore the Secrets, or delete the pod {name}."
        )
    if contact is Contact.BLOCKED:
        return f"The operator can reach pod {name} again once the script has ended."
    if contact is Contact.FULL:
        return f"The operator keeps trying, and connects as soon as a client of pod {name} disconnects."
    pod = context.pods().get(name)
    if contact is Contact.CLOSED and pod and pod.listeners.tls:
        return (
            "A server with TLS closes new connections when it has reached maxclients. "
            f"Check how many clients are connected to pod {name}."
        )
    if not (pod and pod.is_ready):
        return f"Kubernetes does not report pod {name} as Ready either. Check its Events, its logs and its node."
    return (
        f"Kubernetes reports pod {name} as Ready, so its node has only just failed or the network blocks the operator. "
        f"If its node is up, allow TCP {' and '.join(map(str, context.transport.ports))} to the pods with "
        f"the label {names.GROUP_LABEL}={context.name}, from each other and from the operator in the namespace "
        f"{context.platform.operator_namespace}. spec.networkPolicy.enabled does that in the group's namespace."
    )


def _available(context: ReconcileContext, snapshot: RoleSnapshot) -> Condition:
    if snapshot.report.writable:
        route = "serves the shard's slots" if context.redis.spec.shard else "the Service selects its pod"
        return condition("Available", True, Reason.WRITABLE, f"The primary accepts writes, and {route}.")
    return condition("Available", False, snapshot.report.reason, snapshot.report.message)


def _paused(context: ReconcileContext) -> Condition:
    if context.redis.spec.paused:
        message = "The operator changes nothing and does not fail over until spec.paused is removed."
        return condition("Paused", True, Reason.PAUSED, message)
    return condition("Paused", False, Reason.MANAGED)


def _proven_image(context: ReconcileContext) -> str | None:
    """Returns the value for `status.image`.

    A new image is recorded only once the primary runs it, so that the change can be undone until then.
    """
    redis, primary = context.redis, context.primary_pod
    if not requested_image(redis) or (primary and not context.is_outdated(primary)):
        return context.platform.image_of(redis)
    return redis.status.image


def _spread(pods: list[MemberPod]) -> Condition:
    if node := _shared((pod.node for pod in pods), more_than=1):
        message = (
            f"Several members run on the node {node}, and would fail together. "
            "Add nodes, or check the scheduling fields of spec.pod."
        )
        return condition("Spread", False, Reason.SHARED_HOST, message)
    # Kubernetes 1.35 and later copy this label from the node. The operator has no RBAC permission to read nodes.
    zones = (pod.labels.get("topology.kubernetes.io/zone") for pod in pods)
    if zone := _shared(zones, more_than=max(len(pods) // 2, 1)):
        message = (
            f"Most members run in the zone {zone}, and would fail together. "
            "Add nodes in other zones, or check the scheduling fields of spec.pod."
        )
        return condition("Spread", False, Reason.SHARED_ZONE, message)
    return condition("Spread", True, Reason.SEPARATE_HOSTS, "No two members share a node.")


def _shared(places: Iterable[str | None], more_than: int) -> str | None:
    return next((place for place, count in Counter(places).items() if place and count > more_than), None)
