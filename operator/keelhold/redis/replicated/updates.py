"""Holds the reconcile step that brings running members in line with the spec.

It changes configuration parameters live where the server allows that. For every other change it asks the failover loop
to replace the pods, which the loop does one at a time.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto

from keelhold.api.redis import RedisStatus
from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.redis.config.live import ConfigRejected, apply_config, lacks_defaults
from keelhold.redis.members.pods import MemberPod
from keelhold.redis.replicated.context import ReconcileContext
from keelhold.redis.replicated.image_check import check_image
from keelhold.redis.replicated.pods import MemberPods
from keelhold.resp.errors import Lost
from keelhold.runtime.kinds import POD
from keelhold.runtime.outcome import Halt, Stalled

# A held change goes ahead once the data has shrunk, which no watch reports.
_HOLD_RECHECK_SECONDS = 5.0


@dataclass(frozen=True)
class PendingUpdates:
    """Lists the members that do not match the spec yet."""

    to_replace: list[str] = field(default_factory=list)
    """The members that need a new pod."""
    to_configure: list[str] = field(default_factory=list)
    """The members whose parameters must change, but which are unreachable now."""


@dataclass
class _DataFormat:
    """Remembers the RDB version of the primary's process, so that each process is asked only once."""

    run_id: str = ""
    version: int = 0


class _ConfigResult(Enum):
    UNCHANGED = auto()
    ACCEPTED = auto()
    """The server accepted the parameters, or was not asked because its pod is about to get a new image or module.

    The old server might not know the new version's parameters, so its refusal would prove nothing.
    """
    UNREACHABLE = auto()


async def update_members(context: ReconcileContext) -> PendingUpdates:
    """Sets `spec.config` on the running servers, and asks the failover loop to replace the outdated pods.

    Returns the members that do not match the spec yet. Raises `Halt` while a new image is being tested, and if the
    image, the parameters or the next pod are rejected. No pod is replaced in those cases. It also raises `Halt` while a
    change of the memory settings is held.
    """
    outdated: frozenset[str] = frozenset()
    try:
        pods = context.pods()
        pending = await _find_updates(context, pods)
        # The failover loop sees only the servers. It would give every member a sidecar whose image cannot be pulled.
        is_stuck = any(pod.has_stopped_sidecar for name, pod in pods.items() if name not in pending.to_replace)
        if pending.to_replace and not (is_stuck or (context.memory_hold and context.memory_hold.keeps_pods)):
            await MemberPods(context).check_next_pod(pending.to_replace[0])
            outdated = frozenset(pods[name].uid for name in pending.to_replace)
    finally:
        # The last request stands until now. Withdrawing it meanwhile would hide a deletion that keeps failing.
        context.loop.replace_pods(outdated, context.redis.metadata.generation)
    # Before the first snapshot, the data is about to be measured. The snapshot then triggers another reconcile.
    if context.memory_hold and context.snapshot:
        raise Halt(Stalled(Reason.MEMORY_CHANGE_HELD, context.memory_hold.message, _HOLD_RECHECK_SECONDS))
    return pending


async def _find_updates(context: ReconcileContext, pods: Mapping[str, MemberPod]) -> PendingUpdates:
    """Checks the image, sets the parameters that need no new pod, and returns what is left to do."""
    redis, pending = context.redis, PendingUpdates()
    if redis.spec.hibernated:
        await context.children.delete(POD, context.children.cached(POD, names.trial_pod(context.name)))
        return pending
    MemberPods(context).check_databases()
    await _report_data_format(context)
    await check_image(context)

    is_config_accepted = redis.status.config == context.desired_config.parameters
    # The replicas go first, so that a rejected parameter never reaches the primary.
    for pod in sorted(pods.values(), key=lambda pod: pod.name == redis.status.primary):
        result, can_stay = await _configure(context, pod)
        is_config_accepted |= result is _ConfigResult.ACCEPTED
        if not can_stay:
            pending.to_replace.append(pod.name)
        elif result is _ConfigResult.UNREACHABLE and context.desired_config.changed_parameters(pod):
            pending.to_configure.append(pod.name)
    if is_config_accepted:
        context.attempt.update_status(RedisStatus(config=None))
    return pending


async def _report_data_format(context: ReconcileContext) -> None:
    """Sets `status.dataFormat`. INFO does not give the RDB version, but the reply to FUNCTION DUMP contains it."""
    if not (context.snapshot and (primary := context.snapshot.primary)):
        return
    known, run_id = context.servers.states.get(_DataFormat), context.snapshot.run_ids[primary]
    with suppress(Lost, TimeoutError):
        if known.run_id != run_id:
            (dump,) = await context.servers.ask(primary, [("FUNCTION", "DUMP")])
            if not isinstance(dump, str):
                return
            known.run_id, known.version = (
                run_id,
                int.from_bytes(dump.encode(errors="surrogateescape")[-10:-8], "little"),
            )
        context.attempt.update_status(RedisStatus(data_format=known.version))


async def _configure(context: ReconcileContext, pod: MemberPod) -> tuple[_ConfigResult, bool]:
    """Sets `spec.config` on one member's server. Returns what happened, and whether its pod can stay.

    If the server rejects a value, this records the pod's last accepted parameters in `status.config` and raises `Halt`.
    """
    redis, desired = context.redis, context.desired_config
    changed, is_staying = desired.changed_parameters(pod), not context.is_outdated(pod)
    lacks_module = any(module.path not in pod.module_paths for module in redis.spec.modules)
    if not is_staying and (lacks_module or context.platform.image_of(redis) != redis.status.image):
        return _ConfigResult.ACCEPTED, False  # This server might not know the parameters of a new version or module.
    needs_refresh = bool(pod.parameters) or lacks_defaults(context.servers, pod.name, desired)
    if pod.is_deleting or not (changed or (is_staying and needs_refresh)):
        return _ConfigResult.UNCHANGED, is_staying
    try:
        return _ConfigResult.ACCEPTED, await apply_config(context.servers, pod, desired, is_staying=is_staying)
    except ConfigRejected as error:
        last_accepted = {name: value for name, value in pod.parameters.items() if value is not None}
        context.attempt.update_status(RedisStatus(config=last_accepted))
        message = f"spec.config is invalid, so it was not applied. The server said: {error}"
        raise Halt(Stalled(Reason.INVALID_CONFIG, message)) from None
    except (Lost, TimeoutError):
        # A server that is down may be down because of its parameters. It then needs a pod with the new ones, unless
        # those have been rejected.
        needs_new_parameters = bool(changed) and not pod.is_running and redis.status.config is None
        return _ConfigResult.UNREACHABLE, is_staying and not needs_new_parameters
