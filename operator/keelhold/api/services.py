"""The Services of a Redis."""

from typing import Annotated, Literal

from pydantic import Field

from keelhold.api.base import Model
from keelhold.api.markers import Check, Keywords, Rule
from keelhold.api.pod import OwnMetadata


class _ServiceOptions(Model):
    type: Literal["ClusterIP", "NodePort", "LoadBalancer"] = "ClusterIP"
    """As in a Service."""
    labels: OwnMetadata = {}
    """More labels."""
    annotations: OwnMetadata = {}
    """More annotations, such as those that configure a load balancer."""
    external_traffic_policy: Literal["Cluster", "Local"] | None = None
    """As in a Service. With `Local`, a failover waits for the load balancer's health check."""
    load_balancer_class: str | None = Field(default=None, max_length=316)
    """As in a Service, where it can change only with `type`."""
    load_balancer_source_ranges: tuple[Annotated[str, Field(max_length=64)], ...] = Field(default=(), max_length=64)
    """The networks that may connect, such as `10.0.0.0/8`."""


ServiceOptions = Annotated[
    _ServiceOptions,
    Check(
        Rule(
            "self.type == 'LoadBalancer' || !(has(self.loadBalancerClass) || has(self.loadBalancerSourceRanges))",
            "loadBalancerClass and loadBalancerSourceRanges need type: LoadBalancer",
        ),
        lambda it: it.type == "LoadBalancer" or not (it.load_balancer_class or it.load_balancer_source_ranges),
    ),
    Check(
        Rule(
            "self.type != 'ClusterIP' || !has(self.externalTrafficPolicy)",
            "externalTrafficPolicy needs type: NodePort or LoadBalancer",
        ),
        lambda it: it.type != "ClusterIP" or not it.external_traffic_policy,
    ),
]


class Services(Model):
    rw: ServiceOptions = _ServiceOptions()
    """`<name>-rw`, which leads to the primary."""
    ro: ServiceOptions = _ServiceOptions()
    """`<name>-ro`, which leads to the replicas that are in sync."""
    aliases: Annotated[
        tuple[Annotated[str, Field(max_length=63, pattern="^[a-z]([-a-z0-9]*[a-z0-9])?$")], ...],
        Field(max_length=8),
        Keywords({"x-kubernetes-list-type": "set"}),
    ] = ()
    """More Services for the primary. One that is taken from here and given to another Redis moves with its clients."""
