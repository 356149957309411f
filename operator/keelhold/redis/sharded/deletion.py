"""Finalizes a deleted RedisCluster: it takes the final backup, and deletes the PVCs and the credentials on request.

The garbage collector deletes the shards with their pods. A shard's own finalizer always keeps its PVCs.
"""

from keelhold.api.redis import Redis
from keelhold.redis import names
from keelhold.redis.backups.inventory import Inventory
from keelhold.redis.members.pods import cached_pods
from keelhold.redis.replicated.deletion import has_final_backup
from keelhold.redis.sharded.backups.dataset import all_pvcs, dataset_id_of, has_data_on_pvcs
from keelhold.redis.sharded.stored import StoredCluster
from keelhold.redis.stored import StoredRedis
from keelhold.runtime.children import Children
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.kinds import CLAIM, SECRET
from keelhold.runtime.objects import dig
from keelhold.runtime.outcome import Done
from keelhold.runtime.reconciler import Attempt
from keelhold.workloads.claims import is_orphaning


async def finalize_cluster(cluster: Cluster, inventory: Inventory, attempt: Attempt) -> Done:
    """Takes any final backup, and raises `Halt` while that runs. Then it deletes the data.

    The data is kept if `persistence.whenDeleted` says so, if the final backup failed, if the deletion orphans the
    shards, or if the data belongs to an earlier cluster.
    """
    resource, children = StoredCluster(attempt.body), attempt.children
    shards = resource.shards(children).values()
    if not shards:
        await children.refresh(CLAIM)  # The cache may lack an earlier cluster's PVCs, which need the Secret.
    pvcs, may_delete_data = all_pvcs(resource, children), await _may_delete_data(cluster, inventory, attempt)
    persistence = dig(attempt.body, "spec", "persistence", default={})
    is_persistent = persistence.get("mode") != "None"
    # Without persistence, any PVC is from an earlier cluster of this name, and its data still needs the passwords.
    keeps_data = persistence.get("whenDeleted") != "Delete" if is_persistent else bool(pvcs)
    if keeps_data or not may_delete_data or is_orphaning(attempt.body, (shard.body for shard in shards)):
        return Done()
    for shard in shards:  # A shard that kept running would create its PVCs again.
        await children.delete(Redis.kind, shard.body)
    for pvc in pvcs:
        await children.delete(CLAIM, pvc.body)
    await children.delete(SECRET, children.cached(SECRET, names.credentials_secret(resource.name)))
    return Done()


async def _may_delete_data(cluster: Cluster, inventory: Inventory, attempt: Attempt) -> bool:
    """True if the data is this cluster's own, and its final backup has completed or is not needed."""
    # The fields that this reads from `view` are the same in a Redis and in a RedisCluster.
    resource, view, children = StoredCluster(attempt.body), StoredRedis(attempt.body), attempt.children
    shards = resource.shards(children).values()
    has_data = any(shard.has_started for shard in shards) or has_data_on_pvcs(resource, children)
    if has_data and view.has_bootstrap and not view.was_bootstrapped:
        return False  # Its restore was refused, so the data belongs to an earlier cluster.
    if has_data and not shards and not dig(attempt.body, "status", "shardCount"):
        return False  # It has not adopted the PVCs of the earlier cluster, for example because it was created paused.
    if not (view.wants_final_backup and has_data):
        return True
    pods = [pod for each in shards for pod in cached_pods(cluster.children(Redis.kind, each.body), each.name).values()]
    return await has_final_backup(cluster, inventory, view, dataset_id_of(resource, children), pods)


async def delete_shard_with_pvcs(children: Children, shard: StoredRedis) -> None:
    """Deletes a shard that holds no client's data. Raises `Conflict` if the shard has changed since it was read.

    A shard changes before it gets any slot, and before it is allowed to start after a restore.
    """
    if not shard.is_deleting:
        unchanged = {"resourceVersion": shard.body["metadata"]["resourceVersion"]}
        changes = {"metadata": unchanged, "spec": {"persistence": {"whenDeleted": "Delete"}}}
        await children.delete(Redis.kind, await children.amend(Redis.kind, shard.body, changes), if_unchanged=True)
