"""Defines the settings of a PersistentVolumeClaim (PVC) for a user's data, and the rules for changing them."""

import re
from typing import Annotated, Literal

from pydantic import Field

from keelhold.api.base import Model
from keelhold.api.markers import Check, Rule
from keelhold.api.naming import DNS_LABEL
from keelhold.api.quantity import Quantity, parse_quantity

VolumeSize = Annotated[
    Quantity,
    Check(
        Rule(
            "!quantity(string(self)).isLessThan(quantity('1Mi'))",
            "the volume size must be at least 1Mi: give a unit, as in 2Gi",
        ),
        lambda size: parse_quantity(size) >= parse_quantity("1Mi"),
    ),
]

_KEY = f"^({DNS_LABEL}([.]{DNS_LABEL})*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{{0,61}}[A-Za-z0-9])?$"
_LONGEST_KEY = 253
# Kubernetes reads these to choose a PVC's StorageClass, its node and its volume.
_RESERVED_KEY = "^(keelhold[.]io|(pv|volume|volume[.]beta)[.]kubernetes[.]io)/"

PvcAnnotations = Annotated[
    dict[str, Annotated[str, Field(max_length=4096)]],
    Field(max_length=32),
    # A key that the API server refuses would keep a member from getting its PVC.
    Check(
        Rule(
            f"self.all(key, size(key) <= {_LONGEST_KEY} && key.matches('{_KEY}'))",
            "a key is not valid for an annotation: write it like example.com/backup-policy",
        ),
        lambda keys: all(len(key) <= _LONGEST_KEY and re.fullmatch(_KEY, key) for key in keys),
    ),
    Check(
        Rule(
            f"self.all(key, !key.matches('{_RESERVED_KEY}'))",
            "the keys under keelhold.io, pv.kubernetes.io, volume.kubernetes.io and volume.beta.kubernetes.io belong "
            "to the operator and to Kubernetes: use other keys, and storageClassName for the StorageClass",
        ),
        lambda keys: not any(re.match(_RESERVED_KEY, key) for key in keys),
    ),
]


class Volume(Model):
    """The size and StorageClass of a PVC that the operator creates, and whether the PVC outlives its object."""

    size: VolumeSize = "2Gi"
    """The size of the PVC, such as `10Gi`. The size can be increased, but not decreased."""
    storage_class_name: str | None = Field(default=None, max_length=253, pattern="^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$")
    """The StorageClass of the PVCs. By default the cluster's default class is used. This field cannot change after the
    server has first started.
    """
    when_deleted: Literal["Retain", "Delete"] = "Retain"
    """What happens to the PVCs, and to the Secret with the passwords for their data, when this Redis or VisitorsApp is
    deleted. `Retain` keeps them, and `Delete` deletes them.
    """


def max_size_rule(path: str) -> Rule:
    """Returns the CEL rule that refuses a `maxSize` below `size` in the volume section at `path`."""
    return Rule(
        f"!has(self{path}.maxSize) || "
        f"!quantity(string(self{path}.maxSize)).isLessThan(quantity(string(self{path}.size)))",
        "maxSize is less than size: raise maxSize, or remove it to turn automatic growth off",
        field_path=f"{path}.maxSize",
    )


def volume_rules(path: str, *, started: str) -> tuple[Rule, Rule]:
    """Returns the CEL rules that stop the `Volume` at `path` from shrinking or changing its StorageClass.

    The kind must have the field `status.volumeSize`. `started` is the path of a status field that appears when the
    volume is first used. The StorageClass may change until then.
    """
    size, old_size = (f"quantity(string({root}{path}.size))" for root in ("self", "oldSelf"))
    name, old_name = (
        f"(has({root}{path}.storageClassName) ? {root}{path}.storageClassName : '')" for root in ("self", "oldSelf")
    )
    return (
        # The part after || lets a user undo an increase that the StorageClass has refused.
        Rule(
            f"!{size}.isLessThan({old_size}) || (has(oldSelf.status) && has(oldSelf.status.volumeSize) "
            f"&& !{size}.isLessThan(quantity(oldSelf.status.volumeSize)))",
            "a volume cannot shrink: keep the current size or raise it",
            field_path=f"{path}.size",
        ),
        Rule(
            f"!has(oldSelf.status) || !has(oldSelf{started}) || {name} == {old_name}",
            "the StorageClass cannot change once the volume is in use: create another object and move the data to it",
            field_path=f"{path}.storageClassName",
        ),
    )
