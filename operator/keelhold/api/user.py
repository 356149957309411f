"""Defines the RedisUser kind, which adds an ACL user to a Redis."""

from typing import Annotated

from pydantic import Field

from keelhold.api.access import AuthStatus, ConnectionSecret, Login
from keelhold.api.acl import Rules
from keelhold.api.base import Column, Kind, Resource, Status
from keelhold.api.markers import Form, Rule, immutable
from keelhold.api.naming import LABEL_NAME
from keelhold.api.pod import RedisReference

ANOTHER_USER = "redisRef and the username cannot change: create another RedisUser instead"
RESERVED = (
    "the usernames default and keelhold-* belong to the operator: set another spec.username. "
    "To configure the user default, use spec.auth of the Redis"
)

_USERNAME = Form(
    "^[A-Za-z0-9_][-A-Za-z0-9_.@+:]*$",
    128,
    "the username is not valid: use at most 128 letters, digits and the characters - _ . @ + :, "
    "and start with a letter, a digit or _",
)
# A CEL expression for the username, which defaults to the object's name. {0} is `self` or `oldSelf`.
_EFFECTIVE = "(has({0}.spec.username) ? {0}.spec.username : self.metadata.name)"


def is_reserved(username: str) -> bool:
    """True if the operator manages this username itself, so that a RedisUser cannot have it."""
    return username == "default" or username.startswith("keelhold-")


class RedisUserSpec(Login):
    redis_ref: Annotated[RedisReference, immutable(ANOTHER_USER)]
    """The Redis or RedisCluster in which the user is created. This field cannot change."""
    username: Annotated[str, _USERNAME] | None = None
    """The name with which the user logs in. The default is the name of this RedisUser. The username cannot change."""
    rules: Rules = ()
    """The user's ACL rules, one in each item, such as `~session:*` and `+@read`. A user without rules can log in but
    cannot do anything else.
    """
    connection_secret: ConnectionSecret = ConnectionSecret()
    """Settings for the Secret `<redis>-user-<name>`, from which applications read the address and this user's login.
    `<name>` is the name of this RedisUser.
    """


class RedisUserStatus(AuthStatus, Status):
    username: str | None = None
    """The name with which the user logs in."""
    secret_name: str | None = None
    """The name of the connection Secret, from which applications read the address and this user's login."""


class RedisUser(Resource[RedisUserSpec, RedisUserStatus]):
    """A RedisUser creates an ACL user on every member of a Redis or RedisCluster, and a Secret with its login."""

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

    spec: RedisUserSpec
    """The Redis in which to create the ACL user, and that user's name, password and permissions."""
    status: RedisUserStatus = Field(default_factory=RedisUserStatus)
    """Whether the ACL user is ready, and which Secret holds its login."""

    @property
    def username(self) -> str:
        """The name of the ACL user: `spec.username`, or else the name of this object."""
        return self.spec.username or self.metadata.name
