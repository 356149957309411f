"""Builds a group's Services and its PodDisruptionBudget."""

from keelhold.api.base import Json
from keelhold.api.exporter import EXPORTER_LABELS
from keelhold.api.services import ServiceOptions
from keelhold.redis import names
from keelhold.redis.manifests.transport import PORT_NAMES
from keelhold.runtime.objects import present

Ports = tuple[int, ...]


def primary_service(name: str, ports: Ports, options: ServiceOptions | None = None) -> Json:
    """Returns a Service for the primary, without a selector. `name` is its whole name: `<redis>-rw` or an alias.

    The failover loop sets the selector. Until it does, the Service has no endpoints.
    """
    # A pod's readiness can be seconds out of date, and a new primary must receive clients at once.
    return _service(name, {"publishNotReadyAddresses": True}, ports, options)


def replica_service(group: str, ports: Ports, options: ServiceOptions, *, include_unready: bool = False) -> Json:
    """Returns the Service `<name>-ro`, which selects the replicas that are in sync and, by default, Ready."""
    spec: Json = {"selector": {names.GROUP_LABEL: group, names.ROLE_LABEL: "replica"}}
    if include_unready:
        spec["publishNotReadyAddresses"] = True
    return _service(names.replica_service(group), spec, ports, options)


def headless_service(group: str, ports: Ports, label: str = names.GROUP_LABEL) -> Json:
    """Returns the headless Service that gives every member a DNS name, even while the member is not ready."""
    spec = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": {label: group}}
    return _service(names.headless_service(group), spec, ports)


def cluster_service(cluster: str, ports: Ports) -> Json:
    """Returns the Service `<name>-cluster`, which selects every Ready member of a RedisCluster."""
    return _service(names.cluster_service(cluster), {"selector": {names.CLUSTER_LABEL: cluster}}, ports)


def sentinel_service(group: str) -> Json:
    """Returns the Service `<name>-sentinel`. It selects only Ready pods, so a lost node soon gets no more clients."""
    return _service(names.sentinel_service(group), {"selector": {names.GROUP_LABEL: group}}, (names.SENTINEL_PORT,))


def metrics_service(group: str, label: str = names.GROUP_LABEL) -> Json:
    """Returns the headless Service `<name>-metrics`, which the operator's ServiceMonitor selects by its label."""
    spec = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": {label: group}}
    service = _service(names.metrics_service(group), spec, (names.METRICS_PORT,))
    return service | {"metadata": service["metadata"] | {"labels": EXPORTER_LABELS}}


def disruption_budget(group: str, size: int, *, protect_unready: bool = False) -> Json:
    """Returns a PodDisruptionBudget that lets only one healthy member be evicted at a time.

    With `protect_unready`, a pod that is not Ready can be evicted only while all the other pods are Ready.
    """
    spec = {
        # maxUnavailable is not used, because it needs a controller whose scale the eviction API can read.
        "minAvailable": size - 1,
        "selector": {"matchLabels": {names.GROUP_LABEL: group}},
        # A member that is out of sync protects no data, so it must not block the drain of a node.
        "unhealthyPodEvictionPolicy": "IfHealthyBudget" if protect_unready else "AlwaysAllow",
    }
    return {"metadata": {"name": group}, "spec": spec}


def _service(name: str, spec: Json, ports: Ports, options: ServiceOptions | None = None) -> Json:
    requested = present(options.to_json()) if options else {}
    metadata = {"name": name} | {part: requested.pop(part) for part in ("labels", "annotations") if part in requested}
    node_ports = {names.PORT: requested.pop("nodePort", None), names.TLS_PORT: requested.pop("tlsNodePort", None)}
    listed = [_port(port, node_ports.get(port)) for port in ports]
    return {"metadata": metadata, "spec": {"type": "ClusterIP", "ports": listed} | requested | spec}


def _port(port: int, node_port: int | None) -> Json:
    # A sidecar's port is given by name, so that a pod which does not have that sidecar yet is not an endpoint for it.
    target = port if port in (names.PORT, names.TLS_PORT) else PORT_NAMES[port]
    protocol = "http" if port == names.METRICS_PORT else "redis"
    described = {"name": PORT_NAMES[port], "port": port, "protocol": "TCP", "targetPort": target}
    return present(described | {"appProtocol": protocol, "nodePort": node_port})
