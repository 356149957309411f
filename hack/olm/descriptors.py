"""Describes a kind to OLM. OpenShift's console builds its forms from these descriptions."""

import re
from collections.abc import Sequence

from keelhold.api.base import AnyResource, Json, Kind
from keelhold.api.cluster import RedisCluster
from keelhold.api.cluster_limits import REFUSED_FIELDS
from keelhold.api.crd import schema

_UI = "urn:alm:descriptor:com.tectonic.ui"


def owned(model: type[AnyResource], children: Sequence[Kind]) -> Json:
    """Returns the kind's entry for `customresourcedefinitions.owned` in the ClusterServiceVersion."""
    root = schema(model)
    spec, status = (root["properties"][part].get("properties", {}) for part in ("spec", "status"))
    inputs = [_descriptor(name, node, _inputs(model, name, node)) for name, node in spec.items()]
    if model is RedisCluster:
        inputs += [_descriptor(name, {"description": why}, [f"{_UI}:hidden"]) for name, why in REFUSED_FIELDS.items()]
    return {
        "name": model.kind.resource,
        "kind": model.kind.name,
        "version": model.kind.version,
        "displayName": model.kind.name,
        "description": root["description"],
        "resources": [{"kind": kind.name, "name": "", "version": kind.version} for kind in children],
        "specDescriptors": inputs,
        "statusDescriptors": [_descriptor(name, node, _displays(name)) for name, node in status.items()],
    }


def _descriptor(name: str, node: Json, widgets: list[str]) -> Json:
    title = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).capitalize().replace("Tls", "TLS")
    described = {"path": name, "displayName": title, "description": node["description"]}
    return described | ({"x-descriptors": widgets} if widgets else {})


def _inputs(model: type[AnyResource], name: str, node: Json) -> list[str]:
    """Returns the form widgets for a spec field, or none if the console's default for its schema is good enough."""
    if name == "shard":  # Only the operator sets this field.
        return [f"{_UI}:hidden"]
    # The console labels this widget's value as pods, which is wrong for a kind that scales by shards.
    if model.scale and model.scale.spec == f".spec.{name}" and name != "shards":
        return [f"{_UI}:podCount"]
    if {"requests", "limits"} <= node.get("properties", {}).keys():
        return [f"{_UI}:resourceRequirements"]
    return [f"{_UI}:select:{choice}" for choice in node.get("enum", [])]


def _displays(name: str) -> list[str]:
    return ["urn:alm:descriptor:io.kubernetes.conditions"] if name == "conditions" else []
