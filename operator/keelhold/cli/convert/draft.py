"""Builds the manifests for one installation, and keeps every value that Keelhold would refuse out of them."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import ValidationError

from keelhold.api.base import Json, Kind
from keelhold.api.redis import NAME, Engine, Redis, RedisSpec
from keelhold.cli.convert.source import Source
from keelhold.cli.session import Failure
from keelhold.redis import names

_PASSWORD_KEYS = ("password", "redis-password", "valkey-password")


class Options(NamedTuple):
    """The flags of `convert`."""

    name: str | None = None
    namespace: str = ""
    release: str | None = None
    engine: Engine | None = None
    values_at: str | None = None
    is_importing: bool = False
    chart: str | None = None


@dataclass
class Draft:
    """Collects the spec of a Redis, the objects that go with it, and what the user must know about them."""

    name: str
    namespace: str
    spec: Json = field(default_factory=dict)
    others: list[Json] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)

    @classmethod
    def replacing(cls, old_name: str, namespace: str, options: Options) -> "Draft":
        """Returns an empty draft. Its name differs from the old one, because both run side by side during the move."""
        name = options.name or f"{old_name}-keelhold"
        if not NAME.allows(name):
            raise Failure(f"{name!r} cannot be the name of a Redis. Choose one with --name, and {NAME.remedy}")
        return cls(name, options.namespace or namespace)

    def put(self, path: str, value: Any) -> str | None:
        """Sets the field of the spec at a dotted path, unless the value is None. Returns why it was refused, if so."""
        if value is None:
            return None
        spec = node = copy.deepcopy(self.spec)
        *parents, last = path.split(".")
        for parent in parents:
            node = node.setdefault(parent, {})
        node[last] = value
        try:
            RedisSpec.model_validate(spec)
        except ValidationError as error:
            return f"It is not valid for spec.{path}: {first_fault(error)}."
        self.spec = spec
        return None

    def put_from(self, source: Source, origin: str, path: str, value: Any) -> None:
        """Sets the field to a value that derives from the setting `origin`, which is listed if the value is refused."""
        if fault := self.put(path, value):
            source.leave(origin, fault)

    def carry(self, source: Source, origin: str, kind: type, path: str) -> None:
        """Copies the setting `origin`, which must have the type `kind`, to the field at `path`."""
        self.put_from(source, origin, path, source.take(origin, kind))

    def deny(self, command: str) -> str | None:
        """Denies a command to the user `default`. Returns why that was refused, if so."""
        rules = dict.fromkeys([*self.spec.get("auth", {}).get("rules", ()), f"-{command.lower()}"])
        return self.put("auth.rules", list(rules))

    def add_aliases(self, *services: str) -> bool:
        """Lists the old Services as aliases, so that their clients need no new address. False if that is refused."""
        if fault := self.put("service.aliases", list(services)):
            self.advice.append(f"The old Services cannot become aliases. {fault}")
        return fault is None

    def take_over(self, *services: str, owners: Sequence[str]) -> None:
        """Adds aliases for Services that belong to the objects `owners` of another operator."""
        if not self.add_aliases(*services):
            return
        self.advice.append(
            "The old operator must let go of its Services, which leaves its pods running without it. Run: "
            f"kubectl delete {' '.join(owners)} --cascade=orphan"
        )
        self.advice.append(
            "To let the aliases take the old Services over, run: "
            f"kubectl annotate service {' '.join(services)} {names.ADOPT_INTO}={self.name}"
        )

    def import_from(self, host: str, master_name: str | None = None, port: int | None = None) -> None:
        """Adds the live import from the old primary at `host`, or with `master_name` from the Sentinel there."""
        external: Json = {"host": host} | ({"port": port} if port else {})
        if master_name:
            external["sentinel"] = {"masterName": master_name}
        if secret := self.spec.get("auth", {}).get("passwordSecret"):
            external["credentialsSecret"] = {"name": secret["name"]}
            if secret["key"] not in _PASSWORD_KEYS:
                self.advice.append(
                    f"The import needs the password in the key `password` of the Secret {secret['name']}."
                )
        if (tls := self.spec.get("tls", {})).get("enabled"):
            external["tls"] = {"caSecret": tls["certificateSecret"]} if "certificateSecret" in tls else {}
        if fault := self.put("bootstrap.external", external | {"cutover": "Hold"}):
            raise Failure(f"the import from {host} cannot be filled in, so leave out --import. {fault}")

    def manifest(self, kind: Kind, name: str, spec: Json) -> Json:
        metadata = {"name": name} | ({"namespace": self.namespace} if self.namespace else {})
        return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, "spec": spec}

    def manifests(self) -> list[Json]:
        return [self.manifest(Redis.kind, self.name, self.spec), *self.others]


def first_fault(error: ValidationError) -> str:
    """Returns the first message of the error, which does not quote the value."""
    return error.errors()[0]["msg"].removeprefix("Value error, ")
