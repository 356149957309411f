"""Admission for the Redis kind."""

from collections.abc import Iterator

from pydantic import ValidationError

from keelhold.api.base import Json
from keelhold.api.redis import NAME, NO_HIBERNATION, RedisSpec
from keelhold.runtime.objects import dig
from keelhold_webhooks.redis import access, changes, config, memory, recovery
from keelhold_webhooks.rules import Finding, Rules, findings_of, name_faults, quoted_fractions


class RedisRules(Rules):
    def defaulted_spec(self, spec: Json, old: Json | None) -> Json:
        defaulted = dict(spec)
        if isinstance(spec.get("config"), dict):
            defaulted["config"] = config.normalised(
                spec["config"], dig(old, "config", default={}), spec.get("engine", RedisSpec().engine)
            )
        if (resources := memory.defaulted_resources(quoted_fractions(spec.get("resources")), old)) is not None:
            defaulted["resources"] = resources
        return defaulted

    def warnings_of_defaulting(self, typed: Json, stored: Json) -> Iterator[Finding]:
        return config.renamed(typed.get("config", {}), stored.get("config", {}))

    def faults(self, body: Json) -> Iterator[Finding]:
        yield from name_faults(body, NAME)
        spec, malformed = _readable_part(body["spec"])
        yield from malformed
        extra = dig(body, "metadata", "annotations", config.EXTRA_DIRECTIVES, default="")
        yield from config.faults(body["spec"].get("config", {}), spec.engine, extra)
        if not any(fault.path.startswith("spec.resources") for fault in malformed):
            yield from memory.faults(spec)
        if spec.hibernated and not spec.persistent:
            yield Finding("spec.hibernated", NO_HIBERNATION)
        yield from recovery.faults(spec, body["metadata"].get("name", ""))
        yield from access.faults(spec, body)
        if spec.image and (fault := self.policy.image_fault(spec.image)):
            yield Finding("spec.image", fault)
        yield from (Finding(f"spec.pod.{path}", fault) for path, fault in self.policy.pod_faults(spec.pod))

    def faults_of_change(self, body: Json, old: Json) -> Iterator[Finding]:
        (spec, malformed), (old_spec, _) = _readable_part(body["spec"]), _readable_part(old["spec"])
        unreadable = tuple(".".join(fault.path.split(".")[:2]) for fault in malformed)
        status = dig(old, "status", default={})
        checks = (changes.faults, recovery.faults_of_change, access.faults_of_change)
        found = (fault for check in checks for fault in check(spec, old_spec, status))
        return (fault for fault in found if not fault.path.startswith(unreadable))

    def warnings(self, body: Json) -> Iterator[Finding]:
        spec, _ = _readable_part(body["spec"])
        if spec.paused:
            yield Finding("spec.paused", "a primary that fails while this is set is not replaced")
        if spec.failover.mode == "Available" and spec.size > 2:
            yield Finding("spec.failover.mode", "a failover can then lose writes that WAIT has confirmed")
        if spec.size == 2:
            yield Finding("spec.size", "two members can both take writes when they are cut apart. Three cannot")
        if not spec.persistent and str(spec.config.get("maxmemory-policy", "noeviction")) == "noeviction":
            message = "the data is not on disk, yet no key may be evicted. For a cache, set config.maxmemory-policy"
            yield Finding("spec.persistence.mode", message)
        yield from memory.warnings(spec)
        yield from recovery.warnings(spec)
        yield from access.warnings(spec)


def _readable_part(spec: Json) -> tuple[RedisSpec, list[Finding]]:
    """The spec less the fields that the model rejects, so that a fault in one hides none in the others."""
    spec = spec | {"config": config.readable(spec.get("config", {}))}
    try:
        return RedisSpec.model_validate(spec), []
    except ValidationError as error:
        for field, inner in ((*fault["loc"], None)[:2] for fault in error.errors()):
            part = spec.get(str(field))
            if field in ("pod", "persistence", "failover") and isinstance(part, dict):
                spec[str(field)] = {name: value for name, value in part.items() if name != inner}
            else:
                spec.pop(str(field), None)
        return RedisSpec.model_validate(spec), list(findings_of(error))
