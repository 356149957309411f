"""The passwords and certificates that a group's members run with."""

from typing import Generic, TypeVar

from keelhold.api.base import Json
from keelhold.redis import names
from keelhold.redis.resources.certificates import Certificates
from keelhold.redis.resources.credentials import Credentials
from keelhold.runtime.children import Children
from keelhold.runtime.kinds import SECRET

T = TypeVar("T", Credentials, Certificates)


class Kept(Generic[T]):
    """What a Secret of ours holds. It is remembered, to put back a Secret that is lost or edited."""

    def __init__(self, children: Children, name: str, kind: type[T]) -> None:
        self._children, self._name = children, name
        self._kind: type[T] = kind
        self._secret: Json | None = None
        self._value: T | None = None

    def get(self) -> T | None:
        if (secret := self._children.cached(SECRET, self._name)) is not self._secret:
            self._secret, stored = secret, self._kind.from_secret(secret)
            # A later revision is our own write, or a former leader's that our cache had yet to hear of.
            if stored and (self._value is None or stored.revision > self._value.revision):
                self._value = stored
        return self._value

    def forget(self) -> None:
        self._value = None


class Keyring:
    def __init__(self, children: Children, group: str) -> None:
        self.credentials = Kept(children, names.credentials_secret(group), Credentials)
        self.certificates = Kept(children, names.certificates_secret(group), Certificates)
