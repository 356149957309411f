"""The objects that serve a group as a whole: its Services and its disruption budget."""

from keelhold.api.base import Json
from keelhold.redis import names

_PORTS = [{"name": "redis", "port": names.PORT, "protocol": "TCP", "targetPort": names.PORT, "appProtocol": "redis"}]


def primary_service(name: str) -> Json:
    """`<name>-rw`, or an alias. The group's own task sets the selector, and until then it leads nowhere."""
    # Readiness lags by seconds, and a new primary must get its clients at once.
    return _service(name, {"publishNotReadyAddresses": True})


def replica_service(group: str) -> Json:
    return _service(names.replica_service(group), {"selector": {names.GROUP_LABEL: group, names.ROLE_LABEL: "replica"}})


def headless_service(group: str) -> Json:
    spec = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": {names.GROUP_LABEL: group}}
    return _service(names.headless_service(group), spec)


def disruption_budget(group: str, size: int) -> Json:
    spec = {
        # A count, because maxUnavailable needs a controller whose scale the eviction API can read.
        "minAvailable": size - 1,
        "selector": {"matchLabels": {names.GROUP_LABEL: group}},
        # A member that is out of sync protects nothing, and must not hold up a drain.
        "unhealthyPodEvictionPolicy": "AlwaysAllow",
    }
    return {"metadata": {"name": group}, "spec": spec}


def _service(name: str, spec: Json) -> Json:
    return {"metadata": {"name": name}, "spec": {"type": "ClusterIP", "ports": _PORTS} | spec}
