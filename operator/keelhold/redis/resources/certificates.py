"""The certificate that a group's members serve and the authorities that they trust, and the Secret with both."""

import hashlib
import json
import ssl
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from keelhold.api.access import ClientAuth
from keelhold.api.base import Json
from keelhold.pki.inspection import certificates_in
from keelhold.pki.issue import Identity
from keelhold.redis import names
from keelhold.runtime.secrets import bytes_of, secret_of, value_of
from keelhold.tls import member_context

CERTIFICATE_FILE, KEY_FILE, TRUST_FILE = "tls.crt", "tls.key", "trusted.crt"

_STATE = "state.json"


@dataclass(frozen=True)
class Certificates:
    server: Identity
    authorities: tuple[bytes, ...]
    """What clients are told to trust."""
    client: Identity | None = None
    """For applications, where the operator issues it."""
    guests: tuple[bytes, ...] = ()
    """The authorities of an import's source, which only the members and the operator trust."""
    client_auth: ClientAuth = "None"
    """The setting that `server` has been found fit for."""
    is_trusted: bool = True
    """Whether every member has loaded these authorities."""
    retiring_since: float | None = None
    """From when it has had an authority that is no longer needed."""
    revision: int = field(default=0, compare=False)

    @property
    def trusted(self) -> bytes:
        return b"".join((*self.authorities, *self.guests))

    @property
    def proof_file(self) -> str:
        """A copy of the authorities, named after all that a member loads. One that can read it has this version."""
        return f"{hashlib.sha256(self.server.certificate + self.trusted).hexdigest()[:16]}.crt"

    @cached_property
    def context(self) -> ssl.SSLContext:
        return member_context(self.server.certificate, self.server.key, self.trusted)

    @classmethod
    def from_secret(cls, secret: Json | None) -> Self | None:
        def read(key: str) -> bytes:
            return bytes_of(value_of(secret, key))

        try:
            state, authorities = json.loads(value_of(secret, _STATE)), certificates_in(read("ca.crt"))
            client = Identity(read("client.crt"), read("client.key")) if read("client.key") else None
            guests = tuple(each for each in certificates_in(read(TRUST_FILE)) if each not in authorities)
            found = cls(Identity(read(CERTIFICATE_FILE), read(KEY_FILE)), authorities, client, guests, **state)
            return found if found.context else None
        except (ValueError, TypeError, OSError):
            return None


def certificates_secret(group: str, certificates: Certificates) -> Json:
    server, client = certificates.server, certificates.client
    files = {CERTIFICATE_FILE: server.certificate, KEY_FILE: server.key, "ca.crt": b"".join(certificates.authorities)}
    files |= dict.fromkeys((TRUST_FILE, certificates.proof_file), certificates.trusted)
    files |= {"client.crt": client.certificate, "client.key": client.key} if client else {}
    state = {name: getattr(certificates, name) for name in ("client_auth", "is_trusted", "retiring_since", "revision")}
    values = {name: content.decode(errors="surrogateescape") for name, content in files.items()}
    return secret_of(names.certificates_secret(group), values | {_STATE: json.dumps(state)})
