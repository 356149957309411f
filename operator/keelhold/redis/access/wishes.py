"""What the specs ask of a group's accounts, in one form for `spec.auth` and for a RedisUser."""

from dataclasses import dataclass
from typing import Self

from keelhold.api.access import ConnectionSecret, Login, PasswordSecret
from keelhold.api.acl import default_rights, rights_of
from keelhold.api.base import Metadata
from keelhold.api.redis import Redis
from keelhold.api.times import seconds_of
from keelhold.api.user import RedisUser
from keelhold.redis import names
from keelhold.redis.resources.accounts import DEFAULT
from keelhold.runtime.children import Children
from keelhold.runtime.drift import digest
from keelhold.runtime.outcome import Halt, Waiting
from keelhold.runtime.references import References
from keelhold.runtime.secrets import bytes_of, value_of

_LONGEST_PASSWORD = 16384  # A server closes a client that sends more before it has logged in.


@dataclass(frozen=True)
class Wish:
    username: str
    login: Login
    rights: tuple[str, ...]
    rotation: str
    """A digest of `keelhold.io/rotate-password`."""
    path: str
    """Where the spec has all this."""
    children: Children
    """Of the object that owns its connection Secret."""
    secret_name: str
    secret_options: ConnectionSecret
    owner: str = ""
    is_open: bool = False

    @classmethod
    def of_default(cls, redis: Redis, children: Children) -> Self:
        auth, metadata = redis.spec.auth, redis.metadata
        asked = (auth, default_rights(auth.rules), _rotation_of(metadata), "spec.auth")
        secret = (names.connection_secret(metadata.name), redis.spec.connection_secret)
        return cls(DEFAULT, *asked, children, *secret, is_open=not auth.enabled)

    @classmethod
    def of_user(cls, user: RedisUser, children: Children) -> Self:
        spec, metadata = user.spec, user.metadata
        asked = (spec, rights_of(spec.rules), _rotation_of(metadata), "spec")
        secret = (names.user_secret(spec.redis_ref.name, metadata.name), spec.connection_secret)
        return cls(user.username, *asked, children, *secret, owner=metadata.uid)

    @property
    def overlap(self) -> int:
        return seconds_of(self.login.rotation.overlap)

    @property
    def password_secret(self) -> PasswordSecret | None:
        return None if self.is_open else self.login.password_secret


def _rotation_of(metadata: Metadata) -> str:
    return digest(value) if (value := metadata.annotations.get(names.ROTATE_PASSWORD)) else ""


async def read_password(source: PasswordSecret, path: str, references: References) -> str:
    """Byte for byte. It halts if there is none to use."""
    secret = await references.secret(source.name)
    password = value_of(secret, source.key)
    if secret is None:
        fault = "does not exist"
    elif not password:
        fault = f"has no password under the key {source.key}"
    elif len(bytes_of(password)) > _LONGEST_PASSWORD:
        fault = f"has a password of over {_LONGEST_PASSWORD:,} bytes, with which no client could log in"
    else:
        return password
    message = f"The Secret {source.name} {fault}. Mend it, or {path}.passwordSecret. Any earlier password still works."
    raise Halt(Waiting("PasswordUnusable", message, needs_attention=True))


def remark_on(source: PasswordSecret | None, password: str) -> str:
    if source is None or not password.endswith(("\n", "\r")):
        return ""
    return (
        f"The password in the Secret {source.name} ends in a line break, which is part of it, so a client that drops "
        "it cannot log in. If that was not meant, write it anew with printf or --from-literal."
    )
