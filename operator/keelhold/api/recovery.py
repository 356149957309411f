"""The parts of a Redis that are about backups and restores."""

from typing import Annotated, Literal

from pydantic import Field

from keelhold.api.base import Model
from keelhold.api.external import External
from keelhold.api.markers import Check, Rule
from keelhold.api.pod import Resources
from keelhold.api.store import Store
from keelhold.api.times import Duration, Moment
from keelhold.api.volume import VolumeSize

_LABEL = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"


class Continuous(Model):
    enabled: bool = False
    """Ship the primary's log, for recovery to any second. It adds a sidecar, so a change replaces the pods."""
    max_backlog: VolumeSize = "1Gi"
    """How much of a member's volume old files may take while the store is away. Beyond it, the archive gets a gap."""


class Verify(Model):
    enabled: bool = True
    """Load each backup into a throwaway server, with the members' image and resources."""


class Retention(Model):
    max_age: Duration | None = None
    """How far back to keep backups and the log, such as `7d`. By default nothing is deleted."""
    min_count: int = Field(default=3, ge=1, le=1000)
    """How many good backups stay, however old."""


class FinalBackup(Model):
    enabled: bool = False
    """Hold the Redis's deletion for one more backup. If that fails, the volumes stay."""
    timeout: Duration = "10m"
    """How long the deletion waits."""


class BackupSettings(Model):
    store: Store
    """Where backups and the log go."""
    schedule: str | None = Field(default=None, max_length=256)
    """When to take a backup, in cron's five fields, such as `0 3 * * *`."""
    time_zone: str = Field(default="UTC", max_length=64)
    """The zone of the schedule, such as `Europe/Berlin`."""
    suspend: bool = False
    """Take no scheduled backup."""
    continuous: Continuous = Continuous()
    """Recovery to any second."""
    verify: Verify = Verify()
    """Proof that a backup restores."""
    retention: Retention = Retention()
    """What is deleted from the store, and when."""
    final_backup: FinalBackup = FinalBackup()
    """A backup before the Redis goes."""
    resources: Resources = Resources()
    """For the sidecar and the containers that talk to the store. By default 10m and 64Mi, with a limit of 256Mi."""


class Source(Model):
    namespace: str | None = Field(default=None, max_length=63, pattern=_LABEL)
    """The namespace that it was in. By default this one."""
    name: str = Field(max_length=63, pattern=_LABEL)
    """The name of the Redis. It need not exist any more."""
    id: str | None = Field(default=None, pattern="^[0-9a-f]{1,64}$", max_length=64)
    """Its `status.backup.id`, where several have had that name."""


class _FromBackup(Model):
    name: str | None = Field(default=None, min_length=1, max_length=253)
    """A RedisBackup in this namespace. With `source` it is looked up in the store, and is by default the newest."""
    source: Source | None = None
    """Whose backup it is, when there is no RedisBackup object here."""
    store: Store | None = None
    """Where it is. By default the RedisBackup's store, or `spec.backup.store`."""


class _Target(Model):
    time: Moment | None = None
    """Every write up to the end of this second, such as `2026-01-02T03:04:05Z`."""
    before_last: Literal["Flush"] | None = None
    """Every write before the last FLUSHALL or FLUSHDB."""


def _at_most_one(first: str, second: str) -> Rule:
    return Rule(f"!has(self.{first}) || !has(self.{second})", f"give only one of {first} and {second}")


class FromArchive(Model):
    source: Source
    """Whose log it is."""
    store: Store | None = None
    """Where it is. By default `spec.backup.store`, or the store of the source if that is in this namespace."""
    target: (
        Annotated[_Target, Check(_at_most_one("time", "beforeLast"), lambda it: not (it.time and it.before_last))]
        | None
    ) = None
    """Where to stop. By default at the latest write."""


class _Bootstrap(Model):
    backup: (
        Annotated[
            _FromBackup,
            Check(Rule("has(self.name) || has(self.source)", "give name or source"), lambda it: it.name or it.source),
        ]
        | None
    ) = None
    """Start from a backup."""
    archive: FromArchive | None = None
    """Start from the continuous archive."""
    external: External | None = None
    """Follow a live server, from Redis 6.2 on, and then take its place."""


Bootstrap = Annotated[
    _Bootstrap,
    Check(
        Rule(
            "[has(self.backup), has(self.archive), has(self.external)].exists_one(given, given)",
            "give exactly one of backup, archive and external",
        ),
        lambda it: [it.backup, it.archive, it.external].count(None) == 2,
    ),
]


class Gap(Model):
    after: Moment
    """The last second before it that can be restored."""
    before: Moment
    """The first one after it."""


class BackupStatus(Model):
    id: str | None = None
    """This installation's folder in the store, below `<url>/<namespace>/<name>`."""
    last_backup: str | None = None
    """The newest RedisBackup that has completed."""
    last_success_time: Moment | None = None
    """When a backup last completed."""
    last_verified_time: Moment | None = None
    """When a backup last passed verification."""
    last_failure_time: Moment | None = None
    """When a backup or its verification last failed."""
    last_schedule_time: Moment | None = None
    """When the last scheduled backup was due."""
    next_schedule_time: Moment | None = None
    """When the next one is due."""
    recoverable_from: Moment | None = None
    """The first second that the archive can restore."""
    recoverable_to: Moment | None = None
    """A second that the archive has reached. It is refreshed each minute while there are writes, else each hour."""
    gaps: tuple[Gap, ...] = ()
    """The newest ten stretches between those two that cannot be restored."""


class BootstrapStatus(Model):
    restored_to: Moment
    """The second that the data is from. Before a flush, the second of that flush."""
    origin: str
    """The backup or the timeline in the store, or the server that was imported."""
    claim: str | None = None
    """The uid of the claim that it was restored to."""
