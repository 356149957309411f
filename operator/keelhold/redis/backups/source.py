"""Defines what a RedisBackup needs to know about the servers that it backs up.

A RedisBackup has a controller of its own and can outlive its Redis, so it cannot use a `ServerSet`, which lasts for one
reconcile of the Redis. It asks `BackupSources` instead. Each kind of Redis implements that.
"""

from dataclasses import dataclass
from typing import Protocol

from keelhold.api.base import Json, Kind
from keelhold.api.modules import Module
from keelhold.api.pod import PodOptions, Resources
from keelhold.api.recovery import BackupSettings
from keelhold.api.store import Store
from keelhold.redis.manifests.jobs import Jobs, job_options
from keelhold.redis.manifests.platform import Platform
from keelhold.runtime.objects import Key
from keelhold.runtime.outcome import Waiting


@dataclass(frozen=True)
class BackupSource:
    """Describes the servers to back up, and the pods in which their Jobs run."""

    key: Key
    settings: BackupSettings | None
    dataset_id: str | None
    """The dataset ID. It is None unless a primary is serving, because no backup can start without a primary."""
    hosts: list[str]
    """The DNS names of the members that a snapshot can be taken from."""
    uses_tls: bool
    engine: str
    databases: int
    """The number of databases that the servers are configured with."""
    image: str
    """The servers' image, with which a backup is verified."""
    server_resources: Resources
    pod: PodOptions
    modules: tuple[Module, ...] = ()
    """The modules that a server needs in order to load the data."""
    shards: tuple[Json, ...] = ()
    """For a RedisCluster, the value of `Task.shards`."""
    obstacle: Waiting | None = None
    """Why no snapshot can be taken at this moment, although the backup has begun."""

    @property
    def job_resources(self) -> Resources:
        return self.settings.resources if self.settings else Resources()

    @property
    def job_settings(self) -> Json:
        """The value of a RedisBackup's `status.pod`, with which its data can be deleted after its Redis is gone."""
        return job_options(self.pod) | {"resources": self.job_resources.to_json()}

    def jobs(self, platform: Platform, store: Store) -> Jobs:
        return Jobs(self.key.name, platform, self.pod, self.job_resources, store, self.key.namespace)


class BackupSources(Protocol):
    """Looks up, in the cache, the object that a RedisBackup's `spec.redisRef` names."""

    @property
    def kind(self) -> Kind:
        """The kind that `spec.redisRef` names. A change to such an object reconciles its unfinished RedisBackups."""

    def find(self, key: Key) -> BackupSource | None:
        """Returns the Redis's servers, or None only if there is no such Redis. Raises `Halt` while it is invalid."""

    def dataset_id(self, key: Key) -> str | None:
        """Returns the Redis's dataset ID if it has one, even while its spec is invalid or it has no primary."""

    def final_backup(self, key: Key) -> str | None:
        """Returns the name that the Redis's final RedisBackup would have, or None unless the Redis is being deleted."""

    def verifies_backups(self, key: Key) -> bool:
        """True if the Redis wants its backups verified. An invalid field elsewhere in its spec must not change that."""
