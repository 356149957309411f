"""Enforces the cluster administrator's limits on the images, pod privileges and ACL permissions in a spec."""

from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Self

from keelhold.api.base import Json
from keelhold.api.pod import PodOptions
from keelhold.settings import Settings

_ASK_THE_ADMIN = "Remove the setting, or ask the cluster administrator to set KEELHOLD_ALLOW_PRIVILEGED_PODS=true"
ROOT_GROUP = f"running in the root group (group 0) is not allowed. {_ASK_THE_ADMIN}"
_WEAKENS_SECURITY = f"this setting is not allowed, because it weakens the pod's security. {_ASK_THE_ADMIN}"

# Maps a key of a security context to the values that turn off one of the operator's secure defaults.
_PRIVILEGED: dict[str, tuple[object, ...]] = {
    "runAsUser": (0, None),
    "runAsNonRoot": (False, None),
    "privileged": (True,),
    "allowPrivilegeEscalation": (True, None),
    "readOnlyRootFilesystem": (False, None),
    "procMount": ("Unmasked",),
}
_PROFILES = ("seccompProfile", "appArmorProfile")


@dataclass(frozen=True)
class Policy:
    """Says which images and pod privileges a spec may ask for, and whether it may set `allowConfigGet`."""

    image_patterns: tuple[str, ...] = ()
    """The patterns of the allowed images. If there are none, every image is allowed."""
    allows_privileges: bool = False
    """Whether a spec may weaken the security settings of its pods."""
    runs_visitors: bool = True
    """Whether the VisitorsApp controller is enabled."""
    default_images: tuple[str, ...] = ()
    """The operator's default images, which are always allowed."""
    allows_config_get: bool = True
    """Whether a spec may set `allowConfigGet`."""

    @classmethod
    def of(cls, settings: Settings) -> Self:
        patterns = tuple(settings.allowed_images.replace(",", " ").split())
        defaults = (settings.valkey_image, settings.redis_image, settings.mysql_image, settings.apps_image)
        images = (*defaults, settings.exporter_image)
        return cls(patterns, settings.allow_privileged_pods, settings.visitors, images, settings.allow_config_get)

    def image_fault(self, image: object) -> str | None:
        """Returns an error message if the policy forbids this image, and otherwise None."""
        if not image or not self.image_patterns or image in self.default_images:
            return None
        if any(_matches(str(image), pattern) for pattern in self.image_patterns):
            return None
        return f"{image} is not an allowed image: use an image that matches {', '.join(self.image_patterns)}"

    def pod_faults(self, options: PodOptions) -> Iterator[tuple[str, str]]:
        """Yields the path and the error message of each forbidden setting. Paths are relative to `spec.pod`."""
        for path, _, container in _containers(options):
            if fault := self.image_fault(container.get("image")):
                yield f"{path}.image", fault
        for index, volume in enumerate(options.volumes):
            if fault := self.image_fault(_field(volume.get("image"), "reference")):
                yield f"volumes[{index}].image.reference", fault
        if not self.allows_privileges:
            yield from ((path, _WEAKENS_SECURITY) for path in _privileged_paths(options))
            yield from ((path, ROOT_GROUP) for path in root_groups(options))


def root_groups(options: PodOptions) -> dict[str, tuple[str, str]]:
    """Returns a dict with an entry for each `runAsGroup: 0` in the pod options.

    Each key is the setting's path. Each value identifies the setting by its pod or container instead of by an index, so
    the value stays the same when the sidecars are reordered.
    """
    contexts = _contexts(options)
    return {f"{path}.runAsGroup": (owner, "runAsGroup") for path, owner, c in contexts if c.get("runAsGroup") == 0}


def _contexts(options: PodOptions) -> Iterator[tuple[str, str, Json]]:
    """Yields the path, the owning pod or container, and the content of each security context."""
    yield "securityContext", "pod", options.security_context
    yield "containerSecurityContext", "server", options.container_security_context
    for path, owner, container in _containers(options):
        if isinstance(context := container.get("securityContext"), dict):
            yield f"{path}.securityContext", owner, context


def _containers(options: PodOptions) -> Iterator[tuple[str, str, Json]]:
    """Yields the path, an identity that does not depend on the order, and the content of each added container."""
    for field, containers in (("sidecars", options.sidecars), ("initContainers", options.init_containers)):
        for index, container in enumerate(containers):
            yield f"{field}[{index}]", f"{field} {container.get('name')}", container


def _privileged_paths(options: PodOptions) -> Iterator[str]:
    """Yields the path of each setting that weakens the pod's security, except `runAsGroup: 0`."""
    for path, _, context in _contexts(options):
        yield from (f"{path}.{key}" for key in _weakened_keys(context))
    yield from (f"volumes[{index}].hostPath" for index, volume in enumerate(options.volumes) if "hostPath" in volume)


def _weakened_keys(context: Json) -> Iterator[str]:
    """Yields the keys of a security context whose values are less secure than the operator's defaults."""
    # A null counts too, because it replaces the operator's default with the less secure default of Kubernetes.
    yield from (key for key, values in _PRIVILEGED.items() if key in context and context[key] in values)
    yield from (key for key in _PROFILES if key in context and _field(context[key], "type") in (None, "Unconfined"))
    if _field(context.get("seLinuxOptions"), "type") not in (None, "", "container_t"):
        yield "seLinuxOptions"
    capabilities = context.get("capabilities", {"drop": ["ALL"]})
    if _field(capabilities, "drop") != ["ALL"] or _field(capabilities, "add"):
        yield "capabilities"


def _field(part: object, name: str) -> object:
    return part.get(name) if isinstance(part, dict) else None


def _matches(image: str, pattern: str) -> bool:
    """True if the image matches the pattern.

    The registry and the path are matched separately. Otherwise `*.example.com/*` would allow
    `other.io/x.example.com/y`.
    """
    return (
        pattern == "*"
        or all(map(fnmatchcase, _qualified(image), _qualified(pattern)))
        or _matches_repository(image, pattern)
    )


def _matches_repository(image: str, pattern: str) -> bool:
    """True if the image matches once its tag and digest are removed. A pattern without a tag thus allows any tag."""
    (registry, path), (wanted_registry, wanted) = _qualified(image), _qualified(pattern)
    return fnmatchcase(registry, wanted_registry) and fnmatchcase(path.partition("@")[0].partition(":")[0], wanted)


def _qualified(image: str) -> tuple[str, str]:
    """Splits an image into its registry and the rest, and completes a short name as a container runtime does."""
    first, slash, rest = image.partition("/")
    is_registry = slash and (first in ("localhost", "*") or "." in first or ":" in first)
    registry, path = (first, rest) if is_registry else ("docker.io", image)
    return registry, f"library/{path}" if registry == "docker.io" and "/" not in path and path != "*" else path
