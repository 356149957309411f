"""Finalizes a deleted RedisCluster: it deletes the PVCs and the credentials Secret if the spec asks for that.

The garbage collector deletes the shards with their pods. A shard's own finalizer always keeps its PVCs.
"""

from keelhold.api.redis import Redis
from keelhold.redis import names
from keelhold.redis.sharded.stored import StoredCluster
from keelhold.runtime.kinds import CLAIM, SECRET
from keelhold.runtime.objects import dig
from keelhold.runtime.outcome import Done
from keelhold.runtime.reconciler import Attempt
from keelhold.workloads.claims import is_orphaning


async def finalize_cluster(attempt: Attempt) -> Done:
    """Deletes the data unless `persistence.whenDeleted` keeps it, or the deletion orphans the shards."""
    resource, children = StoredCluster(attempt.body), attempt.children
    shards = resource.shards(children).values()
    pvcs = [pvc for name in resource.possible_shards for pvc in resource.pvcs(children, name)]
    persistence = dig(attempt.body, "spec", "persistence", default={})
    is_persistent = persistence.get("mode") != "None"
    # Without persistence, any PVC is from an earlier cluster of this name, and its data still needs the passwords.
    keeps_data = persistence.get("whenDeleted") != "Delete" if is_persistent else bool(pvcs)
    if keeps_data or is_orphaning(attempt.body, (shard.body for shard in shards)):
        return Done()
    for shard in shards:  # A shard that kept running would create its PVCs again.
        await children.delete(Redis.kind, shard.body)
    for pvc in pvcs:
        await children.delete(CLAIM, pvc.body)
    await children.delete(SECRET, children.cached(SECRET, names.credentials_secret(resource.name)))
    return Done()
