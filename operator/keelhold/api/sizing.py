"""The server's CPU and memory."""

from collections.abc import Mapping

from keelhold.api.base import Json
from keelhold.api.pod import Resources
from keelhold.api.quantity import parse_memory, parse_quantity
from keelhold.api.redis import RedisSpec

_DEFAULT_REQUESTS = {"cpu": "100m", "memory": "256Mi"}
_DEFAULT_MEMORY_LIMIT = "512Mi"

# A rewrite or a full sync forks the server, and writes meanwhile can copy every page. Twice this share,
# and the replicas' buffer, still fit within the limit.
_MAXMEMORY_PERCENT = 40


def container_resources(
    resources: Resources, requests: Mapping[str, str] = _DEFAULT_REQUESTS, memory_limit: str = _DEFAULT_MEMORY_LIMIT
) -> Json:
    """The user's, over these defaults. There is always a memory limit, since `maxmemory` follows it."""
    limits = {"memory": max(resources.requests.get("memory", 0), memory_limit, key=parse_quantity)}
    # Kubernetes makes a missing request equal to its limit, which is what a user who gave a limit expects.
    defaults = {name: amount for name, amount in requests.items() if name not in resources.limits}
    return {"requests": defaults | resources.requests, "limits": limits | resources.limits}


def maxmemory_for(resources: Resources) -> int:
    return int(parse_quantity(container_resources(resources)["limits"]["memory"])) * _MAXMEMORY_PERCENT // 100


def maxmemory(spec: RedisSpec) -> int:
    return parse_memory(spec.config["maxmemory"]) if "maxmemory" in spec.config else maxmemory_for(spec.resources)
