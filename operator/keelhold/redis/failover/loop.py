"""The task that owns the roles of one group. Each pass observes the members, asks the planner, and executes its plan.

A pass runs at once when a connection closes or a watched object changes, and otherwise when the last plan asks for it.
A healthy group is left to a cheaper heartbeat in between. The loop reads the cache and the members directly, so a
failover never waits in the reconciler's queue.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any
from weakref import WeakSet

from pydantic import ValidationError

from keelhold.api.base import Json
from keelhold.api.redis import Redis
from keelhold.reasons import Reason
from keelhold.redis import names, planner
from keelhold.redis.failover.actions import ClusterActions, MemberActions
from keelhold.redis.failover.executor import Executor
from keelhold.redis.failover.external.follower import Follower
from keelhold.redis.failover.external.standby import StandbyFollower
from keelhold.redis.failover.lending import LentConnection
from keelhold.redis.failover.observer import Observer
from keelhold.redis.failover.pacing import UNTIL_WOKEN, Pacer
from keelhold.redis.failover.reconcile_hold import PUBLISH_DELAY, ReconcileHold
from keelhold.redis.failover.record import has_drifted
from keelhold.redis.failover.repetition import RepetitionLimit
from keelhold.redis.failover.snapshot import LastPass, RoleSnapshot, roles_of
from keelhold.redis.failover.tracing import FailoverTracer
from keelhold.redis.failover.volume_use import VolumeAlarm
from keelhold.redis.manifests.credentials import Credentials
from keelhold.redis.members.acl import MemberUsers
from keelhold.redis.members.links import Endpoint, Links, Reading, Silence
from keelhold.redis.members.login import Login
from keelhold.redis.members.pods import MemberPod, cached_pods
from keelhold.redis.members.standby_login import StandbyLogins
from keelhold.redis.planner import steps
from keelhold.redis.planner.observation import Contact, Observation
from keelhold.redis.planner.rest import is_at_rest
from keelhold.redis.servers.retained import RetainedChildren
from keelhold.redis.servers.secrets import SecretCache
from keelhold.redis.servers.states import FeatureStates
from keelhold.redis.stored import StoredRedis
from keelhold.resp.connection import Connection, Words
from keelhold.resp.errors import Lost
from keelhold.runtime.cluster import Cluster
from keelhold.runtime.fairness import pause_for_failover, pausing_for_failover
from keelhold.runtime.leader import Leadership
from keelhold.telemetry.logs import about

logger = logging.getLogger(__name__)

_IDLE_SECONDS = 1.0
_LEASE_RECHECK_SECONDS = 0.1
# A group whose primary serves, and whose report has not changed for this long, gets only one pass a second.
_LASTING_SECONDS = 30.0
_FAULTS_BEFORE_REPORT = 5
_BRIEF_SILENCE_SECONDS = 3.0
_ASK_TIMEOUT_SECONDS = 1.0


class FailoverLoop:
    """Runs the passes for one Redis, and lends its connections to the reconciler between them."""

    def __init__(
        self,
        cluster: Cluster,
        redis: Json,
        leadership: Leadership,
        on_change: Callable[[], None],
        number: int = 0,
        silence: Silence | None = None,
    ) -> None:
        """Creates the loop, which does nothing until `run` is called.

        `on_change` is called when the Redis should be reconciled: after the roles have changed, when a volume must
        grow, and when a hold on its reconciles ends. `number` is as for `Heartbeat`, and `silence` as for `Links`.
        """
        self._redis = StoredRedis(redis)
        self._key, self.uid = self._redis.key, self._redis.uid
        self._cluster = cluster
        self._children = cluster.children(Redis.kind, redis)
        self._leadership, self._is_leading = leadership, leadership.is_leading
        self._on_change = on_change

        self.snapshot: RoleSnapshot | None = None
        """The roles as they were last published. It is None until the first pass has been published."""
        self.last_pass: LastPass | None = None
        self.after_pass: Callable[[], None] = lambda: None
        """A function that is called after every pass. The coordinator of a shard's cluster sets it."""
        self.retained = RetainedChildren(self._children)
        self.secrets = SecretCache.of_group(cluster, redis)
        self.feature_states = FeatureStates()
        """The state that the features (users, TLS, configuration and backups) keep from one reconcile to the next.

        The loop never reads this state. It holds the state only because both must have the same lifetime.
        """
        self.follower = Follower(leadership.is_sole_leader)
        self.standby_follower = StandbyFollower()
        self.tracer = FailoverTracer(self._key)
        self.volume_alarm = VolumeAlarm()

        self._pacer = Pacer(self._key.namespace, number)
        if silence:
            self._pacer.wake()
        self._connections_lock = asyncio.Lock()
        self._links = Links(self.wake, silence)
        self._report_changed_at = 0.0
        self._connections: dict[tuple[str, str], Connection] = {}
        self._verified_connections: WeakSet[object] = WeakSet()
        self._users, self._standby_logins = MemberUsers(), StandbyLogins()
        self._observer = Observer(self._key.name, self._children)
        self._reconcile_hold = ReconcileHold()
        self._repetition = RepetitionLimit(self._key.name)
        self._next_snapshot: RoleSnapshot | None = None
        self._failed_passes = 0

    @property
    def is_holding_reconciles(self) -> bool:
        """True while the reconciler must skip this Redis, so that its writes do not delay a change of primary.

        The hold begins with an election, and usually ends `PUBLISH_DELAY` seconds after the first pass that has no
        steps to run. It lasts 3 s at most, even if the election goes on. `on_change` is called when the hold ends, so
        that the Redis gets the reconcile that it missed.
        """
        return time.monotonic() < self._reconcile_hold.ends

    def wake(self) -> None:
        """Starts the next pass at once."""
        self._pacer.wake()

    def replace_pods(self, uids: frozenset[str], generation: int = 0) -> None:
        """Stores the UIDs of the outdated pods, which later passes replace one at a time and when it is safe.

        The request overwrites the previous request, and counts only while the Redis is at `generation`.
        """
        self._observer.outdated_pods = (uids, generation)

    async def give_users(self, credentials: Credentials) -> set[str]:
        """Sets the ACL users on the connected members, and returns those that have them. See `ServerSet.give_users`."""
        if not all(self._users.has(connection, credentials) for connection in self._connections.values()):
            async with self._connections_lock:
                await self._users.give(self._connections.values() if self._is_leading() else (), credentials)
        return {name for (name, _), link in self._connections.items() if self._users.has(link, credentials)}

    async def ask(self, member: str, run_id: str, commands: Sequence[Words]) -> list[Any]:
        """Sends the commands to the member's process `run_id`, and returns the replies. See `ServerSet.ask`.

        It uses the loop's own connection, and keeps that open after a timeout, because a server at maxclients accepts
        no other.
        """
        async with self._connections_lock:
            connection = self._connections.get((member, run_id))
            if connection is None or connection.is_busy or not self._is_leading():
                raise Lost("that process is not connected")
            try:
                return await connection.ask(commands, _ASK_TIMEOUT_SECONDS, may_run_late=True)
            finally:
                if connection.is_busy:
                    self.wake()  # The heartbeat sends nothing over a busy connection, so it would miss the silence.

    def lend_connections(self) -> dict[tuple[str, str], LentConnection]:
        """Returns the connections on which the last pass read the members, by member name and run ID."""
        shared = (self._connections_lock, self._is_leading, self.secrets.certificates.get())
        return {process: LentConnection(connection, *shared) for process, connection in self._connections.items()}

    async def run(self) -> None:
        """Runs passes until it is cancelled."""
        try:
            with about(Redis.kind.name, *self._key):
                await self._pacer.wait_for_turn()
                while True:
                    seconds = await self._run_pass_safely()
                    self.after_pass()
                    await self._sleep(seconds)
        finally:
            self._links.close()
            self.follower.close()
            self.standby_follower.close()
            self.tracer.close()

    async def _sleep(self, seconds: float) -> None:
        seen = self.last_pass.seen if self.last_pass else None
        servers = seen.servers if seen else {}
        members = [(link, server) for (name, _), link in self._connections.items() if (server := servers.get(name))]
        is_in_doubt = seen is not None and not (seen.serving_primary or seen.is_standby or self._is_lasting())
        await self._pacer.sleep(seconds, members, is_in_doubt=is_in_doubt)

    def _is_lasting(self) -> bool:
        return time.monotonic() - self._report_changed_at > _LASTING_SECONDS

    async def _run_pass_safely(self) -> float:
        try:
            async with self._connections_lock:
                return await self._run_pass()
        except ValidationError:
            return _IDLE_SECONDS  # The reconciler reports what is wrong with the object.
        except Exception:
            logger.exception("A pass of the failover loop failed unexpectedly")
            await asyncio.sleep(1)
            return 0

    async def _run_pass(self) -> float:
        """Observes, plans and executes once. Returns the seconds until the next pass."""
        # The record is read before the members are. If another leader acts in between, our next write fails.
        redis = self._current_redis()
        if redis is None or (redis.record is None and redis.generation != self.retained.generation):
            return _IDLE_SECONDS  # The first record must not be built from stale PVCs, so it waits for a reconcile.
        if (credentials := self.secrets.credentials.get()) is None:
            return _IDLE_SECONDS
        if not self._may_observe(redis):
            return _LEASE_RECHECK_SECONDS
        if self.last_pass and self.last_pass.has_lost_primary(self._connections):
            pause_for_failover()  # In a large fleet, the other groups would slow down the reads that confirm a crash.
        pods, certificates = cached_pods(self._children, redis.name), self.secrets.certificates.get()
        readings = await self._links.read(self._endpoints(pods), Login.of(credentials, certificates))
        if readings is None:
            return 0
        responding = {name: reading.server for name, reading in readings.items() if reading.server}
        source = await self.follower.read(redis, certificates, [server.info for server in responding.values()])
        peer = await self.standby_follower.read(redis, certificates, responding)
        seen = self._observer.observe(redis, pods, readings, source, credentials.stamp_key_id, peer)
        self._users.admits_standbys = redis.standby_password_revision is not None
        connections = self._remember_connections(readings)

        seen, plan = await self._plan(redis, seen, connections, credentials)
        if self.last_pass is None or self.last_pass.report != plan.report:
            self._report_changed_at = time.monotonic()
        self.last_pass = LastPass(seen, plan.report, time.monotonic())
        if self.volume_alarm.goes_off(seen):
            self._on_change()
        if self._failed_passes < _FAULTS_BEFORE_REPORT or not plan.chains:
            self._publish(seen, plan.report)

        api = ClusterActions(self._cluster, redis, pods)
        reached = {name: reading.connection for name, reading in readings.items() if reading.connection}
        servers = MemberActions(reached, credentials, self.standby_follower if seen.is_standby else self.follower.link)
        executor = Executor(api, servers, seen, redis.record, self._verified_connections, self._is_leading)
        seconds = await self._execute(executor, seen, plan)
        await self._update_standby_logins(redis, seen, plan, connections, credentials)
        return seconds

    async def _update_standby_logins(
        self, redis: StoredRedis, seen: Observation, plan: steps.Plan, links: dict[str, Connection], login: Credentials
    ) -> None:
        """Lets standby groups replicate from the replicas that are in sync. It does nothing during an election."""
        planned = (step for chain in plan.chains for step in chain)
        changed = {step.member for step in planned if isinstance(step, steps.Promote | steps.Attach | steps.Follow)}
        for name in changed & links.keys():
            self._standby_logins.forget(links[name])
        if not self._is_leading() or not (seen.serving_primary or seen.is_standby):
            return
        revision = redis.standby_password_revision
        password = None if revision is None else login.standby_password(seen.record.history, revision)
        is_admitting = password is not None and seen.record.bootstrapped and not seen.is_standby
        replicas = {name for name, role in roles_of(seen).items() if role == "Replica"} if is_admitting else set()
        await self._standby_logins.update(links, replicas - changed, password)

    def _may_observe(self, redis: StoredRedis) -> bool:
        """False if another replica may be managing the group, because logging in would close its connections."""
        if not self._is_leading() or self._leadership.is_renewal_overdue():
            return False
        # A group that has not started has no failover to make, and nothing fences the source of its import.
        return redis.has_started or self._leadership.is_sole_leader()

    def _current_redis(self) -> StoredRedis | None:
        """Returns the cached Redis, or None if it is gone or another object has taken its name.

        The view is reused until the object changes, so an idle pass parses nothing.
        """
        body = self._cluster.cache.get(Redis.kind, self._key)
        if body is not self._redis.body:
            if body is None or StoredRedis(body).uid != self.uid:
                return None
            self._redis = StoredRedis(body)
        return self._redis

    def _endpoints(self, pods: dict[str, MemberPod]) -> dict[str, Endpoint]:
        missing = dict.fromkeys(names.possible_members(self._key.name), Endpoint(None))
        return missing | {name: Endpoint(pod.address, pod.listeners.tls) for name, pod in pods.items()}

    def _remember_connections(self, readings: dict[str, Reading]) -> dict[str, Connection]:
        """Keeps the connections for `ask` and `give_users`, and returns them by member."""
        self._connections = {
            (name, reading.server.run_id): reading.connection
            for name, reading in readings.items()
            if reading.server and reading.connection
        }
        return {name: connection for (name, _), connection in self._connections.items()}

    async def _plan(
        self, redis: StoredRedis, seen: Observation, connections: dict[str, Connection], credentials: Credentials
    ) -> tuple[Observation, steps.Plan]:
        """Returns the observation, updated with the members that lack the ACL users, and the plan made from it.

        It also sets the ACL users on the members, unless the group is paused and has no steps to run.
        """
        plan = planner.plan(seen)
        if (plan.chains or not seen.paused) and (without_users := await self._ensure_users(connections, credentials)):
            seen = seen.with_members_lacking_users(without_users)
            plan = planner.plan(seen)
        if not plan.chains and not seen.paused and has_drifted(redis):
            plan = replace(plan, chains=((steps.Save(seen.record),),))
        return seen, self._repetition.apply(plan, seen.record, time.monotonic())

    async def _ensure_users(self, connections: dict[str, Connection], credentials: Credentials) -> frozenset[str]:
        """Sets the current ACL users on the members, and returns the members that still lack those users.

        Such a member would serve the users of an outdated users file.
        """
        latest = self.secrets.credentials.get() or credentials
        await self._users.give(connections.values(), latest)
        return frozenset(name for name, connection in connections.items() if not self._users.has(connection, latest))

    async def _execute(self, executor: Executor, seen: Observation, plan: steps.Plan) -> float:
        """Runs the plan, remembers its outcome for later passes, and returns the seconds until the next pass."""
        call_later = asyncio.get_running_loop().call_later
        if hold_has_changed := self._reconcile_hold.update(plan, now := time.monotonic()):
            call_later(self._reconcile_hold.ends - now + 0.01, self._on_change)
        is_electing = plan.chains and self.is_holding_reconciles and (seen.serving_primary is None or hold_has_changed)
        with pausing_for_failover() if is_electing else nullcontext(), self.tracer.span_for(seen, plan):
            execution = await executor.run(plan)
            if execution.has_saved:
                self.tracer.note_saved(plan)
                call_later(PUBLISH_DELAY, self._on_change)
            self._observer.remember(seen, execution.done)
            self._repetition.note_completed(execution.completed_chains, seen.record, time.monotonic())
            if execution.faults:
                return self._back_off(seen, plan.report, execution.faults)
        if not seen.record.pending_deletions:  # Otherwise the deletion that failed is about to be tried again.
            self._failed_passes = 0
        return self._seconds_until_next_pass(seen, plan)

    def _seconds_until_next_pass(self, seen: Observation, plan: steps.Plan) -> float:
        if plan.next_pass_after >= _IDLE_SECONDS and is_at_rest(seen, plan):
            return UNTIL_WOKEN
        # A lost node can leave hundreds of groups degraded for a long time.
        is_waiting = seen.serving_primary and not (plan.chains or seen.routes_are_settling)
        return _IDLE_SECONDS if is_waiting and self._is_lasting() else plan.next_pass_after

    def _back_off(self, seen: Observation, report: steps.Report, faults: list[str]) -> float:
        """Counts a failed pass, reports a failure that lasts, and returns the seconds until the next attempt."""
        self._failed_passes += 1
        if self._failed_passes in (1, _FAULTS_BEFORE_REPORT):
            logger.warning("%s", "; ".join(faults))
        if self._failed_passes >= _FAULTS_BEFORE_REPORT:
            message = f"{report.message} {faults[0]}"
            self._publish(
                seen, replace(report, reason=Reason.STEP_FAILING, message=message, settled=False, needs_attention=True)
            )
        return min(0.01 * 3 ** min(self._failed_passes - 1, 5), 1.0)

    def _publish(self, seen: Observation, report: steps.Report) -> None:
        """Replaces `snapshot` after `PUBLISH_DELAY` seconds, and then triggers a reconcile.

        It does nothing if the snapshot is unchanged, or if a member has only just stopped responding.
        """
        # A brief silence is as likely to be the operator's fault as the member's, and is not worth a status write.
        if any(m.contact is Contact.SILENT and m.silent_for < _BRIEF_SILENCE_SECONDS for m in seen.members.values()):
            return
        snapshot = RoleSnapshot.of(seen, report)
        if self._next_snapshot is None:
            if snapshot == self.snapshot:
                return
            asyncio.get_running_loop().call_later(PUBLISH_DELAY, self._flush_snapshot)
        self._next_snapshot = snapshot

    def _flush_snapshot(self) -> None:
        self.snapshot, self._next_snapshot = self._next_snapshot, None
        self._on_change()
