"""Implements `backup`, which creates a RedisBackup and waits for its outcome."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from rich.filesize import decimal

from keelhold.api.backup import RedisBackup, Snapshot
from keelhold.api.base import Json
from keelhold.api.recovery import BackupStatus
from keelhold.cli.session import Failure, Pending, Session, is_cluster, kind_of, readiness
from keelhold.redis import names
from keelhold.redis.stored import StoredRedis
from keelhold.runtime.errors import ApiError
from keelhold.runtime.objects import Key, dig

_STATUS_WAIT_SECONDS = 5


async def back_up(session: Session, name: str, backup_name: str | None, is_kept: bool) -> None:
    """Backs up the Redis or RedisCluster `name`, and waits for the outcome. `is_kept` exempts it from retention."""
    redis = StoredRedis(await session.find(name))
    name = redis.name
    refuse_shard(name)
    if not redis.has_backup_settings:
        raise Failure(f"{name} has no object storage for backups: set spec.backup.store")
    if redis.hibernated:
        raise Failure(f"{name} is hibernated, and a backup needs a running member: remove spec.hibernated first")
    metadata = {"namespace": session.namespace, "name": backup_name or f"{name}-{datetime.now(UTC):%y%m%d-%H%M%S}"}
    # The default kind is left out, because the CRD of an earlier release has no such field.
    reference = {"name": name} | ({"kind": kind_of(redis.body).name} if is_cluster(redis.body) else {})
    spec = {"redisRef": reference, "keep": is_kept}
    created = await session.client.create(RedisBackup.kind, {"metadata": metadata, "spec": spec})
    title = f"Backing up {name} as {metadata['name']}"
    await session.wait(RedisBackup.kind, created, title, partial(_check, session, redis.body))


def refuse_shard(name: str) -> None:
    """Raises `Failure` if this is the name of a shard, which has no backups of its own."""
    if names.is_shard(name):
        raise Failure(
            f"{name} is one shard of a RedisCluster, whose backups cover all shards: use {names.owner_of(name)}"
        )


def backup_status(body: Json | None) -> BackupStatus:
    """Returns `status.backup` of a Redis or a RedisCluster."""
    return BackupStatus.model_validate(dig(body, "status", "backup", default={}))


def describe_time(snapshot: Snapshot) -> str:
    """Returns words such as "the data as of <time>". The snapshots of a cluster's shards can span several seconds."""
    if snapshot.shards is None:
        return f"the data as of {snapshot.time}"
    shards = "1 shard" if snapshot.shards == 1 else f"{snapshot.shards} shards"
    if snapshot.earliest_time == snapshot.time:
        return f"the data of {shards} as of {snapshot.time}"
    return f"the data of {shards} as of times from {snapshot.earliest_time} to {snapshot.time}"


async def _check(session: Session, redis: Json, backup: Json) -> str | Pending:
    """Returns the final message if the backup has completed, or `Pending`. Raises `Failure` if it has failed.

    Once the backup has ended, this first waits up to 5 seconds for the Redis's status to show that.
    """
    name, status, message = Key.of(backup).name, RedisBackup.status_of(backup), readiness(backup).message
    if status.phase not in ("Completed", "Failed"):
        return Pending(message)

    def is_reported(now: Json) -> bool:
        backups = backup_status(now)
        latest = backups.last_success_time if status.phase == "Completed" else backups.last_failure_time
        return (latest or "") >= (status.completion_time or "")

    # The Redis's status is updated a little later. Without this wait, a `status` or `restore` command that runs next
    # could miss this backup.
    with suppress(ApiError, Failure):  # The backup's outcome is valid even if its Redis has been deleted.
        await session.wait_for_status(redis, _STATUS_WAIT_SECONDS, is_reported)
    if status.phase == "Failed" or (snapshot := status.snapshot) is None:
        raise Failure(f"the backup {name} has failed: {message}")
    keys = status.verification.keys if status.verification else None
    noun = "key" if keys == 1 else "keys"
    verification = "It has not been verified" if keys is None else f"A test restore found {keys:,} {noun}"
    size = decimal(snapshot.stored_size)
    return f"The backup {name} has {describe_time(snapshot)}, and its size is {size}. {verification}."
