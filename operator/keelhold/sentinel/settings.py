"""Defines what the operator tells the Sentinel sidecar, and the paths at which the sidecar finds its files."""

from dataclasses import dataclass
from pathlib import Path

from keelhold.archive.task import Instructions

PORT = 26379
USER = "keelhold-sentinel"
MOUNT_PATH = "/etc/keelhold-sentinel"
SETTINGS_FILE = "settings.json"
PASSWORD_FILE = "sentinel-password"
TLS_FILES = ("tls.crt", "tls.key", "ca.crt")


@dataclass(frozen=True)
class SentinelSettings(Instructions):
    """The settings of one sidecar, which can change while it runs."""

    master_name: str
    member: str
    """The name of the member in this pod."""
    members: list[str]
    """The names of all the members that the group should have."""
    domain: str
    """The DNS name of the headless Service. A member's host name is its own name followed by this one."""
    hosts: list[str]
    """The DNS names under which the sidecar looks for members that no server has told it about."""
    has_started: bool = False
    """False until the group's first stamp is confirmed. Until then, an import could overwrite a client's write."""
    requires_password: bool = False
    after_seconds: int = 5
    plaintext: bool = True
    tls: bool = False
    client_auth: str = "None"


@dataclass(frozen=True)
class Mounts:
    """The files that are mounted in the container. The kubelet can update them, so they are read on each use."""

    root: Path = Path("/")

    def settings(self) -> SentinelSettings:
        return SentinelSettings.loads(self._read(SETTINGS_FILE).decode())

    def password(self) -> bytes:
        """Returns the password of the sidecar's own ACL user on the members."""
        return self._read(PASSWORD_FILE)

    def tls_files(self) -> tuple[bytes, ...]:
        """Returns the members' certificate, its key and the CA bundle."""
        return tuple(map(self._read, TLS_FILES))

    def _read(self, name: str) -> bytes:
        return (self.root / MOUNT_PATH.lstrip("/") / name).read_bytes()
