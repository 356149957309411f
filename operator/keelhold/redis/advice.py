"""What a person can do about a member that does not run."""

import re

from keelhold.api.base import Json
from keelhold.redis import names
from keelhold.runtime.objects import dig
from keelhold.workloads.diagnosis import Advice

WRONG_ENGINE = "has no server of this engine: check spec.image against spec.engine"

_COMMAND_NOT_FOUND = 127
# A server's last words on files that it cannot load. A log that only ends early is cut and loaded.
_DAMAGE = re.compile(
    "reading the append only file|Error reading the RDB base file|RDB ERROR DETECTED|Wrong RDB checksum"
    "|FATAL AOF MANIFEST|AOF file .* doesn't exist|Can't handle RDB format"
)


def has_damaged_files(pod: Json | None) -> bool:
    for container in dig(pod, "status", "containerStatuses", default=[]):
        if container["name"] == names.CONTAINER and "running" not in container["state"]:
            ended = dig(container, "state", "terminated") or dig(container, "lastState", "terminated", default={})
            return ended.get("exitCode") == 1 and bool(_DAMAGE.search(ended.get("message", "")))
    return False


def has_no_server(ended: Json) -> bool:
    return bool(ended["exitCode"] == _COMMAND_NOT_FOUND)


def _last_words(container: str, ended: Json) -> str | None:
    """A sidecar's output is not ours to publish. The server's never holds a password."""
    if container != names.CONTAINER:
        return None
    if has_no_server(ended):
        return f"its image {WRONG_ENGINE}"
    if _DAMAGE.search(ended.get("message", "")):
        return (
            "it cannot load its files, and is rebuilt once another member is the primary. If it has the only copy, "
            "set spec.hibernated and mend the files on its claim with valkey-check-aof or redis-check-aof"
        )
    if "while loading ACLs" in ended.get("message", ""):
        return "its image lacks a command that a user's rules name: mend those, or spec.image"
    _, found, fault = ended.get("message", "").partition(">>> ")
    return f"mend spec.config: {' '.join(fault.split())}" if found else None


ADVICE = Advice(
    image="spec.image, spec.pod.sidecars and spec.pod.imagePullSecrets",
    placement="the nodes, spec.resources and spec.pod",
    memory="spec.resources.limits.memory",
    lost_node=f"Bring back its volume's node, or name it in the annotation {names.REPLACE} to rebuild it elsewhere",
    last_words=_last_words,
)
