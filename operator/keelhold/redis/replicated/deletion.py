"""Finalizes a deleted Redis: it takes the final backup, hands over the aliases, and deletes the data on request.

The garbage collector deletes the pods and the Services. The PVCs and the credentials Secret have no owner reference, so
this module is the only place that deletes them with their Redis. It works even if the spec is invalid.
"""

import time
from collections.abc import Iterable

from keelhold.api.backup import RedisBackup
from keelhold.api.redis import Redis
from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.redis.backups import runs
from keelhold.redis.backups.inventory import Inventory, StoredBackup
from keelhold.redis.failover.record import record_from_pvcs
from keelhold.redis.members.pods import MemberPod, cached_pods, cached_pvcs
from keelhold.redis.replicated.aliases import hand_over_aliases
from keelhold.redis.replicated.backups import final_backup_name
from keelhold.redis.stored import StoredRedis
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.errors import ApiError, Forbidden
from keelhold.runtime.kinds import CLAIM, SECRET
from keelhold.runtime.objects import Key, timestamp
from keelhold.runtime.outcome import Done, Halt, Waiting
from keelhold.runtime.reconciler import Attempt
from keelhold.workloads.claims import is_orphaning
from keelhold.workloads.diagnosis import REFUSAL_REASONS
from keelhold.workloads.views import Pvc


async def finalize_redis(cluster: Cluster, inventory: Inventory, attempt: Attempt) -> Done:
    """Takes any final backup, hands over the aliases, and deletes the PVCs and the credentials Secret.

    The PVCs and the Secret are kept if `persistence.whenDeleted` says so, if the final backup failed, if the deletion
    orphans its dependents, or if the data belongs to an earlier Redis. A deletion that orphans its dependents does not
    hand over the aliases either.

    Returns `Done` when the Redis may be removed. Raises `Halt` while it waits for the final backup.
    """
    redis, children = StoredRedis(attempt.body), attempt.children
    if not redis.has_started:
        await children.refresh(CLAIM)  # The cache may lack an earlier Redis's PVCs, which need the credentials Secret.
    pvcs = list(cached_pvcs(children, redis.name).values())
    may_delete_data = await _may_delete_data(cluster, inventory, redis, pvcs)
    if is_orphaning(redis.body, (pod.body for pod in cached_pods(children, redis.name).values())):
        return Done()
    await hand_over_aliases(cluster, redis)
    if redis.has_volumes:
        if not (redis.deletes_volumes and may_delete_data):
            return Done()
        for pvc in pvcs:
            await children.delete(CLAIM, pvc.body)
    elif pvcs:
        return Done()  # An earlier Redis left these PVCs, and its data still needs the passwords.
    await children.delete(SECRET, children.cached(SECRET, names.credentials_secret(redis.name)))
    return Done()


async def _may_delete_data(cluster: Cluster, inventory: Inventory, redis: StoredRedis, pvcs: list[Pvc]) -> bool:
    """True if the data is this Redis's own, and its final backup has completed or is not needed.

    It starts a requested final backup, raises `Halt` while that runs, and emits a warning Event if it fails.
    """
    has_data = redis.has_started or record_from_pvcs(redis.name, pvcs) is not None
    if has_data and redis.has_bootstrap and not redis.was_bootstrapped:
        return False  # Its restore was refused, so the data belongs to an earlier Redis.
    if not (redis.wants_final_backup and has_data):
        return True
    pods = cached_pods(cluster.children(Redis.kind, redis.body), redis.name).values()
    return await has_final_backup(cluster, inventory, redis, redis.dataset_id or "", pods)


async def has_final_backup(
    cluster: Cluster, inventory: Inventory, redis: StoredRedis, dataset_id: str, pods: Iterable[MemberPod]
) -> bool:
    """Starts the final backup, and raises `Halt` while it runs. Returns False, with a warning Event, if it fails.

    `redis` can also be a view of a RedisCluster, if `inventory` is that of the RedisClusters.
    """
    if cause := await _take_final_backup(cluster, inventory, redis, dataset_id, pods):
        message = (
            f"There is no final backup, because {cause}. The PVCs are kept, whatever persistence.whenDeleted says."
        )
        cluster.events.emit(inventory.kind, redis.body, Reason.FINAL_BACKUP_FAILED, message, warning=True)
    return cause is None


async def _take_final_backup(
    cluster: Cluster, inventory: Inventory, redis: StoredRedis, dataset_id: str, pods: Iterable[MemberPod]
) -> str | None:
    """Creates the final RedisBackup if it is missing, and raises `Halt` while that backup is running.

    Returns None once the backup has completed, or else the reason why it cannot complete.
    """
    name, deadline = final_backup_name(redis), redis.final_backup_deadline
    backup = StoredBackup.of(cluster.cache.get(RedisBackup.kind, Key(redis.key.namespace, name)))
    phase = backup.phase if backup else None
    if phase in ("Completed", "Failed"):
        return None if phase == "Completed" else f"the RedisBackup {name} has failed"
    if redis.has_data_of_source:
        return "a standby group cannot be backed up"
    if time.time() > deadline:
        refusal = f" ({backup.message.rstrip('.')})" if backup and backup.reason in REFUSAL_REASONS else ""
        return f"the RedisBackup {name} did not complete in time{refusal}"
    if phase != "Verifying" and all(pod.is_deleting for pod in pods):
        return "no member is running"
    state = backup.message if backup else ""
    again_after = deadline - time.time() + 1  # A change of the RedisBackup or of a pod triggers a reconcile sooner.
    if backup is None:
        try:
            await inventory.create(redis.key, dataset_id, name, "final", keep=True)
        except ApiError as error:
            if isinstance(error, Forbidden) and runs.is_namespace_terminating(error):
                return "the namespace is being deleted"
            state, again_after = f"That RedisBackup cannot be created: {error}", runs.POLL_SECONDS
    message = f"The deletion waits for the RedisBackup {name}, until {timestamp(deadline)} at the latest. {state}"
    raise Halt(Waiting(Reason.FINAL_BACKUP, message.strip(), again_after))
