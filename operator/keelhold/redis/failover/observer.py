"""Builds the planner's `Observation` from the cache, the members' replies, and how long each condition has lasted."""

import time
from collections.abc import Hashable

from keelhold.api.base import Json
from keelhold.api.restore import RestoreOrder
from keelhold.api.roles import RoleRecord, StandbyRecord
from keelhold.api.times import second_of
from keelhold.redis import names
from keelhold.redis.failover.aof_failures import AofFailures
from keelhold.redis.failover.former_primaries import FormerPrimaries
from keelhold.redis.failover.record import new_record, record_from_pvcs
from keelhold.redis.failover.refusals import RecentRefusals
from keelhold.redis.members.diagnosis import has_damaged_files
from keelhold.redis.members.links import Reading
from keelhold.redis.members.pods import MemberPod, cached_pvcs
from keelhold.redis.planner import slots, steps
from keelhold.redis.planner.observation import Contact, Member, Observation, Request, Server, Source, SourceProblem
from keelhold.redis.planner.peer import Peer
from keelhold.redis.stored import StoredRedis
from keelhold.runtime.children import Children
from keelhold.runtime.kinds import CLAIM, SERVICE
from keelhold.runtime.objects import dig
from keelhold.workloads.diagnosis import is_pinned
from keelhold.workloads.views import Pvc

# Each attempt at a switchover pauses the clients, so one that fails is not repeated sooner than this.
_SWITCHOVER_RETRY_SECONDS = 10.0


class Observer:
    """Observes one group. It remembers when each condition first appeared, because the planner reads no clock."""

    def __init__(self, group: str, children: Children) -> None:
        self.outdated_pods: tuple[frozenset[str], int] = (frozenset(), 0)
        """The uids of the pods that the reconciler wants replaced, and the generation that it compared them with."""
        self._group = group
        self._children = children
        self._former_primaries = FormerPrimaries()
        self._aof_failures = AofFailures()
        self._refusals: dict[str, RecentRefusals] = {}
        self._next_switchover_at = 0.0
        self._initial_annotations: dict[str, str] | None = None
        self._first_seen: dict[Hashable, float] = {}
        self._previous_first_seen: dict[Hashable, float] = {}

    def observe(
        self,
        redis: StoredRedis,
        pods: dict[str, MemberPod],
        readings: dict[str, Reading],
        source: Source | SourceProblem | None,
        stamp_key_id: str | None = None,
        peer: Peer | None = None,
    ) -> Observation:
        """Returns this pass's observation, and updates the timers and the history that later observations use."""
        spec, record, annotations = redis.group_spec, redis.record, redis.annotations
        service = self._children.cached(SERVICE, names.primary_service(self._group))
        selector = dig(service, "spec", "selector", default={})
        selected = selector.get(names.MEMBER_LABEL, "")
        now, aliases, former = time.monotonic(), alias_services(redis, self._children), self._former_primaries
        services = [service, *aliases] if service else aliases
        former.follow(services, now)
        epochs = {dig(each, "metadata", "annotations", names.EPOCH_ANNOTATION) for each in services}
        servers = {name: reading.server for name, reading in readings.items() if reading.server}
        suspects = self._aof_failures.suspects(servers.values())
        routed_to = selected if selector == names.member_selector(self._group, selected) else None
        if record and record.primary and slots.serves_its_slots(record, servers.get(record.primary.name)):
            routed_to = record.primary.name
        restore = record.restore if record else None
        uids, generation = self.outdated_pods
        outdated = uids if generation == redis.generation else frozenset()
        self._previous_first_seen, self._first_seen = self._first_seen, {}
        return Observation(
            group=self._group,
            size=spec.size,
            persistent=spec.persistent,
            record=record or self._first_record(redis),
            members={
                name: self._member(name, pods.get(name), reading, outdated, name in suspects)
                for name, reading in readings.items()
            },
            routed_to=routed_to,
            has_stray_alias=any(dig(alias, "spec", "selector") != selector for alias in aliases),
            has_outdated_route=record is not None and not epochs <= {None, str(record.epoch)},
            can_route=service is not None,
            recent_primary=former.recent_primary(now),
            misrouted=former.misrouted(servers, now),
            routes_are_settling=former.are_routes_settling(now),
            may_switch_over=now >= self._next_switchover_at,
            override=annotations.get(names.FORCE_PRIMARY),
            switchover=self._request(annotations, names.SWITCHOVER),
            replacement=self._request(annotations, names.REPLACE),
            failover=spec.failover,
            paused=spec.paused,
            hibernated=spec.hibernated,
            source=source,
            cutover=redis.wants_cutover,
            stamp_key_id=stamp_key_id,
            peer=peer or Peer(),
            restore=_valid_order(redis),
            restore_phase_age=self._age((restore.uid, restore.phase)) if restore else 0.0,
        )

    def remember(self, seen: Observation, done: list[steps.Step]) -> None:
        """Records the executed steps that later observations depend on: switchovers, routes and closed clients."""
        for step in done:
            if isinstance(step, steps.Save) and step.record.successor:
                self._next_switchover_at = time.monotonic() + _SWITCHOVER_RETRY_SECONDS
            elif (isinstance(step, steps.Route) and step.member != seen.routed_to) or (
                isinstance(step, steps.Promote) and step.slots and step.member == seen.record.successor
            ):
                self._next_switchover_at = 0.0
            elif isinstance(step, steps.CloseClients):
                self._former_primaries.note_closed(seen.servers[step.member], time.monotonic())

    def _first_record(self, redis: StoredRedis) -> RoleRecord:
        """Returns a role record, rebuilt from the PVCs or else new, for a Redis whose status has none."""
        spec, annotations = redis.group_spec, redis.annotations
        pvcs = cached_pvcs(self._children, self._group).values() if spec.persistent else ()
        record = record_from_pvcs(self._group, pvcs) or new_record(spec.size)
        # A manifest that is applied again may still hold the requests that an earlier Redis has acted on.
        spent = {"spent_switchover": annotations.get(names.SWITCHOVER), "spent_replace": annotations.get(names.REPLACE)}
        if redis.has_bootstrap and not record.bootstrapped:
            # Such an old override would start the group empty, while its first member is loading the restored data.
            if self._initial_annotations is None:
                self._initial_annotations = annotations
            spent["spent_override"] = self._initial_annotations.get(names.FORCE_PRIMARY)
        elif redis.has_replica_of and not record.bootstrapped:
            record = record.model_copy(update={"standby": StandbyRecord()})
        return record.model_copy(update=spent)

    def _member(
        self, name: str, pod: MemberPod | None, reading: Reading, outdated: frozenset[str], is_aof_suspect: bool
    ) -> Member:
        if pod is None:
            return Member(name, reading.contact, silent_for=reading.silent_for)
        pvc, server = Pvc.of(self._children.cached(CLAIM, name)), reading.server
        is_out_of_memory, is_out_of_connections = self._refusals_of(server) if server else (False, False)
        return Member(
            name=name,
            contact=reading.contact,
            server=server,
            address=pod.address,
            silent_for=reading.silent_for,
            responding_for=self._age((server.run_id, "responding")) if server else 0.0,
            maxmemory=_wanted_maxmemory(pod, server),
            has_pod=True,
            ready=not pod.is_unready,
            damaged=pvc is not None and has_damaged_files(pod),
            stranded_for=self._stranded_for(pod),
            failing_for=self._age(failure) if server and (failure := server.lasting_failure) else 0.0,
            aof_may_repeat_writes=is_aof_suspect,
            rewrite_failed_for=self._rewrite_failed_for(server),
            stopped=not pod.is_running,
            pvc_deleting=pvc is not None and pvc.is_deleting,
            outdated=pod.uid in outdated,
            terminating_for=self._age(pod.uid) if pod.is_deleting else None,
            is_out_of_memory=is_out_of_memory,
            is_out_of_connections=is_out_of_connections or reading.contact is Contact.FULL,
            has_unkillable_script=bool(reading.connection and reading.connection.has_unkillable_script),
            grace_seconds=pod.grace_seconds,
            pod_uid=pod.uid,
        )

    def _refusals_of(self, server: Server) -> tuple[bool, bool]:
        """Returns whether the server is out of memory, and whether it is out of connection slots."""
        refusals, now = self._refusals.get(server.name), time.monotonic()
        if refusals is None or refusals.run_id != server.run_id:
            refusals = self._refusals[server.name] = RecentRefusals(server)
        return refusals.is_out_of_memory(server, now), refusals.is_out_of_connections(server, now)

    def _rewrite_failed_for(self, server: Server | None) -> float:
        if server and server.last_rewrite_failed and not server.rewriting:
            return self._age((server.run_id, server.aof_rewrites))
        return 0.0

    def _stranded_for(self, pod: MemberPod) -> float:
        if pod.is_deleting or is_pinned(pod.body):
            return max(self._age((pod.uid, "stranded")) - pod.deletion_grace_seconds, 0.0)
        return 0.0

    def _request(self, annotations: dict[str, str], name: str) -> Request:
        return Request(annotations[name], self._age((name, annotations[name]))) if name in annotations else Request()

    def _age(self, fact: Hashable) -> float:
        """Returns the seconds for which this fact has been in every observation, by the operator's own clock."""
        now = time.monotonic()
        return now - self._first_seen.setdefault(fact, self._previous_first_seen.get(fact, now))


def alias_services(redis: StoredRedis, children: Children) -> list[Json]:
    """Returns the alias Services that the Redis owns, including those that it is about to give up.

    An alias is a further Service that selects the primary, as `<name>-rw` does.
    """
    aliases = sorted({*redis.requested_aliases, *redis.reported_aliases})
    return [service for name in aliases if (service := children.cached(SERVICE, name))]


def _valid_order(redis: StoredRedis) -> RestoreOrder | None:
    """Returns the group's order from a RedisRestore, without its permission to switch if that has expired."""
    order = redis.restore_order
    if order and order.stage == "Switch" and not (order.switch_by and time.time() < second_of(order.switch_by)):
        return order.model_copy(update={"stage": "Load"})
    return order


def _wanted_maxmemory(pod: MemberPod, server: Server | None) -> int:
    """Returns the `maxmemory` in the pod's annotation or, if that is unreadable, the server's current value."""
    if (wanted := pod.maxmemory) is not None:
        return wanted
    return server.limits.maxmemory if server else 0
