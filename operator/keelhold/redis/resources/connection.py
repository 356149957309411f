"""The Secret that tells an application how to connect."""

from dataclasses import dataclass
from urllib.parse import quote

from keelhold.api.access import PLACEHOLDER, ConnectionSecret
from keelhold.api.base import Json
from keelhold.redis import names
from keelhold.redis.resources.accounts import Account
from keelhold.redis.resources.certificates import Certificates
from keelhold.runtime.objects import Key
from keelhold.runtime.secrets import bytes_of, secret_of


@dataclass(frozen=True)
class Entry:
    """What all of a group's clients have in common."""

    group: Key
    certificates: Certificates | None = None
    """Set if they use TLS."""

    def secret(self, name: str, account: Account, options: ConnectionSecret) -> Json:
        host, password = self.host(names.primary_service(self.group.name)), "" if account.is_open else account.password
        scheme, port = ("rediss", names.TLS_PORT) if self.certificates else ("redis", names.PORT)
        login = f"{quote(account.username, safe='')}:{quote(bytes_of(password), safe='')}@" if password else ""
        values = {
            "host": host,
            "port": str(port),
            "username": account.username,
            "password": password,
            "uri": f"{scheme}://{login}{host}:{port}",
        }
        known = values | {"readHost": self.host(names.replica_service(self.group.name))}
        extra = {key: PLACEHOLDER.sub(lambda found: known[found[1]], text) for key, text in options.extra_keys.items()}
        return secret_of(name, extra | values | self._files())

    def host(self, service: str) -> str:
        return f"{service}.{self.group.namespace}.svc"

    def _files(self) -> dict[str, str]:
        if not self.certificates:
            return {}
        files, client = {"ca.crt": b"".join(self.certificates.authorities)}, self.certificates.client
        files |= {"tls.crt": client.certificate, "tls.key": client.key} if client else {}
        return {name: content.decode() for name, content in files.items()}
