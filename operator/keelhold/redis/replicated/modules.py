"""Holds the reconcile step that keeps a change of `spec.modules` from losing data."""

from contextlib import suppress

from keelhold.api.redis import RedisStatus
from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.redis.manifests.modules import held_modules, modules_of
from keelhold.redis.replicated.context import ReconcileContext
from keelhold.resp.errors import Lost
from keelhold.runtime.outcome import Halt, Stalled

_EXIT_ON_UNKNOWN_COMMAND = ("CONFIG", "SET", "propagation-error-behavior", "panic-on-replicas")


async def guard_modules(context: ReconcileContext) -> None:
    """Records the modules in use in status. Raises `Halt` while the removal of one of them is not confirmed.

    A replica ignores the commands of a module that it lacks, and still confirms them to WAIT. So each member whose pod
    lacks a module is made to exit at such a command instead, until its pod is replaced.
    """
    redis, primary = context.redis, context.primary_pod
    wanted = modules_of(redis)
    in_use = {module.path for module in redis.status.modules} | (primary.module_paths if primary else set())
    context.attempt.update_status(RedisStatus(modules=tuple(module for module in wanted if module.path in in_use)))
    for name, pod in context.pods().items():
        if any(module.path not in pod.module_paths for module in wanted):
            with suppress(Lost, TimeoutError):  # A member that is down gets a new pod before it gets a role.
                await context.servers.ask(name, [_EXIT_ON_UNKNOWN_COMMAND])
    if held := held_modules(redis):
        message = (
            f"These modules are still loaded, although spec.modules no longer lists them: "
            f"{', '.join(module.path for module in held)}. A server cannot load the keys of a module that it lacks. "
            "Add them again. Or, if no key and no client needs them or the image now loads them itself, run "
            f"`{context.command_to_confirm(names.CONFIRM_MODULE_REMOVAL)}`."
        )
        raise Halt(Stalled(Reason.MODULE_REMOVAL_HELD, message))
