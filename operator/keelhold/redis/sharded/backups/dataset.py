"""Decides a RedisCluster's dataset ID, which names its folder in the bucket.

The ID is stored in each shard's spec. With backups it is also on the PVCs, so that a recreated cluster which adopts the
volumes continues in the same folder, and retention still covers its earlier backups.
"""

from keelhold.redis.failover.record import record_from_pvcs
from keelhold.redis.sharded.stored import StoredCluster
from keelhold.runtime.children import Children
from keelhold.runtime.kinds import CLAIM
from keelhold.runtime.objects import dig
from keelhold.workloads.views import Pvc

ANNOTATION = "keelhold.io/cluster-dataset"
"""The annotation on a PVC that holds the dataset ID of the RedisCluster whose data is on the volume."""


def dataset_id_of(resource: StoredCluster, children: Children) -> str:
    shards = resource.shards(children).values()
    known = next(filter(None, (dig(shard.body, "spec", "shard", "datasetId") for shard in shards)), None)
    # A new, empty cluster must not take over the folder of a deleted one whose PVCs are still being deleted.
    adopted = (pvc for pvc in all_pvcs(resource, children) if not pvc.is_deleting)
    known = known or next(filter(None, (pvc.annotations.get(ANNOTATION) for pvc in adopted)), None)
    return known or resource.uid.replace("-", "")


async def record_on_pvcs(resource: StoredCluster, children: Children, dataset_id: str) -> None:
    for shard in resource.shards(children):
        for pvc in resource.pvcs(children, shard):
            if pvc.annotations.get(ANNOTATION) != dataset_id and not pvc.is_deleting:
                changes = {"metadata": {"annotations": {ANNOTATION: dataset_id}}}
                await children.amend(CLAIM, pvc.body, changes, retained=True)


def all_pvcs(resource: StoredCluster, children: Children) -> list[Pvc]:
    return [pvc for name in resource.possible_shards for pvc in resource.pvcs(children, name)]


def has_data_on_pvcs(resource: StoredCluster, children: Children) -> bool:
    """True if a shard of this name has ever started on one of the PVCs."""
    records = (record_from_pvcs(name, resource.pvcs(children, name)) for name in resource.possible_shards)
    return any(record and record.bootstrapped for record in records)
