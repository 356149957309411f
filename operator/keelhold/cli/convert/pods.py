"""Converts the settings that every format writes as Kubernetes does: scheduling, resources, containers and volumes."""

from typing import Any

from keelhold.cli.convert.draft import Draft
from keelhold.cli.convert.source import Source
from keelhold.runtime.objects import dig

OWN_IMAGE = "Keelhold runs the official image of the engine. Set spec.image to choose a version of 7.2 or later."
OWN_SECURITY = "Keelhold's pods meet the restricted Pod Security Standard. spec.pod can override single keys."
OWN_PROBES = "Keelhold has its own readiness probe and shutdown, and never restarts a server that is loading."
OWN_BUDGET = "Keelhold keeps its own PodDisruptionBudget, which lets one member be evicted at a time."
OWN_FAILOVER = "The operator decides on failovers, so no Sentinel needs this. See spec.failover and spec.sentinel."
KEEPS_VOLUMES = "Keelhold keeps the PVCs, unless spec.persistence.whenDeleted is Delete."
OWN_EXPORTER = "spec.metrics has only the exporter's image and resources. The operator creates the ServiceMonitor."

_UNCHANGED = {"nodeSelector": dict, "tolerations": list, "priorityClassName": str, "schedulerName": str}


def convert_scheduling(draft: Draft, source: Source) -> None:
    for name, kind in _UNCHANGED.items():
        draft.carry(source, name, kind, f"pod.{name}")
    draft.carry(source, "affinity.nodeAffinity", dict, "pod.affinity.nodeAffinity")
    draft.carry(source, "affinity.podAffinity", dict, "pod.affinity.podAffinity")
    source.leave(
        "affinity.podAntiAffinity",
        "It selects the labels of the old pods. By default the members prefer separate nodes. For another rule, set "
        f"spec.pod.affinity.podAntiAffinity with the label keelhold.io/redis: {draft.name}.",
    )
    if constraints := source.take("topologySpreadConstraints", list):
        # Without a selector of its own, a constraint selects the group's members.
        unselected = [_without(each, "labelSelector", "matchLabelKeys") for each in constraints]
        draft.put_from(source, "topologySpreadConstraints", "pod.topologySpreadConstraints", unselected)


def convert_resources(draft: Draft, source: Source, path: str = "resources") -> None:
    """Converts `resources` below the source into the field at `path`."""
    for part in ("requests", "limits"):
        if amounts := source.take(f"resources.{part}", dict):
            # YAML reads `cpu: 0.5` as a number, and a quantity must be a string or a whole number.
            draft.put_from(source, f"resources.{part}", f"{path}.{part}", {k: str(v) for k, v in amounts.items()})


def convert_containers(draft: Draft, source: Source, origin: str, path: str) -> None:
    """Converts a list of containers, except those that mount a volume which the draft does not have."""
    volumes = [dig(volume, "name") for volume in dig(draft.spec, "pod", "volumes", default=())]
    carried = []
    for number, container in enumerate(source.take(origin, list) or ()):
        mounts = container.get("volumeMounts") if isinstance(container, dict) else None
        if isinstance(mounts, list) and any(not isinstance(m, dict) or m.get("name") not in volumes for m in mounts):
            reason = (
                f"It mounts a volume of the old pod. Add it to spec.{path} yourself. The data is on the volume `data`."
            )
            source.at(origin).leave_part(f"item {number + 1}", reason)
        else:
            carried.append(container)
    draft.put_from(source, origin, path, carried or None)


def convert_claim(draft: Draft, claim: Source) -> None:
    """Converts the template of a PVC. Without one, the data stays in memory."""
    if not claim.value:
        draft.put("persistence.mode", "None")
    draft.carry(claim, "spec.resources.requests.storage", str, "persistence.size")
    draft.carry(claim, "spec.storageClassName", str, "persistence.storageClassName")
    draft.carry(claim, "metadata.annotations", dict, "persistence.annotations")
    claim.accept("spec.accessModes", ["ReadWriteOnce"])


def convert_exporter(draft: Draft, source: Source, origin: str) -> None:
    source.leave(origin, OWN_EXPORTER)
    if source.is_on(f"{origin}.enabled"):
        draft.put("metrics.enabled", True)
        convert_resources(draft, source.at(origin), "metrics.resources")


def convert_pull_secrets(draft: Draft, source: Source, origin: str) -> None:
    references = [{"name": each} if isinstance(each, str) else each for each in source.take(origin, list) or ()]
    earlier = dig(draft.spec, "pod", "imagePullSecrets", default=[])
    draft.put_from(source, origin, "pod.imagePullSecrets", [*earlier, *references] or None)


def _without(item: Any, *keys: str) -> Any:
    return {key: value for key, value in item.items() if key not in keys} if isinstance(item, dict) else item
