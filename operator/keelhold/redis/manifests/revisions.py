"""Decides whether a member's pod still matches the spec, and which changes can be made without a new pod.

A pod's revision is a digest of its settings, including `spec.pod.labels`. The labels must stay in that digest, because
the previous version of the operator can still be the leader during an upgrade, and it replaces every pod whose revision
it does not expect. A pod with labels therefore also has a base revision, which leaves the labels out. The base revision
decides whether such a pod is replaced.
"""

from dataclasses import dataclass
from itertools import chain

from keelhold.api.base import Json
from keelhold.api.redis import Redis
from keelhold.redis import names
from keelhold.redis.manifests.labels import (
    LABELS_ANNOTATION,
    default_labels,
    label_record,
    possible_spec_labels,
    recorded_labels,
)
from keelhold.redis.manifests.modules import load_arguments, modules_of
from keelhold.redis.manifests.platform import Platform
from keelhold.redis.manifests.transport import Listeners
from keelhold.runtime.drift import digest
from keelhold.workloads.views import Pod

BASE_REVISION_ANNOTATION = "keelhold.io/base-revision"
"""The annotation on a pod that holds its revision without `spec.pod.labels`. A pod with no such labels lacks it."""


@dataclass(frozen=True)
class PodRevision:
    """Says whether a member's pod has the settings that the spec asks for, or must be replaced.

    The configuration parameters are left out because they can change on a running server. Settings are compared, and
    not whole pods, because admission webhooks change the live pod and a new operator version changes the rendered pod.
    Neither change is a reason to restart a member.
    """

    inputs: Json
    """The settings that can be changed only by replacing the pod."""
    labels: dict[str, str]
    """The labels in `spec.pod.labels`."""
    default_labels: dict[str, str]
    """The values that labels return to when `spec.pod.labels` no longer overrides them."""

    @classmethod
    def of(cls, redis: Redis, platform: Platform, listeners: Listeners) -> "PodRevision":
        spec = redis.spec
        inputs = spec.model_dump(mode="json", by_alias=True, include={"resources", "pod"}, exclude_defaults=True)
        inputs["pod"] = {name: value for name, value in inputs.get("pod", {}).items() if name != "labels"}
        if settings := spec.archiving:
            inputs["archive"] = settings.model_dump(mode="json", include={"store", "resources"}, exclude_defaults=True)
        for name, sidecar in (("sentinel", spec.answering_sentinel), ("metrics", spec.exporting)):
            if sidecar:
                inputs[name] = sidecar.model_dump(mode="json", include={"image", "resources"}, exclude_defaults=True)
        if modules := load_arguments(modules_of(redis)):
            inputs["modules"] = modules
        if listeners.tls:
            inputs["tls"] = [listeners.plain, listeners.client_auth]
        return cls(inputs | {"image": platform.image_of(redis)}, spec.pod.labels, default_labels(spec))

    def digest_with(self, labels: dict[str, str]) -> str:
        """Returns the revision that a pod would have if `spec.pod.labels` held these labels."""
        inputs = dict(self.inputs)
        if pod := inputs.pop("pod") | ({"labels": labels} if labels else {}):
            inputs["pod"] = pod
        return digest(inputs)

    def annotations(self) -> dict[str, str | None]:
        """Returns the annotations of a pod that matches the spec. A value of None means that the key must be absent."""
        return {
            names.REVISION_ANNOTATION: self.digest_with(self.labels),
            BASE_REVISION_ANNOTATION: self.digest_with({}) if self.labels else None,
            LABELS_ANNOTATION: label_record(self.labels),
        }

    def matches(self, pod: Json) -> bool:
        """True if no change of the spec requires a new pod. Labels and configuration parameters are not compared."""
        base = Pod(pod).annotations.get(BASE_REVISION_ANNOTATION)
        return base == self.digest_with({}) if base else self._labels_in_revision(pod) is not None

    def relabelling(self, pod: Json) -> Json:
        """Returns the merge patch that sets the spec's labels on a pod, and removes labels that the spec dropped."""
        given = recorded_labels(pod) or self._labels_in_revision(pod) or {}
        labels = {key: self.default_labels.get(key) for key in given} | self.labels
        # An outdated pod keeps its revisions, so that it is still replaced, or matches again if the spec is reverted.
        annotations = self.annotations() if self.matches(pod) else {LABELS_ANNOTATION: label_record(self.labels)}
        return {"metadata": {"labels": labels, "annotations": annotations}}

    def _labels_in_revision(self, pod: Json) -> dict[str, str] | None:
        """Returns the value of `spec.pod.labels` with which the current spec would produce the pod's revision.

        Returns None if there is no such value, which means that a setting other than the labels has changed.
        """
        revision = Pod(pod).annotations.get(names.REVISION_ANNOTATION)
        guesses = possible_spec_labels(pod) if recorded_labels(pod) is None else ()
        return next((each for each in chain([self.labels, {}], guesses) if self.digest_with(each) == revision), None)
