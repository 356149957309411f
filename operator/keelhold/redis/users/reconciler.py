"""Reconciles the RedisUser kind.

All the users of a Redis are stored in one Secret, so the Redis's reconcile sets them on the members together. It then
calls `UserReconciler.report` with the results. A RedisUser's own reconcile only copies its result into status.

In this module, "Redis" also stands for a RedisCluster.
"""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field

from keelhold.api.access import AuthStatus
from keelhold.api.base import Json, Kind
from keelhold.api.cluster import MAX_SHARDS, RedisCluster
from keelhold.api.redis import Redis
from keelhold.api.user import RedisUser, RedisUserStatus
from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.redis.members.pods import cached_pods
from keelhold.redis.servers.dependents import Dependents, kind_of, redis_of
from keelhold.redis.servers.states import FeatureStates
from keelhold.redis.stored import StoredRedis
from keelhold.redis.users.sync import UserSync
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.fairness import in_turns
from keelhold.runtime.objects import Key, condition_of, dig, is_deleting, uid_of
from keelhold.runtime.outcome import Done, Failed, Outcome, Stalled, Trouble, Undecided, Waiting
from keelhold.runtime.reconciler import Attempt, Mapping, Reconciler
from keelhold.runtime.views import ObjectView
from keelhold.runtime.watches import Watch

_RETRY_SECONDS = 30.0
_KINDS = {kind.name: kind for kind in (Redis.kind, RedisCluster.kind)}


@dataclass(frozen=True)
class _UserResult:
    """Says how far one generation of a RedisUser has been applied to the members."""

    generation: int
    outcome: Done | Trouble
    secret_name: str | None = None
    auth: AuthStatus | None = None

    @property
    def status(self) -> RedisUserStatus:
        overlap_end_time = self.auth.overlap_end_time if self.auth else None
        return RedisUserStatus(secret_name=self.secret_name, overlap_end_time=overlap_end_time)


@dataclass
class _UserResults:
    """Remembers what the Redis's last reconcile found for each RedisUser, for that RedisUser's own reconcile."""

    by_uid: dict[str, _UserResult] = field(default_factory=dict)


class UserReconciler(Reconciler[RedisUser]):
    model = RedisUser
    finalizer = names.USER_FINALIZER
    announces = True

    def __init__(self, cluster: Cluster, states_of: Callable[[Json], FeatureStates | None]) -> None:
        """Creates the reconciler.

        `states_of` returns the feature states of a Redis or a RedisCluster, or None if it is not being managed yet.
        """
        self.users = Dependents(cluster.cache, RedisUser.kind)
        self._cluster = cluster
        self._states_of = states_of
        self._changed: asyncio.Queue[Key] = asyncio.Queue()
        self._waiting: dict[Key, set[Key]] = {}
        """For each Redis, the RedisUsers whose next reconcile is due when that Redis changes in any way."""

    async def report(self, sync: UserSync) -> None:
        """Records the result for each RedisUser after `sync.publish`, and queues a reconcile of those that changed.

        It also emits an Event for a new warning, and schedules another reconcile of the Redis if a user needs a retry.
        """
        state, results, changed = sync.servers.states.get(_UserResults), {}, []
        async for body in in_turns(sync.servers.owner.namespace, sync.desired.redis_users):
            uid = uid_of(body)
            if uid in sync.desired.invalid_uids:
                continue
            before = state.by_uid.get(uid)
            if result := before if sync.is_postponed(uid) else self._result_for(ObjectView(body), sync):
                results[uid] = result
            if result != before:
                changed.append(Key.of(body))
        state.by_uid = results
        for key in changed:
            self._changed.put_nowait(key)

    def mappings(self) -> Sequence[Mapping]:
        # An edit of a Redis must not queue all its users. `report` queues those whose result has changed.
        return [mapping for kind in _KINDS.values() for mapping in self._mappings_from(kind)]

    def _mappings_from(self, kind: Kind) -> Sequence[Mapping]:
        return [
            Mapping(Watch(kind), lambda redis: self.users.keys(Key.of(redis), kind.name), depends_on=_existence_of),
            Mapping(Watch(kind), lambda redis: self._waiting.pop(Key.of(redis), ())),
        ]

    def sources(self) -> Sequence[AsyncIterable[Key]]:
        return [self._changed_users()]

    async def reconcile(self, resource: RedisUser, attempt: Attempt) -> Outcome:
        attempt.update_status(RedisUserStatus(username=resource.username))
        if (redis := self._redis_of(attempt.body)) is None:
            reference = resource.spec.redis_ref
            message = (
                f"There is no {reference.kind} {reference.name} in this namespace. Create it, or create this "
                "RedisUser again with another spec.redisRef."
            )
            return Waiting(Reason.REDIS_NOT_FOUND, message, needs_attention=True)
        return self._reported_outcome(redis, attempt)

    async def finalize(self, attempt: Attempt) -> Outcome:
        """Returns `Done` once the Redis's reconcile has removed the ACL user from the members that serve clients.

        It returns `Done` at once if the Redis is missing or being deleted. It also does so if no member is running,
        because a member that starts gets the current users before it serves a client.
        """
        if (redis := self._redis_of(attempt.body)) and self._has_running_member(redis):
            self._reconcile_on_change(redis, attempt.body)
            return self._reported_outcome(redis, attempt)
        return Done()

    def _has_running_member(self, redis: StoredRedis) -> bool:
        groups = (redis.name, *(names.shard(redis.name, index) for index in range(MAX_SHARDS)))
        found = (self._cluster.cache.get(Redis.kind, Key(redis.key.namespace, name)) for name in groups)
        pods = (cached_pods(self._cluster.children(Redis.kind, body), Key.of(body).name) for body in found if body)
        return any(pod.is_running for group in pods for pod in group.values())

    def _result_for(self, user: ObjectView, sync: UserSync) -> _UserResult:
        outcome: Done | Trouble = Done()  # This stands for a RedisUser that is being deleted.
        secret_name, auth, ready = None, None, condition_of(user.body, "Ready")
        if desired := sync.desired.valid.get(user.uid):
            outcome, auth = sync.outcome_for(desired), sync.status_for(desired)
            secret_name = desired.secret_name if desired.connection_secret() else None
        is_already_ready = ready.get("status") == "True" and _has_current_status(user)
        if isinstance(outcome, Done) and sync.pending_members and not is_already_ready:
            outcome = sync.waiting_for_members()
        elif isinstance(outcome, Done):
            if outcome.message and outcome.message not in ready.get("message", ""):
                self._cluster.events.emit(RedisUser.kind, user.body, Reason.CHECK_SECRET, outcome.message, warning=True)
            outcome = Done(outcome.reason, f"Every member has this user. {outcome.message}".strip())
        # A retry of the RedisUser would do nothing, so it is the Redis that must be reconciled again.
        if isinstance(outcome, Failed | Stalled):
            sync.servers.revisit_after(_RETRY_SECONDS)
        elif isinstance(outcome, Waiting) and not outcome.needs_attention:
            sync.servers.revisit_after(outcome.again_after or _RETRY_SECONDS)
        return _UserResult(user.generation, outcome, secret_name, auth)

    def _reported_outcome(self, redis: StoredRedis, attempt: Attempt) -> Outcome:
        user, states = ObjectView(attempt.body), self._states_of(redis.body)
        result = states.get(_UserResults).by_uid.get(user.uid) if states else None
        if result and result.generation == user.generation:  # A deletion raises the generation too.
            if not is_deleting(attempt.body):
                attempt.update_status(result.status)
                self._waiting.get(redis.key, set()).discard(user.key)
            return result.outcome
        ready = condition_of(redis.body, "Ready")
        if not (has_status := _has_current_status(user)):
            self._reconcile_on_change(redis, user.body)
        if has_status or (ready.get("status") == "True" and not redis.paused):
            return Undecided()  # The Redis's reconcile is about to report.
        kind = kind_of(user.body)
        state = (
            f"That {kind} reports: {ready['message']}" if ready.get("message") else f"That {kind} has no status yet."
        )
        return Waiting(Reason.WAITING_FOR_REDIS, f"Waiting for the {kind} {redis.name} to apply this user. {state}")

    def _reconcile_on_change(self, redis: StoredRedis, user: Json) -> None:
        self._waiting.setdefault(redis.key, set()).add(Key.of(user))

    def _redis_of(self, user: Json) -> StoredRedis | None:
        """Returns the Redis or RedisCluster that the user names. A shard does not count, because it has no users."""
        redis = StoredRedis.of(self._cluster.cache.get(_KINDS[kind_of(user)], redis_of(user)))
        return None if redis is None or redis.is_deleting or names.is_shard(redis.name) else redis

    async def _changed_users(self) -> AsyncIterator[Key]:
        while True:
            yield await self._changed.get()


def _existence_of(redis: Json) -> tuple[str, bool]:
    return uid_of(redis), is_deleting(redis)


def _has_current_status(user: ObjectView) -> bool:
    return bool(dig(user.body, "status", "observedGeneration") == user.generation)
