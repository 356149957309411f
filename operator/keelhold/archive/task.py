"""What the operator asks of a container, and where the container finds it."""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

TASK_PATH = "/etc/keelhold-task"
CREDENTIALS_PATH = "/etc/keelhold-store"
TASK_FILE = "task.json"
PASSWORD_FILE = "backup-password"
CA_FILE = "ca.crt"
MEMBER_TLS_FILES = ("member.crt", "member.key", "member-ca.crt")
USER = "keelhold-backup"
SERVER_PORT = 6379
SERVER_TLS_PORT = 6380
REPORT_PORT = 16390


@dataclass(frozen=True)
class Task:
    """A sidecar outlives the operator that made it, so a field is never renamed, and unknown ones are ignored."""

    store: dict[str, Any]
    """As in the spec."""
    namespace: str
    redis: str
    """With `namespace`, whose data it is. For a restore, the source's."""
    id: str = ""
    """The installation. A restore finds it if there is only one to choose."""
    engine: str = ""
    databases: int = 16

    backup: str = ""
    """The backup's folder. A restore also takes the backup's name."""
    name: str = ""
    """The name of a new backup."""
    hosts: list[str] = field(default_factory=list)
    """The members that a new backup can come from."""

    owner: str = ""
    """Tells a restore from any other, so that it knows its own files."""
    from_backup: bool = False
    time: int | None = None
    before_flush: bool = False
    asked_at: int = 0

    max_backlog: int = 2**30
    max_age: int | None = None

    def dumps(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)

    @classmethod
    def loads(cls, text: str) -> Self:
        known = {each.name for each in fields(cls)}
        return cls(**{name: value for name, value in json.loads(text).items() if name in known})


@dataclass(frozen=True)
class Mounts:
    """The container's files. The kubelet can change them, so each is read when it is needed."""

    root: Path = Path("/")

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def result(self) -> Path:
        return self.root / "dev/termination-log"

    def task(self) -> Task:
        return Task.loads(self._of_task(TASK_FILE).read_text())

    def password(self) -> str:
        return self._of_task(PASSWORD_FILE).read_text()

    def member_tls(self) -> list[bytes]:
        """The certificate, its key and the authorities. None of them if the members have no TLS."""
        paths = [self._of_task(name) for name in MEMBER_TLS_FILES]
        return [path.read_bytes() for path in paths] if paths[0].exists() else []

    def authority(self) -> str | None:
        path = self._of_task(CA_FILE)
        return path.read_text() if path.exists() else None

    def credentials(self) -> dict[str, str]:
        # A key that was made with `echo` ends in a line break, which no store's keys do.
        paths = (self.root / CREDENTIALS_PATH.lstrip("/")).glob("[A-Z]*")
        return {path.name: path.read_text(errors="replace").strip() for path in paths if path.is_file()}

    def _of_task(self, name: str) -> Path:
        return self.root / TASK_PATH.lstrip("/") / name
