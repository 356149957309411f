"""Holds the reconcile step for the NetworkPolicies that let the Jobs of a RedisCluster's backups reach every shard."""

from keelhold.api.base import Json
from keelhold.api.redis import Redis, RedisSpec
from keelhold.redis import names
from keelhold.redis.manifests.network_policies import jobs_policy
from keelhold.redis.sharded.context import ClusterContext
from keelhold.runtime.kinds import NETWORK_POLICY
from keelhold.runtime.objects import Key


async def ensure_backup_policies(context: ClusterContext) -> None:
    """Ensures one policy for the Jobs and one that admits them to the members, or deletes those that are not needed."""
    spec, children, cache = context.resource.spec, context.children, context.cluster.cache
    wanted: dict[str, Json] = {}
    if spec.backup and spec.network_policy.enabled:
        view = Redis(metadata=context.resource.metadata, spec=RedisSpec(network_policy=spec.network_policy))
        jobs = wanted[names.jobs_policy(context.name)] = jobs_policy(view, context.transport.ports, [spec.backup.store])
        to_members = jobs["spec"]["egress"][0]
        to_members["to"] = [{"podSelector": {"matchLabels": {names.CLUSTER_LABEL: context.name}}}]
        # A policy isolates every pod that it selects, so it must select only shards that have their own policy already.
        namespace = context.stored.key.namespace
        if isolated := [name for name in context.shards() if cache.get(NETWORK_POLICY, Key(namespace, name))]:
            members = {"matchExpressions": [{"key": names.GROUP_LABEL, "operator": "In", "values": isolated}]}
            ingress = [{"from": [{"podSelector": jobs["spec"]["podSelector"]}], "ports": to_members["ports"]}]
            wanted[_members_policy(context.name)] = {
                "metadata": {"name": _members_policy(context.name)},
                "spec": {"podSelector": members, "policyTypes": ["Ingress"], "ingress": ingress},
            }
    for name in (names.jobs_policy(context.name), _members_policy(context.name)):
        if name in wanted:
            await children.apply(NETWORK_POLICY, wanted[name])
        else:
            await children.delete(NETWORK_POLICY, children.cached(NETWORK_POLICY, name))


def _members_policy(cluster: str) -> str:
    return f"{cluster}.backups"
