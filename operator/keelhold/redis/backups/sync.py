"""Does a reconcile's work on the backups of a set of servers: the schedule, retention, and their status.

A problem here is reported in the conditions BackedUp and Archiving. It never affects Ready.
"""

from collections.abc import Callable
from dataclasses import dataclass

from keelhold.api.base import Condition
from keelhold.api.recovery import BackupSettings, BackupStatus
from keelhold.reasons import Reason
from keelhold.redis.backups.archiving import read_archive_status
from keelhold.redis.backups.inventory import Inventory, StoredBackup
from keelhold.redis.backups.metrics import BackupMetrics
from keelhold.redis.backups.schedule import Schedule
from keelhold.redis.servers.interface import ServerSet
from keelhold.runtime.conditions import condition
from keelhold.runtime.errors import ApiError
from keelhold.runtime.objects import Key

_RETRY_SECONDS = 30.0


@dataclass(frozen=True)
class DesiredBackups:
    """Says which backups the owner of the servers, such as a Redis, asks for, and what its status last reported."""

    settings: BackupSettings
    dataset_id: str
    previous: BackupStatus | None
    archiving: Condition
    """The condition Archiving in the owner's status before this reconcile."""
    is_paused: bool
    is_hibernated: bool
    is_refresh_requested: bool
    """True if the user wants `recoverableTo` to be brought up to date at once."""


@dataclass(frozen=True)
class BackupReport:
    """Says what the servers' owner should put into its status. A condition that is in neither list stays as it is."""

    status: BackupStatus | None
    conditions: tuple[Condition, ...] = ()
    dropped_conditions: tuple[str, ...] = ()


ArchiveReader = Callable[[BackupStatus], tuple[BackupStatus, Condition | None]]
"""A function that returns the status with the recoverable period, and the condition Archiving if that changes."""


async def sync_backups(
    servers: ServerSet, inventory: Inventory, desired: DesiredBackups | None, read_archive: ArchiveReader | None = None
) -> BackupReport:
    """Creates due RedisBackups, deletes expired ones, and asks the primary's sidecar about the continuous archive.

    It updates the metrics, and returns the status and conditions for the caller to store. Nothing is created or deleted
    while the owner is paused. `desired` is None if backups are off, or the servers have no data yet. If the servers
    have several primaries, `read_archive` takes the place of the sidecar.
    """
    metrics = servers.states.get(BackupMetrics)
    if desired is None:
        metrics.clear()
        return BackupReport(None, dropped_conditions=("BackedUp", "Archiving"))
    settings, previous, dataset_id = desired.settings, desired.previous, desired.dataset_id
    key = Key(servers.owner.namespace, servers.owner.name)
    backups = inventory.of(key, dataset_id)
    attempts = [backup for backup in backups if not backup.is_failed_lookup]
    status = _with_history(
        previous if previous and previous.id == dataset_id else BackupStatus(id=dataset_id), attempts
    )

    status, archiving = await _sync_archive(servers, desired, status, read_archive)
    fault = None
    if not desired.is_paused:
        schedule = Schedule(servers, inventory, settings, dataset_id, backups)
        status, fault = await _run_schedule(schedule, status, is_hibernated=desired.is_hibernated)
    metrics.record_backups(status, is_unverified=settings.verify.enabled and _is_unverified(backups))
    if not fault and (refused := inventory.refused(key)):
        # Nobody looks at a RedisBackup that the schedule has created, or that retention is deleting.
        message = f"A Job of the RedisBackup {refused.name} cannot run. {refused.message}"
        fault = condition("BackedUp", False, refused.reason, message)
    conditions = filter(None, (archiving, fault or _backed_up(attempts, status)))
    return BackupReport(status, tuple(conditions), () if settings.continuous.enabled else ("Archiving",))


async def sync_archive_only(servers: ServerSet, desired: DesiredBackups) -> BackupReport:
    """Does the part of `sync_backups` that concerns the continuous archive, for one shard of a RedisCluster."""
    previous = desired.previous
    status = previous if previous and previous.id == desired.dataset_id else BackupStatus(id=desired.dataset_id)
    status, archiving = await _sync_archive(servers, desired, status, None)
    dropped = () if desired.settings.continuous.enabled else ("Archiving",)
    return BackupReport(status, (archiving,) if archiving else (), dropped)


async def _sync_archive(
    servers: ServerSet, desired: DesiredBackups, status: BackupStatus, read_archive: ArchiveReader | None
) -> tuple[BackupStatus, Condition | None]:
    metrics = servers.states.get(BackupMetrics)
    if not desired.settings.continuous.enabled:
        metrics.archived_to = None
        return status.model_copy(update={"recoverable_from": None, "recoverable_to": None, "gaps": ()}), None
    if desired.is_hibernated:
        metrics.archived_to = None
        message = "The group is hibernated, so there are no writes to archive."
        return status, condition("Archiving", False, Reason.HIBERNATED, message)
    if read_archive:
        return read_archive(status)
    return await read_archive_status(servers, status, previous=desired.archiving, refresh=desired.is_refresh_requested)


async def _run_schedule(
    schedule: Schedule, status: BackupStatus, *, is_hibernated: bool
) -> tuple[BackupStatus, Condition | None]:
    """Creates a RedisBackup if one is due, and deletes the expired RedisBackups.

    Returns the new status, and the condition BackedUp if something failed.
    """
    errors: list[ApiError] = []
    try:
        status = await schedule.create_due_backup(status, is_hibernated=is_hibernated)
    except ApiError as error:
        errors.append(error)  # Retention still runs, because under a quota it is what makes room.
    except ValueError as error:
        return status.model_copy(update={"next_schedule_time": None}), _invalid(error)
    try:
        await schedule.delete_expired_backups()
    except ApiError as error:
        errors.append(error)
    except ValueError as error:
        return status, _invalid(error)
    if not errors:
        return status, None
    schedule.servers.revisit_after(_RETRY_SECONDS)
    message = f"The operator cannot create a scheduled RedisBackup, or cannot delete an expired one: {errors[0]}"
    return status, condition("BackedUp", False, errors[0].reason, message)


def _invalid(error: ValueError) -> Condition:
    return condition("BackedUp", False, Reason.INVALID_SCHEDULE, f"spec.backup is invalid: {error}.")


def _with_history(status: BackupStatus, backups: list[StoredBackup]) -> BackupStatus:
    """Returns the status with the name of the last completed backup, and the times of the latest results.

    Those are the times of the latest success, verification and failure. They stay after the RedisBackups are deleted.
    """

    def latest(known: str | None, candidates: list[StoredBackup]) -> str | None:
        return max([known or "", *(each.completed_at for each in candidates)]) or None

    completed = [each for each in backups if each.phase == "Completed"]
    return status.model_copy(
        update={
            "last_backup": completed[-1].name if completed else None,
            "last_success_time": latest(status.last_success_time, completed),
            "last_verified_time": latest(status.last_verified_time, [each for each in completed if each.is_verified]),
            "last_failure_time": latest(status.last_failure_time, [each for each in backups if each.phase == "Failed"]),
        }
    )


def _is_unverified(backups: list[StoredBackup]) -> bool:
    stored = [each for each in backups if each.is_stored]
    return bool(stored) and not stored[-1].is_verified


def _backed_up(backups: list[StoredBackup], status: BackupStatus) -> Condition:
    finished = [each for each in backups if each.completed_at]
    if finished and (last := finished[-1]).phase == "Failed":
        message = f"The RedisBackup {last.name} failed. {last.status.condition('Ready').message}"
        return condition("BackedUp", False, Reason.BACKUP_FAILED, message)
    if status.last_success_time is None:
        return condition("BackedUp", False, Reason.NO_BACKUP_YET, "No backup has completed yet.")
    return condition("BackedUp", True, Reason.COMPLETED, f"The last backup completed at {status.last_success_time}.")
