"""The metrics of a group's backups and archive. The reconciler notes them, and a scrape reads them."""

import time
from dataclasses import dataclass, field

from keelhold.api.base import Json
from keelhold.api.times import second_of

DESCRIPTIONS = {
    "backup_last_success_timestamp_seconds": "When a backup last completed.",
    "backup_last_verified_timestamp_seconds": "When a backup last passed verification.",
    "backup_due_timestamp_seconds": "When the scheduled backup that has not completed yet was or is due.",
    "backup_failed": "1 if the last backup that ended has failed.",
    "backup_unverified": "1 if verification is on, and the newest backup in the store has not passed it.",
    "archive_lag_seconds": "The age of the last second that the archive is known to hold whole.",
    "archive_backlog_bytes": "Old files that stay on the primary's volume until they are in the store.",
}
_TIMES = {
    "lastSuccessTime": "backup_last_success_timestamp_seconds",
    "lastVerifiedTime": "backup_last_verified_timestamp_seconds",
}


@dataclass
class Figures:
    archived_to: float | None = None
    """The last second known to be in the store. Until a sidecar has answered, when the operator began to ask."""
    backlog: int = 0
    _of_backups: dict[str, float] = field(default_factory=dict)

    def note(self, status: Json, *, is_unverified: bool) -> None:
        success, scheduled = status.get("lastSuccessTime", ""), status.get("lastScheduleTime", "")
        values: dict[str, float] = {
            metric: second_of(status[name]) for name, metric in _TIMES.items() if name in status
        }
        values["backup_failed"] = status.get("lastFailureTime", "") > success
        values["backup_unverified"] = is_unverified
        if upcoming := status.get("nextScheduleTime"):
            values["backup_due_timestamp_seconds"] = second_of(scheduled if scheduled > success else upcoming)
        self._of_backups = values

    def values(self) -> dict[str, float]:
        if (archived_to := self.archived_to) is None:
            return self._of_backups
        archive = {"archive_lag_seconds": max(time.time() - archived_to, 0), "archive_backlog_bytes": self.backlog}
        return self._of_backups | archive
