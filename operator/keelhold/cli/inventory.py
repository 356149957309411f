"""Implements `backups`, which lists the backups of a Redis or a RedisCluster, and the times that can be restored."""

import typer

from keelhold.api.backup import RedisBackup
from keelhold.api.base import Json
from keelhold.api.cluster import RedisCluster
from keelhold.cli import tables
from keelhold.cli.backup import refuse_shard
from keelhold.cli.session import Failure, Session, kind_of, readiness
from keelhold.cli.terminal import as_data
from keelhold.redis import names
from keelhold.redis.servers.dependents import kind_of as referenced_kind
from keelhold.redis.servers.dependents import redis_of
from keelhold.runtime.objects import Key, dig
from keelhold.runtime.views import ObjectView


async def list_backups(session: Session, name: str) -> None:
    """Prints the backups, oldest first. It also works for a deleted Redis, because its RedisBackups outlive it."""
    prefix, _, plain_name = name.rpartition("/")
    backups = [body for body in await session.list(RedisBackup.kind) if redis_of(body).name == plain_name]
    try:
        redis = await session.find(name)
    except Failure:
        if not backups:
            raise
        redis = None
    refuse_shard(plain_name)
    # A deleted object may have had either kind, and may have been replaced by one of the other kind.
    if redis:
        backups = [body for body in backups if referenced_kind(body) == kind_of(redis).name]
    elif prefix:
        wants_cluster = prefix.lower().startswith("rediscluster")
        backups = [body for body in backups if (referenced_kind(body) == RedisCluster.kind.name) == wants_cluster]
    status = dig(redis, "status", "backup", default={})
    found = {
        "items": sorted(map(_summary, backups), key=lambda each: (each["created"], each["name"])),
        **{part: status.get(part) for part in ("recoverableFrom", "recoverableTo", "nextScheduleTime")},
        "gaps": status.get("gaps", []),
    }
    typer.echo(as_data(found, session.output) if session.output else tables.text_of(tables.backups_layout(found)))


def _summary(body: Json) -> Json:
    """Returns what `backups -o json` prints for one RedisBackup. Its keys are a public format."""
    status = RedisBackup.status_of(body)
    snapshot, verification = status.snapshot, status.verification
    return {
        "name": Key.of(body).name,
        "created": body["metadata"]["creationTimestamp"],
        "phase": status.phase or "Pending",
        "time": snapshot.time if snapshot else None,
        "storedSize": snapshot.stored_size if snapshot else None,
        "verification": verification.result if verification else None,
        "keys": verification.keys if verification else None,
        "origin": ObjectView(body).labels.get(names.ORIGIN_LABEL, "manual"),
        "keep": bool(dig(body, "spec", "keep")),
        "message": readiness(body).message,
    } | ({"shards": snapshot.shards} if snapshot and snapshot.shards else {})
