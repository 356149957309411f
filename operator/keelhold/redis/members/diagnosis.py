"""Works out why a member's server does not run, and what the user can do about it."""

import re

from keelhold.api.base import Json
from keelhold.redis import names
from keelhold.redis.members.pods import MemberPod
from keelhold.workloads.diagnosis import Advice
from keelhold.workloads.views import Termination

COMMAND_NOT_FOUND = 127
FAILED_MODULE = re.compile(r"Can't load module from (\S+): server aborting")

# A server logs one of these before it exits on files that it cannot load. An AOF that merely ends early is not among
# them, because the server truncates and loads it.
_DAMAGE = re.compile(
    "reading the append only file|Error reading the RDB base file|RDB ERROR DETECTED|Wrong RDB checksum"
    "|FATAL AOF MANIFEST|AOF file .* doesn't exist|Can't handle RDB format"
)


def has_damaged_files(pod: MemberPod) -> bool:
    """True if the server is down because it could not load its AOF or RDB files."""
    ended = pod.server_termination
    return ended is not None and ended.exit_code == 1 and bool(_DAMAGE.search(ended.message))


def _explain_crash(container: str, terminated: Json) -> str | None:
    """Returns a clause that explains a crash of the server, or None if the cause is unknown.

    It returns None for a sidecar, whose output is never quoted because it could hold a secret.
    """
    if container != names.CONTAINER:
        return None
    ended = Termination.of(terminated)
    if ended.exit_code == COMMAND_NOT_FOUND:
        return "its image has no server of this engine: check spec.image against spec.engine"
    if module := FAILED_MODULE.search(ended.message):
        return f"it cannot load the module {module[1]}: check spec.modules against the image, and see the pod's logs"
    if _DAMAGE.search(ended.message):
        return (
            "it cannot load its files, and is rebuilt once another member is the primary. If it has the only copy, "
            "set spec.hibernated and repair the files on its PVC with valkey-check-aof or redis-check-aof"
        )
    if "while loading ACLs" in ended.message:
        return "its image lacks a command that a user's ACL rules name: correct the rules or spec.image"
    _, found, fault = ended.message.partition(">>> ")
    return f"spec.config is invalid: {' '.join(fault.split())}" if found else None


ADVICE = Advice(
    image="spec.image, spec.metrics.image, the containers in spec.pod and spec.pod.imagePullSecrets",
    placement="the nodes, spec.resources and spec.pod",
    memory="spec.resources.limits.memory",
    lost_node=(
        f"Bring back the node that has its volume, or name the pod in the annotation {names.REPLACE} to rebuild it "
        "on another node"
    ),
    last_words=_explain_crash,
)
