"""Removes from Kubernetes objects whatever a user could have put a secret into, for `report`.

Keelhold itself puts no secret into these objects. But the user's own containers, volumes, annotations and templates can
hold anything, so only those of their fields are kept that are known to be harmless.
"""

import re
from typing import Any

from keelhold.api.base import Json
from keelhold.redis import names

REDACTED = "(redacted)"
OWN_CONTAINERS = (names.CONTAINER, names.ARCHIVE_CONTAINER, names.SENTINEL_CONTAINER, names.METRICS_CONTAINER)

_HARMLESS_IN_CONTAINERS = ("name", "image", "imagePullPolicy", "ports", "resources", "securityContext", "volumeMounts")
_HARMLESS_VOLUMES = ("name", "configMap", "emptyDir", "persistentVolumeClaim", "projected", "secret")
_HARMLESS_ANNOTATION = re.compile(r"(keelhold\.io|pv\.kubernetes\.io|volume\.kubernetes\.io)/")
# These repeat spec.config, which the Redis itself shows.
_CONFIG_ANNOTATIONS = (names.CONFIG_ANNOTATION, names.PARAMETERS_ANNOTATION)
_SECRET_PARAMETER = re.compile("pass|secret|token|auth|credential|api-?key", re.IGNORECASE)
_OPERATOR_VARIABLE = re.compile("KEELHOLD_|RELATED_IMAGE_|WATCH_NAMESPACE$")


def redacted(value: Any, key: str = "") -> Any:
    """Returns a copy of an object, or of the part of it under `key`, that is safe to share."""
    if isinstance(value, list):
        return [redacted(item, key) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        name: redacted(item, name) if _may_show(key, value, name) else REDACTED
        for name, item in value.items()
        if name != "managedFields"
    }


def _may_show(key: str, parent: Json, name: str) -> bool:
    """True if the field `name` of `parent`, which is found under `key`, may be shown."""
    match key:
        case "annotations":
            return bool(_HARMLESS_ANNOTATION.match(name)) and name not in _CONFIG_ANNOTATIONS
        case "containers" | "initContainers" | "ephemeralContainers" | "sidecars":
            return name in _HARMLESS_IN_CONTAINERS or (parent.get("name"), name) == ("operator", "env")
        case "env":  # Only the operator's container gets this far.
            return name != "value" or bool(_OPERATOR_VARIABLE.match(parent["name"]))
        case "volumes":
            return name in _HARMLESS_VOLUMES
        case "terminated":
            return name != "message"  # It can be the end of a sidecar's log.
        case "modules":
            return name != "args"
        case "config":
            return not _SECRET_PARAMETER.search(name)
        case _:
            return key != "extraKeys"


def is_about_a_foreign_container(event: Json) -> bool:
    """True if the Event is about a container of the user's. A failed probe's Event quotes that container's output."""
    container = re.search(r"\{(.*)\}", event["involvedObject"].get("fieldPath", ""))
    return container is not None and container[1] not in OWN_CONTAINERS
