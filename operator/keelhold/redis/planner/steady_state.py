"""Plans for a group whose primary is serving: brings the replicas, the Services and the role record in line with it.

Drift is any way in which a server or a Service differs from what the role record requires. Each plan corrects all drift
that needs no change to the record, and adds the most urgent task from `_TASKS`.
"""

from collections.abc import Callable, Iterator

from keelhold.reasons import Reason
from keelhold.redis.names import FORCE_PRIMARY, SWITCHOVER
from keelhold.redis.planner import changes, full_disks, repairs, requests, slots, snapshots, voters
from keelhold.redis.planner.health import health_report
from keelhold.redis.planner.observation import Observation, Server
from keelhold.redis.planner.steps import (
    Announce,
    Chain,
    CloseClients,
    Configure,
    Detach,
    Plan,
    RewriteAof,
    Route,
    Save,
    StartAof,
)

# The seconds between passes, for a group that is settled and for one that is not.
_SETTLED_POLL_SECONDS = 1.0
_CHANGING_POLL_SECONDS = 0.2
# A failed AOF rewrite is retried only this often. A rewrite that runs out of space fills the volume, which makes the
# server refuse writes for a moment.
_REWRITE_RETRY_SECONDS = 60

_Task = Callable[[Observation, Server], Chain]


def plan(seen: Observation, primary: Server) -> Plan:
    """Returns the steps and the health report for a group whose primary is serving."""
    report = health_report(seen, primary)
    # A Save replaces the whole record, so a second Save in one plan would undo the first. The plan therefore includes
    # only the first task that has steps.
    tasks: tuple[_Task, ...] = _FINISHING_TASKS if seen.paused or seen.record.pending_deletions else _TASKS
    if slots.is_moving(seen.record):
        tasks = tuple(task for task in tasks if task not in _TASKS_THAT_CAN_WAIT)
    task_chain = next(filter(None, (task(seen, primary) for task in tasks)), ())
    chains = tuple(_correct_drift(seen, primary))
    if task_chain:
        chains = (*chains, task_chain)
    idle_delay = _SETTLED_POLL_SECONDS if report.settled else _CHANGING_POLL_SECONDS
    next_pass_after = 0 if chains else idle_delay
    closings = client_closings(seen, primary)
    if closings or seen.routes_are_settling:
        return Plan(report, (*closings, *chains), min(next_pass_after, _CHANGING_POLL_SECONDS))
    return Plan(report, chains, next_pass_after)


def is_completing_a_change(seen: Observation) -> bool:
    """True if the Service has only just moved to the primary, or the new primary's epoch is not confirmed yet.

    The work that remains, such as attaching the former primary, is done even if the group is paused.
    """
    confirmed, primary = seen.record.confirmed, seen.record.primary
    has_just_moved = seen.recent_primary is not None and primary is not None and seen.routed_to == primary.name
    return has_just_moved or (confirmed is not None and confirmed.epoch != seen.record.epoch)


def client_closings(seen: Observation, primary: Server) -> tuple[Chain, ...]:
    """Returns a chain for each former primary whose client connections should be closed now.

    Clients can still reach a former primary until kube-proxy has moved the Service on every node.
    """
    former = (server for name, server in seen.servers.items() if name == seen.recent_primary or name in seen.misrouted)
    return tuple(
        (CloseClients(server.name),) for server in former if server is not primary and not server.holds_clients
    )


def _correct_drift(seen: Observation, primary: Server) -> Iterator[Chain]:
    """Yields an independent chain for each Service or server that differs from what the role record requires.

    None of these chains saves the role record, so they can all run in the same pass.
    """
    is_misrouted = seen.routed_to != primary.name or seen.has_stray_alias or seen.has_outdated_route
    if seen.record.bootstrapped and seen.can_route and is_misrouted:
        yield (Route(primary.name),)
    for server in (server for server in seen.servers.values() if not server.holds_clients):
        if server is not primary and server.is_primary:
            message = (
                f"Pod {server.name} was demoted, because it acted as a second primary while {primary.name} is the "
                f"primary. Any writes that {server.name} accepted in that time are not on {primary.name}."
            )
            yield Detach(server.name), CloseClients(server.name), Announce(Reason.DEMOTED, message, warning=True)
        elif server is not primary and not server.detached and _must_not_replicate(seen, server, primary):
            yield (Detach(server.name),)
        # In cluster mode, the clients of a detached primary wait for a redirect. A fence would refuse them instead.
        if server.limits != (limits := seen.limits_of(server.name)) and not (server.node and server.detached):
            yield (Configure(server.name, limits),)
        if _needs_aof_rewrite(seen, server, primary):
            yield (RewriteAof(server.name),)
        elif snapshots.needs_aof(seen, server):
            yield (StartAof(server.name),)
    is_overwritten = seen.reached_stamp(primary) != seen.stamps.shown_by(primary)
    if is_overwritten and seen.has_current_stamp(primary) and not primary.disk_failing:
        # A client has overwritten the stamp. Restoring it is a separate chain, so that a client that keeps overwriting
        # the stamp cannot block the tasks.
        yield (voters.restamp(seen, primary),)


def _must_not_replicate(seen: Observation, server: Server, primary: Server) -> bool:
    """True if the replica is leaving the group, or must stop receiving writes because its disk fails."""
    return server.name not in seen.wanted or full_disks.must_detach(seen, server, primary)


def _needs_aof_rewrite(seen: Observation, server: Server, primary: Server) -> bool:
    """True if the server should rewrite its AOF now, because a restart could load other data than it has in memory."""
    if server.rewriting or server.disk_failing or not (server is primary or server.link_up):
        return False
    member = seen.members[server.name]
    if server.last_rewrite_failed and member.rewrite_failed_for < _REWRITE_RETRY_SECONDS:
        return False
    return member.aof_may_repeat_writes or (server is primary and server.has_aof_from_before_its_start)


def _restore_stamp(seen: Observation, primary: Server) -> Chain:
    """Returns the step that writes a new stamp if the primary's stamp is missing or wrong, and its disk works.

    Without a current stamp, the primary's data would look stale or foreign after a restart.
    """
    intact = seen.has_current_stamp(primary)
    return () if intact or primary.disk_failing else (voters.restamp(seen, primary),)


def _resize_before_start(seen: Observation, _primary: Server) -> Chain:
    """Returns the step that records `spec.size` directly, if the group has not started yet.

    Such a group has no writes to protect, and it may be waiting for members that can never run.
    """
    if seen.record.bootstrapped or seen.record.size == seen.size:
        return ()
    return (Save(seen.record.model_copy(update={"size": seen.size})),)


def _spend_override(seen: Observation, primary: Server) -> Chain:
    """Returns the steps that mark `keelhold.io/force-primary` as spent (used up), because a primary is serving.

    Otherwise a forgotten annotation could force a promotion in a later outage, and lose confirmed writes.
    """
    if seen.override == seen.record.spent_override:
        return ()
    save = Save(seen.record.model_copy(update={"spent_override": seen.override}))
    if seen.override is None:
        return (save,)
    message = (
        f"The annotation {FORCE_PRIMARY} was ignored, because pod {primary.name} is serving as the primary. "
        f"Remove the annotation. To move the primary to another pod, use the annotation {SWITCHOVER}."
    )
    return save, Announce(Reason.OVERRIDE_IGNORED, message, warning=True)


# The tasks in order of priority. Each returns its steps, or an empty chain if it has nothing to do. The stamp comes
# first, so that no replica syncs a wrong one. Changes that can wait come last.
_TASKS = (
    _restore_stamp,
    _resize_before_start,
    voters.register_and_attach,
    changes.leave_terminating_primary,
    repairs.replace_failing_primary,
    _spend_override,
    voters.confirm,
    requests.switch_over,
    requests.replace_member,
    repairs.rebuild,
    changes.resize,
    changes.update,
)
# These tasks finish a change of primary. No other runs while the group is paused or a deletion is pending.
_FINISHING_TASKS = (_restore_stamp, voters.register_and_attach, voters.confirm)
# These tasks wait while a shard's slots move. The cluster's coordinator ends a move early for them.
_TASKS_THAT_CAN_WAIT = (requests.switch_over, changes.resize, changes.update)
