"""Decides which modules a group's servers load, and builds the arguments that load them.

A server cannot read the keys of a module that it lacks, and ignores that module's commands when it replicates. So a
module that the primary has run with stays loaded after it has left `spec.modules`, until the user confirms its removal.
"""

from collections.abc import Iterable

from keelhold.api.modules import Module
from keelhold.api.redis import Redis
from keelhold.redis import names

LOAD_FLAG = "--loadmodule"


def held_modules(redis: Redis) -> list[Module]:
    """Returns the modules that have left the spec, but whose removal has not been confirmed."""
    if redis.metadata.annotations.get(names.CONFIRM_MODULE_REMOVAL) == str(redis.metadata.generation):
        return []
    requested = {module.path for module in redis.spec.modules}
    return [module for module in redis.status.modules if module.path not in requested]


def modules_of(redis: Redis) -> list[Module]:
    """Returns the modules that a new server should load, in order."""
    if not (held := held_modules(redis)):
        return list(redis.spec.modules)
    # The order in status is kept, because another order would replace the pods.
    wanted = {module.path: module for module in (*redis.spec.modules, *held)}
    in_use = [wanted.pop(module.path) for module in redis.status.modules]
    return [*in_use, *wanted.values()]


def load_arguments(modules: Iterable[Module]) -> list[str]:
    """Returns the server's arguments that load the modules. None of them needs quoting in a shell.

    They are not in the configuration file, because that file changes in running pods. A wrong path would then stop
    every member at its next restart, and not only the one member that is being replaced.
    """
    return [word for module in modules for word in (LOAD_FLAG, module.path, *module.args)]
