"""Holds the reconcile steps for the objects that serve a group as a whole: its Services and its PodDisruptionBudget."""

from contextlib import suppress

from keelhold.api.base import Json
from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.redis.manifests import services as manifests
from keelhold.redis.replicated.context import ReconcileContext
from keelhold.runtime.errors import Invalid
from keelhold.runtime.kinds import DISRUPTION_BUDGET, SERVICE
from keelhold.runtime.objects import controller_of, dig, present
from keelhold.runtime.outcome import Halt, Stalled, Waiting

_PORT_RECHECK_SECONDS = 5.0  # Other people's Services are not watched.


async def ensure_primary_service(context: ReconcileContext) -> None:
    """Ensures the Service `<name>-rw`, except for its selector, which the failover loop points at the primary."""
    name, options = names.primary_service(context.name), context.redis.spec.service.rw
    await _apply(context, manifests.primary_service(name, context.transport.ports, options), "spec.service.rw")


async def ensure_replica_service(context: ReconcileContext) -> None:
    ports, options = context.transport.ports, context.redis.spec.service.ro
    service = manifests.replica_service(context.name, ports, options, include_unready=_serves_unready_replicas(context))
    await _apply(context, service, "spec.service.ro")


async def ensure_headless_service(context: ReconcileContext) -> None:
    await context.children.apply(SERVICE, manifests.headless_service(context.name, context.transport.ports))


async def ensure_sentinel_service(context: ReconcileContext) -> None:
    is_wanted = context.redis.spec.answering_sentinel is not None
    await _ensure_optional(context, manifests.sentinel_service(context.name), is_wanted=is_wanted)


async def ensure_metrics_service(context: ReconcileContext) -> None:
    is_wanted = context.redis.spec.exporting is not None
    await _ensure_optional(context, manifests.metrics_service(context.name), is_wanted=is_wanted)


async def ensure_disruption_budget(context: ReconcileContext) -> None:
    """Writes the PodDisruptionBudget that allows one member at a time to be evicted.

    For a single member it deletes the budget instead, because a budget would block every drain.
    """
    children = context.children
    if (size := len(context.members)) > 1:  # During a resize this counts every member that still has a pod.
        # A member that holds restored data before the switch is Ready, but the group has no replica to spare then.
        restore = context.record.restore if context.record else None
        size += 1 if restore and restore.borrowed and not restore.epoch else 0
        budget = manifests.disruption_budget(context.name, size, protect_unready=_has_writes_only_in_memory(context))
        await children.apply(DISRUPTION_BUDGET, budget)
    else:
        await children.delete(DISRUPTION_BUDGET, children.cached(DISRUPTION_BUDGET, context.name))


def _serves_unready_replicas(context: ReconcileContext) -> bool:
    """True if `<name>-ro` must ignore readiness, because a replica that can serve reads fails its probe.

    A server that cannot write to its disk refuses the probe's PING. The role label still keeps the replicas that are
    out of sync away from the Service, but only while the operator runs. So readiness is ignored no longer than needed.
    """
    service = context.children.cached(SERVICE, names.replica_service(context.name))
    is_serving = bool(dig(service, "spec", "publishNotReadyAddresses"))
    if (snapshot := context.snapshot) is None:
        return is_serving
    replicas = [pod for pod in context.pods().values() if snapshot.role_of(pod) == "Replica"]
    # After its disk has recovered, a pod stays unready until its next probe.
    return any(pod.name in snapshot.failing_disks or (is_serving and pod.is_unready) for pod in replicas)


def _has_writes_only_in_memory(context: ReconcileContext) -> bool:
    """True if the primary, a replica that is in sync, or any member during an election cannot write to its disk.

    Such pods are not Ready, so a drain could otherwise evict all of them at once, and lose acknowledged writes.
    """
    if (snapshot := context.snapshot) is None:
        budget = context.children.cached(DISRUPTION_BUDGET, context.name)
        return bool(dig(budget, "spec", "unhealthyPodEvictionPolicy") == "IfHealthyBudget")
    # No member has a role during an election, and any of them may then hold the only copy of a write.
    return bool(snapshot.failing_disks & snapshot.roles.keys() if snapshot.roles else snapshot.failing_disks)


async def _apply(context: ReconcileContext, service: Json, spec_path: str) -> None:
    try:
        await context.children.apply(SERVICE, service)
    except Invalid as error:
        if "nodePort" in str(error):
            await _apply_without_node_ports(context, service)
        if "already allocated" in str(error):
            message = f"Another Service uses the node port in {spec_path}. Free that port, or choose another: {error}"
            raise Halt(Waiting(Reason.PORT_TAKEN, message, _PORT_RECHECK_SECONDS, needs_attention=True)) from None
        raise Halt(Stalled(Reason.INVALID_SERVICE, f"{spec_path} is invalid: {error}")) from None


async def _apply_without_node_ports(context: ReconcileContext, service: Json) -> None:
    """Creates a missing Service with node ports that Kubernetes picks, so that clients in the cluster are served."""
    if context.children.cached(SERVICE, service["metadata"]["name"]) is None:
        ports = [present(port | {"nodePort": None}) for port in service["spec"]["ports"]]
        with suppress(Invalid):
            await context.children.apply(SERVICE, service | {"spec": service["spec"] | {"ports": ports}})


async def _ensure_optional(context: ReconcileContext, service: Json, *, is_wanted: bool) -> None:
    name, redis = service["metadata"]["name"], context.redis
    if is_wanted:
        await context.children.apply(SERVICE, service)
        return
    # While the feature is off, the name can belong to an alias, or to a user's copy of one of the group's Services.
    live, is_alias = (
        context.children.cached(SERVICE, name),
        name in (*redis.spec.service.aliases, *redis.status.aliases),
    )
    if live and controller_of(live) and not is_alias:
        await context.children.delete(SERVICE, live)
