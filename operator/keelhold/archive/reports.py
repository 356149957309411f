"""What a sidecar tells the operator: one line of JSON to whoever connects. It holds no secret, and reads nothing."""

import json
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from typing import Self

from keelhold.archive.task import REPORT_PORT

_MOST_WINDOWS = 200


@dataclass(frozen=True)
class Report:
    """Either side can be the newer, so a field is never renamed, and unknown ones are ignored."""

    is_primary: bool = False
    windows: list[list[int]] = field(default_factory=list)
    """The first and last second of each stretch that can be restored, oldest first. None until its own is there."""
    last_write: int = 0
    backlog: int = 0
    reason: str = ""
    message: str = ""

    @classmethod
    def loads(cls, line: bytes) -> Self:
        known = {each.name for each in fields(cls)}
        return cls(**{name: value for name, value in json.loads(line).items() if name in known})


def serve(host: str, report: Callable[[], Report]) -> None:
    listener = socket.create_server((host, REPORT_PORT), family=socket.AF_INET6 if ":" in host else socket.AF_INET)

    def answer() -> None:
        while True:
            with suppress(OSError), listener.accept()[0] as link:
                link.settimeout(1)
                found = asdict(report())
                link.sendall(json.dumps(found | {"windows": found["windows"][-_MOST_WINDOWS:]}).encode() + b"\n")

    threading.Thread(target=answer, daemon=True).start()
