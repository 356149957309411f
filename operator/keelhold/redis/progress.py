"""Says where a Redis stands: what is happening, what that waits for, and what a person can do."""

from keelhold.redis import summary
from keelhold.redis.advice import ADVICE
from keelhold.redis.group import View
from keelhold.redis.roster import Roster
from keelhold.redis.tuning import changed_directives
from keelhold.redis.updates import Updates
from keelhold.runtime.client import Client
from keelhold.runtime.kinds import CLAIM, POD
from keelhold.runtime.objects import dig, is_deleting
from keelhold.runtime.outcome import Done, Waiting
from keelhold.workloads.diagnosis import diagnose_pod

_PENDING_CLAIM_INTERVAL = 3.0
# What a group with a primary goes through at each step of an update.
_STEPS_OF_AN_UPDATE = ("Healthy", "Degraded", "Settling", "Electing")


async def outcome(client: Client, roster: Roster, view: View, updates: Updates) -> Done | Waiting:
    report = view.report
    if report.reason in ("Hibernating", "Hibernated") and roster.redis.spec.hibernated:
        return Done(report.reason, report.message) if report.reason == "Hibernated" else _waiting(roster, view)
    if not report.needs_attention and (trouble := await _trouble(client, roster)):
        return trouble
    if view.unreachable and not view.run_ids:
        return Waiting("MemberUnreachable", summary.reachability(roster, view).message, needs_attention=True)
    if report.reason in _STEPS_OF_AN_UPDATE and (update := _update(roster, view, updates.due)):
        return update
    if not report.settled or report.reason == "Following":
        return _waiting(roster, view)
    return _unfinished(roster, view, updates) or Done(report.reason, report.message)


def paused_outcome(roster: Roster, view: View | None) -> Done | Waiting:
    """Ready only while there is nothing that the operator would do."""
    spec, pods = roster.redis.spec, roster.existing(POD).values()
    remedy = "Nothing changes and nothing fails over until spec.paused is removed."
    if view is None:
        return Waiting("Paused", remedy)
    is_behind = any(roster.is_outdated(pod) or changed_directives(spec, pod) for pod in pods)
    if is_behind or len(pods) != (0 if spec.hibernated else spec.size):
        return Waiting("Paused", f"{view.report.message} The pods do not match the spec. {remedy}")
    if view.report.settled or spec.hibernated:
        return Done("Paused", remedy)
    return Waiting("Paused", f"{view.report.message} {remedy}", needs_attention=True)


def _waiting(roster: Roster, view: View) -> Waiting:
    report = view.report
    is_pending = any(dig(claim, "status", "phase") == "Pending" for claim in roster.existing(CLAIM).values())
    return Waiting(
        report.reason, report.message, _PENDING_CLAIM_INTERVAL if is_pending else None, report.needs_attention
    )


async def _trouble(client: Client, roster: Roster) -> Waiting | None:
    for name, claim in roster.existing(CLAIM).items():
        if name in roster.names and (trouble := await roster.claims.diagnose(client, claim)):
            return trouble
    return next(filter(None, (diagnose_pod(pod, ADVICE) for pod in roster.existing(POD).values())), None)


def _update(roster: Roster, view: View, due: list[str]) -> Waiting | None:
    spec, pods = roster.redis.spec, roster.existing(POD)
    doomed = [name for name, claim in roster.existing(CLAIM).items() if name in pods and is_deleting(claim)]
    if not (due := sorted({*doomed, *due})):
        return None
    if spec.size == 1 and len(pods) == 1 and (doomed or not spec.persistent):
        message = (
            f"{due[0]} needs a new pod, but it holds the only copy of the data. "
            "Raise spec.size to keep the data, or delete the pod to give it up."
        )
        return Waiting("UpdateHeld", message, needs_attention=True)
    wait = "" if view.report.settled else f" The next waits until all are in sync: {view.report.message}"
    return Waiting(
        "Updating", f"Still to be replaced, one at a time: {', '.join(due)}.{wait}", _waiting(roster, view).again_after
    )


def _unfinished(roster: Roster, view: View, updates: Updates) -> Waiting | None:
    """What is still to happen in a group whose roles have settled."""
    size = roster.redis.spec.size
    if roster.redis.spec.hibernated or view.report.reason == "Hibernated":
        return Waiting("Hibernating" if roster.redis.spec.hibernated else "Waking", "It is about to begin.")
    if not roster.record or roster.record.size != size or len(roster.existing(POD)) > size:
        return Waiting("Resizing", f"The group is going to {size} members.")
    if updates.untuned:
        return Waiting("Updating", f"Still to take the new directives: {', '.join(updates.untuned)}.", 1)
    if unready := [member.name for member in summary.member_statuses(roster, view) if not member.ready]:
        return Waiting("WaitingForPods", f"Not Ready yet: {', '.join(unready)}.")
    claims = (claim for name, claim in roster.existing(CLAIM).items() if name in roster.names)
    return next(filter(None, map(roster.claims.growth, claims)), None)
