"""Takes a RedisBackup from its start to the verdict on it, and deletes it from the store if it asks for that.

Each step begins only once the one before it is in the stored status, so a new leader goes on from there.
"""

import time
from collections.abc import Callable
from dataclasses import replace

from pydantic import ValidationError

from keelhold.api.backup import Location, RedisBackup, Snapshot
from keelhold.api.base import Json
from keelhold.api.pod import PodOptions, Resources
from keelhold.api.redis import Redis
from keelhold.api.times import second_of
from keelhold.archive.task import Task
from keelhold.redis import names
from keelhold.redis.backups import runs
from keelhold.redis.resources.jobs import DEADLINE_SECONDS, Jobs, job_options
from keelhold.redis.resources.platform import Platform
from keelhold.replies import stamp_parts
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.errors import Forbidden
from keelhold.runtime.kinds import JOB
from keelhold.runtime.objects import Key, condition_of, dig, timestamp
from keelhold.runtime.outcome import Done, Halt, Outcome, Stalled, Waiting
from keelhold.runtime.reconciler import Attempt, Reconciler

_LOOK_AGAIN = 3.0
_WAY_OUT = "To leave it in the store, set spec.deletionPolicy to Retain."


class BackupReconciler(Reconciler[RedisBackup]):
    model = RedisBackup
    owns = (JOB,)
    finalizer = names.BACKUP_FINALIZER
    announces = True

    def __init__(self, cluster: Cluster, platform: Platform) -> None:
        self._cluster = cluster
        self._platform = platform

    def needs_finalizer(self, resource: RedisBackup) -> bool:
        return resource.spec.deletion_policy == "Delete"

    async def reconcile(self, resource: RedisBackup, attempt: Attempt) -> Outcome:
        status = resource.status
        if status.snapshot:
            await runs.stop(attempt.children, _job_name(resource, "backup"))
        if status.phase == "Completed":
            await runs.stop(attempt.children, _job_name(resource, "verify"))
            return _completed(verified=status.verification is not None)
        if status.phase == "Failed":  # Its Job stays, for the logs.
            ready = condition_of(attempt.body, "Ready")
            return Stalled(ready.get("reason", "Failed"), ready.get("message", ""))
        if status.location is None:
            return self._begin(resource, attempt.status)
        if time.time() > second_of(status.start_time or timestamp()) + DEADLINE_SECONDS:  # Its Job may never have run.
            return _failed(attempt.status, "TimedOut", f"It has not ended in {DEADLINE_SECONDS // 3600} hours.")
        if status.snapshot is None:
            return await self._take(resource, status.location, attempt)
        return await self._verify(resource, status.location, status.snapshot, attempt)

    async def finalize(self, attempt: Attempt) -> Outcome:
        if dig(attempt.body, "spec", "deletionPolicy") != "Delete" or not dig(attempt.body, "status", "location"):
            return Done()
        backup = RedisBackup.model_validate(attempt.body)
        # A backup that is still being written would come back.
        if not all([await runs.stop(attempt.children, _job_name(backup, step)) for step in ("backup", "verify")]):
            return Waiting("Deleting", "Its Jobs are being stopped.", runs.LOOK_AGAIN)
        running = Waiting("Deleting", f"It is being deleted from the store. {_WAY_OUT}")
        try:
            ending = await self._run(backup, attempt, "delete", lambda: self._deletion(backup), running)
        except Forbidden as error:
            if runs.is_namespace_ending(error):
                return Done()
            raise
        if isinstance(ending, runs.Success):
            return Done()
        await runs.stop(attempt.children, _job_name(backup, "delete"))
        return Waiting(ending.reason, f"It cannot be deleted, as {ending.message}. {_WAY_OUT}", 30, True)

    def _begin(self, backup: RedisBackup, status: Json) -> Outcome:
        status["phase"] = "Pending"
        name, redis = backup.spec.redis_ref.name, self._redis_of(backup)
        meant = backup.metadata.annotations.get(names.INSTALLATION_ANNOTATION)
        if meant and not (redis and redis.status.roles and redis.status.roles.history == meant):
            # A later Redis of that name would fill it with other data.
            return _failed(status, "RedisNotFound", "Its Redis went before it began.")
        if redis is None:
            return Waiting("RedisNotFound", f"There is no valid Redis {name} in this namespace.", _LOOK_AGAIN, True)
        if redis.spec.backup is None:
            return Waiting("NoStore", f"Give the Redis {name} a spec.backup.store.", _LOOK_AGAIN, needs_attention=True)
        record = redis.status.roles
        if not (record and record.bootstrapped and any(member.role == "Primary" for member in redis.status.members)):
            return Waiting("WaitingForRedis", f"The Redis {name} has no primary.", _LOOK_AGAIN)
        folder = f"{backup.metadata.name}-{backup.metadata.uid[:8]}"
        location = Location(store=redis.spec.backup.store, id=record.history, folder=folder)
        status |= {"phase": "Running", "startTime": timestamp(), "location": location.to_json()}
        status["pod"] = job_options(redis.spec.pod) | {"resources": redis.spec.backup.resources.to_json()}
        return replace(_RUNNING, again_after=0)

    async def _take(self, backup: RedisBackup, location: Location, attempt: Attempt) -> Outcome:
        def job() -> Json:
            redis = self._living_redis(backup, attempt.status)
            group, namespace = redis.metadata.name, redis.metadata.namespace
            hosts = [
                f"{member.name}.{names.headless_service(group)}.{namespace}.svc" for member in redis.status.members
            ]
            task = replace(_task(backup, location, redis), name=backup.metadata.name, hosts=hosts)
            return Jobs.of(redis, self._platform, location.store).backup(task, is_secure=redis.status.tls is not None)

        ending = await self._run(backup, attempt, "backup", job, _RUNNING)
        if isinstance(ending, runs.Failure):
            return _failed(attempt.status, ending.reason, f"Nothing usable was stored, as {ending.message}.")
        snapshot = Snapshot.model_validate(ending.result | {"time": timestamp(ending.result["time"])})
        attempt.status["snapshot"] = snapshot.to_json()
        redis = self._redis_of(backup)
        if redis and redis.spec.backup and redis.spec.backup.verify.enabled:
            attempt.status["phase"] = "Verifying"
            return replace(_VERIFYING, again_after=0)
        attempt.status.update(phase="Completed", completionTime=timestamp())
        return replace(_completed(verified=False), again_after=0)

    async def _verify(self, backup: RedisBackup, location: Location, snapshot: Snapshot, attempt: Attempt) -> Outcome:
        def job() -> Json:
            redis = self._living_redis(backup, attempt.status)
            task = replace(_task(backup, location, redis), owner=backup.metadata.uid, from_backup=True)
            return Jobs.of(redis, self._platform, location.store).verification(task, redis)

        ending = await self._run(backup, attempt, "verify", job, _VERIFYING)
        keys, fault = _judge(ending, location, snapshot) if isinstance(ending, runs.Success) else (None, ending.message)
        attempt.status["verification"] = {"result": "Failed" if fault else "Passed"} | (
            {} if keys is None else {"keys": keys}
        )
        if fault:
            return _failed(attempt.status, "VerificationFailed", f"It is in the store but did not restore, as {fault}.")
        attempt.status.update(phase="Completed", completionTime=timestamp())
        return replace(_completed(verified=True), again_after=0)

    async def _run(
        self, backup: RedisBackup, attempt: Attempt, step: str, spec: Callable[[], Json], running: Waiting
    ) -> runs.Success | runs.Failure:
        name = _job_name(backup, step)
        job = await attempt.children.find(JOB, name) or await runs.start(attempt.children, name, spec())
        return await runs.ending_of(self._cluster, job, running)

    def _deletion(self, backup: RedisBackup) -> Json:
        """With the Redis's present settings if it still uses that store, since keys and accounts get replaced."""
        location, redis = backup.status.location, self._redis_of(backup)
        assert location
        saved = backup.status.pod or {}
        resources = Resources.model_validate(saved.get("resources", {}))
        options = PodOptions.model_validate(saved)
        jobs = Jobs(backup.spec.redis_ref.name, self._platform, options, resources, location.store)
        store = redis.spec.backup.store if redis and redis.spec.backup else None
        if redis and store and (store.url, store.endpoint) == (location.store.url, location.store.endpoint):
            jobs = Jobs.of(redis, self._platform, store)
        return jobs.deletion(replace(_task(backup, location), store=jobs.store.to_json()))

    def _redis_of(self, backup: RedisBackup) -> Redis | None:
        body = self._cluster.cache.get(Redis.kind, Key(backup.metadata.namespace, backup.spec.redis_ref.name))
        try:
            return Redis.model_validate(body) if body else None
        except ValidationError:
            return None

    def _living_redis(self, backup: RedisBackup, status: Json) -> Redis:
        if redis := self._redis_of(backup):
            return redis
        raise Halt(_failed(status, "RedisNotFound", "Its Redis went before it was done."))


_RUNNING = Waiting("Running", "A snapshot is being sent to the store.")
_VERIFYING = Waiting("Verifying", "It is in the store, and is being restored to a throwaway server.")


def _task(backup: RedisBackup, location: Location, redis: Redis | None = None) -> Task:
    source = backup.metadata.namespace, backup.spec.redis_ref.name
    task = Task(location.store.to_json(), *source, location.id, backup=location.folder)
    return replace(task, engine=redis.spec.engine, databases=redis.spec.databases) if redis else task


def _job_name(backup: RedisBackup, step: str) -> str:
    return f"{backup.metadata.name[:44].replace('.', '-')}-{backup.metadata.uid[:5]}-{step}"


def _judge(loaded: runs.Success, location: Location, snapshot: Snapshot) -> tuple[int | None, str | None]:
    """The keys that the server found, and what is wrong."""
    lines = loaded.messages.get(names.CONTAINER, "").split() or [""]
    keys = int(lines[-1]) if lines[-1].isdigit() else None
    if (stamp_parts(lines[0]) or ("",))[0] != location.id:
        return keys, "the loaded data lacks this group's stamp"
    if keys is None or not snapshot.least_keys <= keys <= snapshot.most_keys:
        return keys, f"the server found {keys} keys, and {snapshot.least_keys} to {snapshot.most_keys} were recorded"
    return keys, None


def _completed(*, verified: bool) -> Done:
    if verified:
        return Done("Verified", "It is in the store, and a server has restored it.")
    return Done("Completed", "It is in the store, and has not been verified.")


def _failed(status: Json, reason: str, message: str) -> Stalled:
    status.update(phase="Failed", completionTime=timestamp())
    return Stalled(reason, f"{message} To try again, create another RedisBackup.")
