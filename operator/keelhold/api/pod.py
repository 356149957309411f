"""Defines the fields that customize the pods of a kind: resources, metadata, scheduling and security."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, model_validator

from keelhold.api.base import Json, Model
from keelhold.api.markers import Check, Passthrough, Rule
from keelhold.api.quantity import Quantity, parse_quantity

OwnMetadata = Annotated[
    dict[str, str],
    Field(max_length=64),
    Check(
        Rule(
            "self.all(key, !key.startsWith('keelhold.io/') && key != 'app.kubernetes.io/managed-by')",
            "the keys keelhold.io/* and app.kubernetes.io/managed-by belong to the operator: use other keys",
        ),
        lambda keys: not any(key.startswith("keelhold.io/") or key == "app.kubernetes.io/managed-by" for key in keys),
    ),
]
"""Labels or annotations that a user adds. The keys that the operator manages are rejected."""


Amounts = Annotated[
    dict[str, Quantity],
    Field(max_length=32),
    Check(
        Rule(
            "!('memory' in self) || !quantity(string(self['memory'])).isLessThan(quantity('8Mi'))",
            "memory must be at least 8Mi: write it like 512Mi, because 512m means about half a byte",
        ),
        lambda amounts: parse_quantity(amounts.get("memory", "8Mi")) >= parse_quantity("8Mi"),
    ),
]
"""The resource requests or limits of a container, by resource name."""


class Resources(Model):
    """The resource requests and limits of a container."""

    requests: Amounts = {}
    """The resources that the scheduler reserves for the container, such as `cpu: 500m` and `memory: 1Gi`."""
    limits: Amounts = {}
    """The maximum resources that the container may use, such as `memory: 2Gi`."""


class Reference(Model):
    """A reference to an object in the same namespace."""

    name: str = Field(min_length=1, max_length=253)
    """The name of the referenced object, which must be in the same namespace."""


class RedisReference(Reference):
    """A reference to a Redis or a RedisCluster in the same namespace."""

    kind: Literal["Redis", "RedisCluster"] = "Redis"
    """The kind of the referenced object: `Redis` or `RedisCluster`."""

    @model_validator(mode="before")
    @classmethod
    def _from_reference(cls, value: object) -> object:
        """Lets a program pass a plain `Reference`, which names a Redis."""
        return value.model_dump() if isinstance(value, Reference) else value


def _checked_container(fields: Json) -> Json:
    if not isinstance(fields.get("securityContext") or {}, dict):
        raise ValueError("securityContext must be a map, as in a Kubernetes container")
    return fields


class PodOptions(Model):
    """What `spec.pod` adds to or overrides in the members' pods: metadata, scheduling, security and sidecars."""

    labels: OwnMetadata = {}
    """Additional labels for each pod. A change is applied to the running pods without a restart."""
    annotations: OwnMetadata = {}
    """Additional annotations for each pod. A change replaces the pods, one at a time."""
    node_selector: dict[str, str] = {}
    """The labels that a node must have to run the pods."""
    affinity: Passthrough = {}
    """The pods' affinity rules, written as in a Pod spec. Setting `podAntiAffinity` replaces the default rule, which
    prefers a separate node for each member.
    """
    tolerations: tuple[Passthrough, ...] = ()
    """The pods' tolerations, written as in a Pod spec."""
    topology_spread_constraints: tuple[Passthrough, ...] = ()
    """The pods' topology spread constraints, written as in a Pod spec. They replace the default constraint, which
    prefers an even spread over zones. A constraint without a `labelSelector` selects the group's members.
    """
    scheduler_name: str | None = None
    """The name of the scheduler that places the pods. By default the cluster's default scheduler is used."""
    priority_class_name: str | None = None
    """The name of the pods' PriorityClass."""
    runtime_class_name: str | None = None
    """The name of the pods' RuntimeClass."""
    image_pull_secrets: tuple[Reference, ...] = ()
    """The Secrets with the registry credentials for pulling the pods' images."""
    image_pull_policy: Literal["Always", "IfNotPresent", "Never"] | None = None
    """The pull policy for the Redis or Valkey server's image."""
    service_account_name: str | None = None
    """The name of the pods' ServiceAccount. A ServiceAccount token is mounted only if this field is set."""
    security_context: Passthrough = {}
    """The pod-level security context, written as in a Pod spec. Each key that you set replaces the operator's default
    for that key. The defaults meet the `restricted` Pod Security Standard.
    """
    container_security_context: Passthrough = {}
    """The security context of the server's container, written as in a container spec. Each key that you set replaces
    the operator's default for that key.
    """
    sidecars: tuple[Annotated[Passthrough, AfterValidator(_checked_container)], ...] = ()
    """Additional containers for each member's pod. A sidecar gets a restricted `securityContext` by default, and each
    key that you set in it replaces the default for that key.
    """
    volumes: tuple[Passthrough, ...] = ()
    """Additional volumes for the sidecars and the init containers to mount, written as in a Pod spec."""
    init_containers: tuple[Annotated[Passthrough, AfterValidator(_checked_container)], ...] = ()
    """Containers that run to completion before each member's server starts. They get the same default
    `securityContext` as the sidecars. They must not change the files on the volume `data`.
    """
