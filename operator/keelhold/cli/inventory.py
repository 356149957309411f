"""Implements `backups`, which lists a Redis's backups and the times to which its archive can restore."""

import typer

from keelhold.api.backup import RedisBackup
from keelhold.api.base import Json
from keelhold.api.redis import Redis
from keelhold.cli import tables
from keelhold.cli.session import Session, readiness
from keelhold.cli.terminal import as_data
from keelhold.redis import names
from keelhold.redis.servers.dependents import redis_of
from keelhold.runtime.objects import Key, dig
from keelhold.runtime.views import ObjectView


async def list_backups(session: Session, name: str) -> None:
    """Prints the backups, oldest first. It also works for a deleted Redis, because its RedisBackups outlive it."""
    everything = await session.list(RedisBackup.kind)
    backups = [body for body in everything if redis_of(body).name == name.rpartition("/")[2]]
    key = redis_of(backups[0]) if backups else None
    redis = await (session.client.get(Redis.kind, key) if key else session.get(Redis.kind, name))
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
    }
