"""Implements admission for the RedisUser kind."""

import re
from collections.abc import Iterator
from contextlib import suppress

from pydantic import ValidationError

from keelhold.api.base import Json, Kind
from keelhold.api.cluster import RedisCluster
from keelhold.api.naming import CLUSTER_NAME
from keelhold.api.redis import NAME, Redis
from keelhold.api.user import ANOTHER_USER, RESERVED, RedisUserSpec, is_reserved
from keelhold.runtime.objects import dig
from keelhold_webhooks import acl, redis_reference, templates
from keelhold_webhooks.rules import Finding, Rules, all_faults, label_name_faults

_SHARD_NAME = re.compile(rf"(?P<cluster>{CLUSTER_NAME.pattern})\.[0-9]+")


class UserRules(Rules):
    """Rejects a RedisUser with an invalid name, username, ACL rule or template in `connectionSecret.extraKeys`.

    The ACL rules are checked against the engine of the user's Redis or RedisCluster, if that can be read. A reference
    to a shard, and a change to `redisRef` or to the username, are also rejected.
    """

    placeholders = {"redisRef": {"name": "placeholder"}}

    def reference(self, body: Json) -> tuple[Kind, str] | None:
        """Returns the user's Redis or RedisCluster, but only if its engine decides whether the rules are valid."""
        readable = self.readable(body["spec"])
        if readable.spec is None or not readable.is_intact("spec.redisRef"):
            return None
        name = readable.spec.redis_ref.name
        kind = RedisCluster.kind if readable.spec.redis_ref.kind == RedisCluster.kind.name else Redis.kind
        return (kind, name) if NAME.allows(name) and acl.engine_specific_names(readable.spec.rules, body) else None

    def faults(self, body: Json) -> Iterator[Finding]:
        yield from label_name_faults(body)
        readable = self.readable(body["spec"])
        found: list[Finding] = []
        if spec := readable.spec:
            found += acl.faults("spec", spec, body, self.policy, dig(self.referenced, "spec", "engine"))
            found += templates.faults(spec.connection_secret)
            if shard := _SHARD_NAME.fullmatch(spec.redis_ref.name):
                message = (
                    "this is the name of a shard, and all the shards of a cluster have the same users. "
                    f"Refer to the cluster: write redisRef: {{kind: RedisCluster, name: {shard['cluster']}}}"
                )
                found.append(Finding("spec.redisRef.name", message))
        yield from all_faults(readable, found)
        if is_reserved(_username(body)):
            yield Finding("spec.username", RESERVED)

    def faults_of_change(self, body: Json, old: Json) -> Iterator[Finding]:
        if redis_reference.has_changed(body, old):
            yield Finding("spec.redisRef", ANOTHER_USER)
        if _username(body) != _username(old):
            yield Finding("spec.username", ANOTHER_USER)

    def warnings(self, body: Json) -> Iterator[Finding]:
        with suppress(ValidationError):
            spec = RedisUserSpec.model_validate(body["spec"])
            yield from acl.warnings("spec.rules", spec.rules)
            yield from acl.config_get_warnings("spec", spec)
            if self.referenced is None:
                for name, engine in acl.engine_specific_names(spec.rules, body).items():
                    target = f"{spec.redis_ref.kind} {spec.redis_ref.name}"
                    message = f"only {engine} has {name}: check that the {target} has that engine"
                    yield Finding("spec.rules", message)


def _username(body: Json) -> str:
    return str(body["spec"].get("username") or body["metadata"].get("name", ""))
