"""Reviews a write of a shard, which is a Redis with `spec.shard`, by anyone but this operator.

The server admits the operator's own writes without a review, because their content was reviewed in the RedisCluster.
"""

from collections.abc import Callable, Iterable, Iterator

from keelhold.api.base import Json
from keelhold.runtime.client import FIELD_MANAGER
from keelhold.runtime.objects import dig
from keelhold_webhooks.rules import Finding, Rules

_RESTORE_LABEL = "velero.io/restore-name"


def is_shard(body: Json | None) -> bool:
    spec = dig(body, "spec")
    return isinstance(spec, dict) and spec.get("shard") is not None


class ShardRules(Rules):
    """Refuses a shard that a user writes by hand. It admits, unchanged, one from Velero or from another operator.

    Anyone can claim to be one of those two. That gains nothing, because the administrator's policy still applies.
    """

    def __init__(self, rules: Rules, request: Json, policy_faults: Callable[[Json], Iterable[Finding]]) -> None:
        super().__init__(rules.model, rules.policy)
        self._request = request
        self._policy_faults = policy_faults

    def faults(self, body: Json) -> Iterator[Finding]:
        if _is_restore(self._request) or dig(self._request, "options", "fieldManager") == FIELD_MANAGER:
            yield from self._policy_faults(body)
        else:
            yield Finding("spec", _remedy(self._request))


def _is_restore(request: Json) -> bool:
    """True if Velero makes this request. Its label stays on the object, so only a new value of the label counts."""
    now, before = (dig(request, each, "metadata", "labels", _RESTORE_LABEL) for each in ("object", "oldObject"))
    return now not in (None, before)


def _remedy(request: Json) -> str:
    if not is_shard(old := request.get("oldObject")):
        return (
            "only the operator may set spec.shard, on the shards of a RedisCluster. Create a RedisCluster, or raise "
            "spec.shards of the RedisCluster. To restore a cluster from its manifests, apply only the RedisCluster"
        )
    cluster = dig(old, "spec", "shard", "cluster")
    return (
        f"this Redis is a shard of the RedisCluster {cluster}, whose spec would overwrite the change. "
        f"Edit the cluster instead: kubectl edit rediscluster {cluster}"
    )
