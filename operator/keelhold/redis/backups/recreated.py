"""Gives a recreated RedisBackup, such as one that Velero has restored, the status of the backup that it stands for.

The status comes from the annotation that `saved_status` writes. If that is missing, or records neither a snapshot nor a
failure, a Job looks in object storage. Nothing here takes a snapshot or writes to the bucket.
"""

from dataclasses import dataclass, replace

from keelhold.api.backup import Location, RedisBackup, RedisBackupStatus
from keelhold.archive.task import Task
from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.redis.backups import runs, saved_status, steps
from keelhold.redis.backups.source import BackupSources
from keelhold.redis.manifests.platform import Platform
from keelhold.redis.servers.dependents import redis_of
from keelhold.runtime.children import is_child
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.kinds import JOB
from keelhold.runtime.objects import Key, controller_of, timestamp
from keelhold.runtime.outcome import Halt, Outcome, Stalled, Waiting
from keelhold.runtime.reconciler import Attempt

_RETRY_SECONDS = 30.0
_LOOKING = Waiting(
    Reason.LOOKING_UP, "This RedisBackup was recreated. Its backup is being looked up in object storage."
)


@dataclass(frozen=True)
class RecreatedBackup:
    """Does one reconcile's work on a RedisBackup for which `saved_status.is_recreated` is true."""

    cluster: Cluster
    platform: Platform
    sources: BackupSources
    backup: RedisBackup
    attempt: Attempt
    runner: steps.JobRunner

    async def recover(self) -> Outcome:
        """Takes the next step towards the phase Completed or Failed."""
        status = self.backup.status
        if status.location is None and (saved := saved_status.load(self.backup)):
            self.attempt.update_status(saved.status_for(self.backup))
            if saved.status.phase == "Failed":
                return Stalled(saved.reason, saved.message, again_after=0)
            if saved.status.phase == "Completed":
                return replace(steps.completed(verified=saved.status.verification is not None), again_after=0)
            return replace(_LOOKING, again_after=0)
        if status.snapshot:
            return steps.complete(self.attempt, verified=False, at=status.snapshot.time)
        self.attempt.update_status(RedisBackupStatus(phase="Pending"))
        return await self._look_up()

    async def stop_restored_jobs(self) -> None:
        """Deletes any Job that was recreated with the RedisBackup. It has no owner, and could take a new snapshot."""
        namespace, body = self.backup.metadata.namespace, self.attempt.body
        for job in list(self.cluster.cache.objects(JOB)):
            if Key.of(job).namespace == namespace and not controller_of(job) and is_child(job, RedisBackup.kind, body):
                await runs.stop(self.attempt.children, Key.of(job).name)

    def adopt_job_settings(self) -> None:
        """Copies the Redis's pod and object storage settings into status, for the Job that later deletes the backup.

        The saved-status annotation cannot be trusted for these. Nothing is copied unless the Redis uses the same
        bucket as the backup.
        """
        location = self.backup.status.location
        if location is None or self.backup.status.pod is not None:
            return
        try:
            source = self.sources.find(redis_of(self.attempt.body))
        except Halt:
            return  # A finished backup keeps its outcome. It is reconciled again when the Redis is corrected.
        if source and (current := steps.with_current_store(location, source)):
            self.attempt.update_status(RedisBackupStatus(location=current, pod=source.job_settings))
            self.attempt.revisits.append(0)

    async def _look_up(self) -> Outcome:
        backup, attempt, key = self.backup, self.attempt, redis_of(self.attempt.body)
        source, known, job_name = self.sources.find(key), backup.status.location, steps.job_name(backup, "lookup")
        if source is None or source.settings is None:
            message = (
                "This RedisBackup was recreated without its status, for example by Velero. The operator needs the "
                f"{backup.spec.redis_ref.kind} {key.name} to find the backup. Create it if it is missing, and set its "
                "spec.backup.store."
            )
            return Waiting(Reason.NO_STORE if source else Reason.REDIS_NOT_FOUND, message, needs_attention=True)
        store, namespace = source.settings.store, known.namespace if known else None
        task = Task(
            store.to_json(),
            namespace or key.namespace,
            key.name,
            known.id if known else backup.metadata.annotations.get(names.DATASET_ID_ANNOTATION, ""),
            backup=known.folder if known else "",
            name=backup.metadata.name,
        )
        jobs = source.jobs(self.platform, store)
        is_cluster = backup.spec.redis_ref.kind == "RedisCluster"
        ending = await self.runner.run("lookup", lambda: jobs.sized(jobs.lookup(task, is_cluster=is_cluster)), _LOOKING)
        if isinstance(ending, runs.Success):
            found, snapshot = ending.result, steps.snapshot_of(ending.result)
            location = Location(store=store, namespace=namespace, id=found["id"], folder=found["folder"])
            attempt.update_status(RedisBackupStatus(location=location, snapshot=snapshot, pod=source.job_settings))
            # Retention and the Redis's status use this time, so it must be that of the backup and not the present.
            return steps.complete(attempt, verified=False, at=snapshot.time)
        if not ending.is_refusal:
            await runs.stop(attempt.children, job_name)
            message = (
                "This RedisBackup was recreated. The lookup of its backup in object storage failed, and will be "
                f"retried: {ending.message}."
            )
            return Waiting(ending.reason, message, _RETRY_SECONDS, needs_attention=True)
        attempt.update_status(
            RedisBackupStatus(phase="Failed", completion_time=backup.status.start_time or timestamp())
        )
        message = (
            f"This RedisBackup was recreated, and is not run again. Its backup could not be identified: "
            f"{ending.message}. To restore from object storage directly, set spec.bootstrap.backup.source."
        )
        return Stalled(ending.reason, message, again_after=0)
