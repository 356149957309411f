"""The RedisUser kind."""

from typing import Annotated

from keelhold.api.access import AuthStatus, ConnectionSecret, Login
from keelhold.api.acl import Rules
from keelhold.api.base import Column, Kind, Resource, Status
from keelhold.api.markers import Form, Rule, immutable
from keelhold.api.naming import LABEL_NAME
from keelhold.api.pod import Reference

ANOTHER_USER = "it cannot change: create another RedisUser"
RESERVED = "default and keelhold-* belong to the operator: give another spec.username, or use the Redis's spec.auth"

_USERNAME = Form("^[A-Za-z0-9_][-A-Za-z0-9_.@+:]*$", 128, "use letters, digits and - _ . @ + :")
_EFFECTIVE = "(has({0}.spec.username) ? {0}.spec.username : self.metadata.name)"


def is_reserved(username: str) -> bool:
    return username == "default" or username.startswith("keelhold-")


class RedisUserSpec(Login):
    redis_ref: Annotated[Reference, immutable(ANOTHER_USER)]
    """The Redis that it logs in to."""
    username: Annotated[str, _USERNAME] | None = None
    """Its name in the server. By default this object's name. It cannot change."""
    rules: Rules = ()
    """ACL rules, one in each item, such as `~session:*` and `+@read`. With none it can only log in."""
    connection_secret: ConnectionSecret = ConnectionSecret()
    """Its Secret, `<redis>-user-<this object's name>`."""


class RedisUserStatus(AuthStatus, Status):
    username: str | None = None
    """Its name in the server."""
    secret_name: str | None = None
    """The Secret that applications read."""


class RedisUser(Resource[RedisUserSpec, RedisUserStatus]):
    """An ACL user on every member of a Redis, with a connection Secret of its own."""

    kind = Kind("cache.keelhold.io", "v1alpha1", "RedisUser", "redisusers")
    columns = (
        Column("Redis", ".spec.redisRef.name"),
        Column("Username", ".status.username"),
        Column("Secret", ".status.secretName"),
    )
    rules = (
        LABEL_NAME,
        Rule(
            f"{_EFFECTIVE.format('self')} != 'default' && !{_EFFECTIVE.format('self')}.startsWith('keelhold-')",
            RESERVED,
            field_path=".spec.username",
        ),
        Rule(
            f"{_EFFECTIVE.format('self')} == {_EFFECTIVE.format('oldSelf')}", ANOTHER_USER, field_path=".spec.username"
        ),
    )

    @property
    def username(self) -> str:
        return self.spec.username or self.metadata.name
