"""Defines `spec.metrics`, which runs redis_exporter beside each member."""

from pydantic import Field

from keelhold.api.base import Model
from keelhold.api.markers import Passthrough
from keelhold.api.pod import Resources

EXPORTER_LABELS = {"keelhold.io/exporter": "redis_exporter"}
"""The labels of each Service `<name>-metrics`, by which a ServiceMonitor selects them."""


class Metrics(Model):
    """Whether redis_exporter publishes the metrics of each member's server, and who may read them."""

    enabled: bool = False
    """If true, each member's pod gets a redis_exporter sidecar on port 9121, behind the Service `<name>-metrics`.
    Changing this field replaces the pods.
    """
    image: str | None = Field(default=None, max_length=512, pattern=r"^\S*$")
    """The image of redis_exporter. By default each new pod gets the operator's default image."""
    resources: Resources = Resources()
    """The CPU and memory of the sidecar. By default it requests 10m of CPU and 32Mi of memory, and its memory limit is
    128Mi.
    """
    readers: tuple[Passthrough, ...] = Field(default=(), alias="from", max_length=64)
    """The clients that may read the metrics while `spec.networkPolicy.enabled` is true, written like the `from` peers
    of a NetworkPolicy. By default every pod in the cluster may.
    """
