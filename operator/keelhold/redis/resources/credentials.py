"""A group's passwords, and the two Secrets that hold them."""

import hashlib
import hmac
import secrets
from dataclasses import astuple, dataclass
from typing import Self
from urllib.parse import quote

from keelhold.api.base import Json
from keelhold.archive import task
from keelhold.redis import names
from keelhold.redis.resources.config import USERS_FILE, quoted
from keelhold.runtime.objects import Key
from keelhold.runtime.secrets import secret_of, value_of

PROBE_FILE = "probe-password"

_KEYS = ("password", "operator-password", "replication-password", PROBE_FILE)

# @admin could change roles, and CONFIG GET shows the replication password. The three function commands
# could remove the stamp, and are in no category that marks them as dangerous.
_CLIENT_RULES = "~* &* +@all -@admin +client|list -function|flush -function|delete -function|restore"


@dataclass(frozen=True, repr=False)
class Credentials:
    """Each is unique to the group, so a member that gets another group's old address links to nobody."""

    client: str
    operator: str
    replication: str
    probe: str

    @property
    def backup(self) -> str:
        """Derived, so that a Secret from before there were backups is still whole."""
        return hmac.new(self.operator.encode(), b"backup", "sha256").hexdigest()[:48]

    @classmethod
    def generate(cls, client: str | None = None) -> Self:
        client = client or secrets.token_hex(24)
        return cls(client, secrets.token_hex(24), secrets.token_hex(24), secrets.token_hex(24))

    @classmethod
    def from_secret(cls, secret: Json | None) -> Self | None:
        passwords = [value_of(secret, key) for key in _KEYS]
        return cls(*passwords) if all(passwords) else None


def credentials_secret(group: str, credentials: Credentials) -> Json:
    values = dict(zip(_KEYS, astuple(credentials), strict=True))
    values |= {task.PASSWORD_FILE: credentials.backup, USERS_FILE: _users(credentials)}
    return secret_of(names.credentials_secret(group), values)


def connection_secret(key: Key, credentials: Credentials) -> Json:
    host = f"{names.primary_service(key.name)}.{key.namespace}.svc"
    values = {
        "host": host,
        "port": str(names.PORT),
        "username": "default",
        "password": credentials.client,
        "uri": f"redis://default:{quote(credentials.client, safe='')}@{host}:{names.PORT}",
    }
    return secret_of(names.connection_secret(key.name), values)


def backup_user(credentials: Credentials) -> list[str]:
    return _user(task.USER, credentials.backup, "+sync +replconf +info +fcall_ro +bgrewriteaof")


def _user(name: str, password: str, rules: str) -> list[str]:
    """The words that follow `user` in the file, or `ACL SETUSER`."""
    return [name, "on", f"#{hashlib.sha256(password.encode()).hexdigest()}", *rules.split()]


def _users(credentials: Credentials) -> str:
    users = (
        _user("default", credentials.client, _CLIENT_RULES),
        _user(names.OPERATOR_USER, credentials.operator, "~* &* +@all"),
        _user(names.REPLICATION_USER, credentials.replication, "+psync +sync +replconf +ping"),
        _user(names.PROBE_USER, credentials.probe, "+ping +info"),
        backup_user(credentials),
    )
    lines = [f"user {' '.join(words)}" for words in users]
    lines += [f"masteruser {names.REPLICATION_USER}", f"masterauth {quoted(credentials.replication)}"]
    return "\n".join(lines) + "\n"
