"""A webhook that changes pods as a service mesh's would."""

from keelhold.runtime.kinds import POD
from tests.support.webhook import intercepting

_SIDECAR = {
    "name": "injected",
    "image": "docker.io/valkey/valkey:9.1.0",
    "command": ["sh", "-c", "trap exit TERM; sleep 900 & wait"],
    "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
}
_PATCH = [
    {"op": "add", "path": "/spec/containers/0", "value": _SIDECAR},
    {"op": "add", "path": "/metadata/labels/mesh", "value": "injected"},
]


def injecting_a_sidecar(kube, namespace):
    context = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    return intercepting(kube, POD, namespace, {"containers": [_SIDECAR], "securityContext": context}, lambda: _PATCH)
