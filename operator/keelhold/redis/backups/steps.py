"""Holds what the stages of a RedisBackup share.

That is how their Jobs are named and run, how a Job's result becomes `status.snapshot`, how a backup's location gets the
Redis's current object storage settings, and how a backup is marked as completed.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from keelhold.api.backup import Location, RedisBackup, RedisBackupStatus, Snapshot
from keelhold.api.base import Json
from keelhold.reasons import Reason
from keelhold.redis.backups import runs
from keelhold.redis.backups.queue import Turn
from keelhold.redis.backups.source import BackupSource
from keelhold.redis.manifests.jobs import JobSpec
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.kinds import JOB
from keelhold.runtime.objects import Key, is_deleting, timestamp
from keelhold.runtime.outcome import Done, Halt, Waiting
from keelhold.runtime.reconciler import Attempt
from keelhold.workloads.diagnosis import REFUSAL_REASONS


def job_name(backup: RedisBackup, stage: str) -> str:
    return f"{backup.metadata.name[:44].replace('.', '-')}-{backup.metadata.uid[:5]}-{stage}"


@dataclass(frozen=True)
class JobRunner:
    """Runs the Jobs of one RedisBackup when the queue allows it. It lasts for one reconcile."""

    cluster: Cluster
    backup: RedisBackup
    attempt: Attempt
    turn: Turn

    async def run(self, stage: str, spec: Callable[[], JobSpec], running: Waiting) -> runs.Success | runs.Failure:
        """Creates the stage's Job if it is missing, and returns its result. Until the Job has ended, raises `Halt`.

        The `Halt` carries the reason and the message of `running`, or those of whatever is delaying the Job.
        """
        children, key = self.attempt.children, Key(self.backup.metadata.namespace, job_name(self.backup, stage))
        if (job := await children.find(JOB, key.name)) is None:
            wanted = spec()  # This can raise `Halt`, and a backup that cannot build its Job must not hold a slot.
            self.turn.wait(stage)
            job = await runs.start(self.cluster, children, key, wanted)
        try:
            ending = await runs.ending_of(self.cluster, job, running)
        except Halt as halt:
            # A deletion or a lookup that has failed is retried without end, so each new attempt must queue again.
            if not (is_deleting(job) and stage in ("delete", "lookup")):
                self.turn.occupy(stage, is_blocked=is_deleting(job) or halt.outcome.reason in REFUSAL_REASONS)
            raise
        if stage == "backup" and isinstance(ending, runs.Success):
            self.turn.occupy(stage, is_blocked=False)  # The verification follows in the same slot.
        else:
            self.turn.ticket = None
        return ending


def snapshot_of(result: Json) -> Snapshot:
    """Returns the value of `status.snapshot` for a Job's result, in which the times are Unix times."""
    times = {name: timestamp(result[name]) for name in ("time", "earliestTime") if name in result}
    return Snapshot.model_validate(result | times)


def with_current_store(location: Location, source: BackupSource | None) -> Location | None:
    """Returns the backup's location with the Redis's current object storage settings, such as its credentials.

    Returns None if the Redis is missing, has no backup settings, or now uses another URL or endpoint.
    """
    store = source.settings.store if source and source.settings else None
    if store and (store.url, store.endpoint) == (location.store.url, location.store.endpoint):
        return location.model_copy(update={"store": store})
    return None


def completed(*, verified: bool) -> Done:
    """Returns the outcome of a RedisBackup in the phase Completed."""
    if verified:
        return Done(
            Reason.VERIFIED, "The backup is in object storage, and a temporary server has loaded it successfully."
        )
    return Done(Reason.COMPLETED, "The backup is in object storage. It has not been verified.")


def complete(attempt: Attempt, *, verified: bool, at: str | None = None) -> Done:
    """Sets the RedisBackup's phase to Completed. Returns an outcome that asks for a reconcile to delete its Jobs."""
    attempt.update_status(RedisBackupStatus(phase="Completed", completion_time=at or timestamp()))
    return replace(completed(verified=verified), again_after=0)
