"""`backup`."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from rich.filesize import decimal

from keelhold.api.backup import RedisBackup
from keelhold.api.base import Json
from keelhold.api.redis import Redis
from keelhold.cli.session import Failure, Pending, Session, readiness
from keelhold.runtime.errors import ApiError
from keelhold.runtime.objects import Key, dig

_REPORTED_IN = {"Completed": "lastSuccessTime", "Failed": "lastFailureTime"}
_REPORT_SECONDS = 5


async def back_up(session: Session, name: str, backup_name: str | None, is_kept: bool) -> None:
    redis = await session.get(Redis.kind, name)
    name = Key.of(redis).name
    if "backup" not in redis["spec"]:
        raise Failure(f"{name} has no store to back up to: give it spec.backup.store")
    if redis["spec"].get("hibernated"):
        raise Failure(f"{name} is hibernated, and a backup needs a running member: remove spec.hibernated first")
    metadata = {"namespace": session.namespace, "name": backup_name or f"{name}-{datetime.now(UTC):%y%m%d-%H%M%S}"}
    spec = {"redisRef": {"name": name}, "keep": is_kept}
    created = await session.client.create(RedisBackup.kind, {"metadata": metadata, "spec": spec})
    title = f"Backing {name} up as {metadata['name']}"
    await session.wait(RedisBackup.kind, created, title, partial(_judge, session, redis))


async def _judge(session: Session, redis: Json, backup: Json) -> str | Pending:
    name, phase, message = Key.of(backup).name, dig(backup, "status", "phase"), readiness(backup)["message"]
    if phase not in _REPORTED_IN:
        return Pending(message)
    # The Redis learns of the end a little later, and a `status` or a `restore` that follows would tell of an older one.
    field, ended = _REPORTED_IN[phase], backup["status"]["completionTime"]
    with suppress(ApiError, Failure):  # The backup's outcome stands, even if its Redis has gone.
        await session.caught_up(
            redis, _REPORT_SECONDS, lambda now: dig(now, "status", "backup", field, default="") >= ended
        )
    if phase == "Failed":
        raise Failure(f"the backup {name} has failed: {message}")
    snapshot, keys = backup["status"]["snapshot"], dig(backup, "status", "verification", "keys")
    proof = "It has not been verified" if keys is None else f"A restore of it found {keys:,} keys"
    return f"The backup {name} has the data of {snapshot['time']}, in {decimal(snapshot['storedSize'])}. {proof}."
