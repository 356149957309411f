"""Builds the Secret that tells an application how to connect."""

from dataclasses import dataclass
from urllib.parse import quote

from keelhold.api.access import PLACEHOLDER, ConnectionSecret
from keelhold.api.base import Json
from keelhold.redis import names
from keelhold.redis.manifests.accounts import Account
from keelhold.redis.manifests.certificates import Certificates
from keelhold.runtime.secrets import bytes_of, secret_of


@dataclass(frozen=True)
class ConnectionInfo:
    """The connection details that are the same for every user."""

    host: str
    """The DNS name of the Service that accepts writes."""
    read_host: str
    """The DNS name of the Service that selects the replicas."""
    certificates: Certificates | None = None
    """The certificates, if clients are to use TLS."""
    sentinel_host: str | None = None
    """The DNS name of the Service that answers the Sentinel protocol, if that is enabled."""
    master_name: str = ""

    def secret(self, name: str, account: Account, options: ConnectionSecret) -> Json:
        """Returns the manifest of one user's connection Secret."""
        password = "" if account.is_open else account.password
        scheme, port = ("rediss", names.TLS_PORT) if self.certificates else ("redis", names.PORT)
        login = f"{quote(account.username, safe='')}:{quote(bytes_of(password), safe='')}@" if password else ""
        values = {
            "host": self.host,
            "port": str(port),
            "username": account.username,
            "password": password,
            "uri": f"{scheme}://{login}{self.host}:{port}",
        }
        known = values | {"readHost": self.read_host}
        extra = {key: PLACEHOLDER.sub(lambda found: known[found[1]], text) for key, text in options.extra_keys.items()}
        # `extraKeys` may set these keys too, because an earlier release did not reserve them.
        return secret_of(
            name, {"readHost": self.read_host} | self._sentinel_keys() | extra | values | self._tls_files()
        )

    def _sentinel_keys(self) -> dict[str, str]:
        if not self.sentinel_host:
            return {}
        port = str(names.SENTINEL_PORT)
        return {"sentinelHost": self.sentinel_host, "sentinelPort": port, "masterName": self.master_name}

    def _tls_files(self) -> dict[str, str]:
        if not self.certificates:
            return {}
        files, client = {"ca.crt": b"".join(self.certificates.authorities)}, self.certificates.client
        files |= {"tls.crt": client.certificate, "tls.key": client.key} if client else {}
        return {name: content.decode() for name, content in files.items()}
