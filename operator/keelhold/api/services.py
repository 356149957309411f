"""Defines `spec.service`, which configures the Services of a Redis."""

from typing import Annotated, Literal

from pydantic import Field

from keelhold.api.base import Model
from keelhold.api.markers import Check, Keywords, Rule
from keelhold.api.pod import OwnMetadata


class _ServiceOptions(Model):
    type: Literal["ClusterIP", "NodePort", "LoadBalancer"] = "ClusterIP"
    """The type of the Service, as in a Service spec."""
    labels: OwnMetadata = {}
    """Additional labels for the Service."""
    annotations: OwnMetadata = {}
    """Additional annotations for the Service, such as those that configure a load balancer."""
    external_traffic_policy: Literal["Cluster", "Local"] | None = None
    """The external traffic policy of a NodePort or LoadBalancer Service. With `Local`, clients reach a new primary only
    after the load balancer's health check has noticed the failover.
    """
    load_balancer_class: str | None = Field(default=None, max_length=316)
    """The load balancer implementation for a LoadBalancer Service. Kubernetes allows it to change only together with
    `type`.
    """
    load_balancer_source_ranges: tuple[Annotated[str, Field(max_length=64)], ...] = Field(default=(), max_length=64)
    """The client networks that may connect through the load balancer, in CIDR notation such as `10.0.0.0/8`."""
    node_port: int | None = Field(default=None, ge=1, le=65535)
    """The node port for the unencrypted port 6379 of a NodePort or LoadBalancer Service. By default Kubernetes picks a
    free one.
    """
    tls_node_port: int | None = Field(default=None, ge=1, le=65535)
    """The node port for the TLS port 6380. By default Kubernetes picks a free one."""


ServiceOptions = Annotated[
    _ServiceOptions,
    Check(
        Rule(
            "self.type == 'LoadBalancer' || !(has(self.loadBalancerClass) || has(self.loadBalancerSourceRanges))",
            "loadBalancerClass and loadBalancerSourceRanges need type: LoadBalancer. Set that type, or remove them",
        ),
        lambda options: (
            options.type == "LoadBalancer" or not (options.load_balancer_class or options.load_balancer_source_ranges)
        ),
    ),
    Check(
        Rule(
            "self.type != 'ClusterIP' || !has(self.externalTrafficPolicy)",
            "externalTrafficPolicy needs type: NodePort or LoadBalancer. Set one of these types, or remove the field",
        ),
        lambda options: options.type != "ClusterIP" or not options.external_traffic_policy,
    ),
    Check(
        Rule(
            "self.type != 'ClusterIP' || !(has(self.nodePort) || has(self.tlsNodePort))",
            "nodePort and tlsNodePort need type: NodePort or LoadBalancer. Set one of these types, or remove them",
        ),
        lambda options: options.type != "ClusterIP" or not (options.node_port or options.tls_node_port),
    ),
    Check(
        Rule(
            "!has(self.nodePort) || !has(self.tlsNodePort) || self.nodePort != self.tlsNodePort",
            "nodePort and tlsNodePort are the same: give each its own port, or remove one",
        ),
        lambda options: options.node_port is None or options.node_port != options.tls_node_port,
    ),
]


class Services(Model):
    """How the client Services `<name>-rw` and `<name>-ro` are exposed, and which aliases also route to the primary."""

    rw: ServiceOptions = _ServiceOptions()
    """Settings for the read-write Service `<name>-rw`, which routes to the primary."""
    ro: ServiceOptions = _ServiceOptions()
    """Settings for the read-only Service `<name>-ro`, which routes to the replicas that are in sync."""
    aliases: Annotated[
        tuple[Annotated[str, Field(max_length=63, pattern="^[a-z]([-a-z0-9]*[a-z0-9])?$")], ...],
        Field(max_length=8),
        Keywords({"x-kubernetes-list-type": "set"}),
    ] = ()
    """The names of additional Services that route to the primary. To move clients to another Redis without
    reconfiguring them, add the alias to that Redis and then remove it here. A Service that already has such a name is
    taken over, with its IP address, if it has the annotation `keelhold.io/adopt-into` with the name of this Redis.
    """
