"""The parts of a spec that say who may connect, and how."""

import re
from typing import Annotated, Literal

from pydantic import Field

from keelhold.api.acl import Rules
from keelhold.api.base import Model
from keelhold.api.markers import Check, Form, Keywords, Passthrough, Rule
from keelhold.api.pod import Reference
from keelhold.api.times import Duration, Moment

ClientAuth = Literal["None", "Optional", "Required"]

PLACEHOLDERS = ("host", "port", "username", "password", "uri", "readHost")
PLACEHOLDER = re.compile(rf"\{{({'|'.join(PLACEHOLDERS)})\}}")
_OWN_KEYS = ("host", "port", "username", "password", "uri", "ca.crt", "tls.crt", "tls.key")
_KEY = "[A-Za-z0-9_][-A-Za-z0-9_.]{0,252}"
_SET = Keywords({"x-kubernetes-list-type": "set"})

_HOST = r"[A-Za-z0-9]([-A-Za-z0-9_]*[A-Za-z0-9])?([.][A-Za-z0-9]([-A-Za-z0-9_]*[A-Za-z0-9])?)*"
_IPV6 = "[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*"
Host = Annotated[str, Form(f"^({_HOST}[.]?|{_IPV6})$", 253, "give a host's name or address, with no scheme or port")]
_CertifiedName = Annotated[
    str, Form(f"^(([*][.])?{_HOST}|{_IPV6})$", 253, "write it like redis.example.com, *.example.com or 10.0.0.7")
]


class PasswordSecret(Reference):
    key: Annotated[str, Form("^[-A-Za-z0-9_.]+$", 253, "a Secret's key has letters, digits and - _ .")] = "password"
    """The key that holds the password."""


class Rotation(Model):
    overlap: Duration = "1h"
    """How long the former one still works, from when the connection Secret has the new one. A change acts at once."""


class Login(Model):
    password_secret: PasswordSecret | None = None
    """Your own password. By default one is generated, and anew at each `keelhold.io/rotate-password` annotation."""
    rotation: Rotation = Rotation()
    """What happens when the password changes."""


class Auth(Login):
    enabled: bool = True
    """Whether the user `default` needs a password. The other users always do."""
    rules: Rules = ()
    """ACL rules for the user `default`, in place of its usual rights. If they all begin with `-`, they narrow those."""


class Tls(Model):
    enabled: bool = False
    """Serve TLS on port 6380, and use it for replication, backups and the operator. A change replaces the pods."""
    certificate_secret: Reference | None = None
    """A Secret with `tls.crt`, `tls.key` and `ca.crt`. By default the operator issues and renews a certificate."""
    ca_secret: Reference | None = None
    """A Secret whose `ca.crt` has more authorities: the certificate's, or those of the clients' certificates."""
    dns_names: Annotated[tuple[_CertifiedName, ...], Field(max_length=32), _SET] = ()
    """More names or addresses for an issued certificate. It has those of every Service already."""
    client_auth: ClientAuth = "None"
    """Whether clients show a certificate, beside their password. A change replaces the pods."""
    plaintext: Literal["Deny", "Allow"] = "Deny"
    """`Allow` keeps port 6379 open too. A running group turns TLS on or off by way of it."""
    rotation: Rotation = Rotation()
    """What happens when an authority is replaced."""

    @property
    def is_exclusive(self) -> bool:
        return self.enabled and self.plaintext == "Deny"


class ConnectionSecret(Model):
    extra_keys: Annotated[
        dict[str, Annotated[str, Field(max_length=4096)]],
        Field(max_length=32),
        Check(
            Rule(
                f"self.all(key, key.matches('^{_KEY}$') && !(key in {list(_OWN_KEYS)}))",
                f"use keys of letters, digits and - _ . other than {', '.join(_OWN_KEYS)}",
            ),
            lambda keys: all(re.fullmatch(_KEY, key) and key not in _OWN_KEYS for key in keys),
        ),
    ] = {}
    """More keys. In a value, `{host}`, `{port}`, `{username}`, `{password}`, `{uri}` and `{readHost}` are filled in."""


class NetworkPolicy(Model):
    enabled: bool = False
    """Keep policies that let the members, their Jobs, the operator and the clients connect, and nobody else."""
    clients: tuple[Passthrough, ...] = Field(default=(), alias="from", max_length=64)
    """The clients, as the peers of a NetworkPolicy. By default every pod of this namespace."""
    egress: tuple[Passthrough, ...] = Field(default=(), max_length=64)
    """More rules for the members and their Jobs, as in a NetworkPolicy."""


class AuthStatus(Model):
    overlap_end_time: Moment | None = None
    """When the last former password stops working."""


class TlsStatus(Model):
    not_after: Moment
    """When the members' certificate expires."""
