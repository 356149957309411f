"""Runs real servers and a real Sentinel as processes, as a source for imports."""

import secrets
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import redis

from hack.testkit.group import connect
from hack.testkit.handle import eventually

MASTER_NAME = "mymaster"
SENTINEL_PORT = 26379
_NEVER_MS = 3_600_000


def sentinel_config(primary: str, port: int, password: str, quorum: int, down_after_ms: int) -> list[str]:
    return [
        f"sentinel monitor {MASTER_NAME} {primary} {port} {quorum}",
        f"sentinel auth-pass {MASTER_NAME} {password}",
        f"sentinel down-after-milliseconds {MASTER_NAME} {down_after_ms}",
        f"sentinel failover-timeout {MASTER_NAME} {max(2 * down_after_ms, 5000)}",
        "protected-mode no",
    ]


class Servers:
    """Server processes on one address, of which the first is the primary. Leaving the `with` block kills them."""

    def __init__(self, executable: Path, folder: Path, address: str, ports: Sequence[int] = (6379,)) -> None:
        self.address, self.ports, self.password = address, ports, secrets.token_hex(12)
        self._executable, self._folder = executable, folder
        self.processes: dict[int, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes.values():
            process.kill()
            process.wait()

    def start(self, *lines: str) -> Self:
        for port in self.ports:
            following = [] if port == self.ports[0] else [f"replicaof {self.address} {self.ports[0]}"]
            login = (
                f"requirepass {self.password}",
                f"masterauth {self.password}",
                f"replica-announce-ip {self.address}",
            )
            self._start(port, ['save ""', "repl-diskless-sync-delay 0", *login, *following, *lines])
        for port in self.ports[1:]:
            self._await(port, "master_link_status", "up")
        return self

    def start_sentinel(self) -> Self:
        """Starts a Sentinel that fails over only on request, until `detect_failures` is called.

        With a short `down-after-milliseconds`, Sentinel can replace a healthy primary on a busy machine. The source
        would then lose writes by itself, which a test could not tell from a loss in the import.
        """
        lines = sentinel_config(self.address, self.ports[0], self.password, 1, _NEVER_MS)
        self._start(SENTINEL_PORT, [f"requirepass {self.password}", *lines], "--sentinel")

        def knows_all() -> bool:
            replicas = self.client(SENTINEL_PORT).sentinel_slaves(MASTER_NAME)
            return sum(each["master-link-status"] == "ok" for each in replicas) == len(self.ports) - 1

        eventually(knows_all, "Sentinel to find the replicas")
        return self

    def add_sentinel(self, port: int) -> None:
        """Starts another Sentinel, and waits until the first one knows it."""
        lines = sentinel_config(self.address, self.ports[0], self.password, 1, _NEVER_MS)
        announced = f"sentinel announce-ip {self.address}"
        self._start(port, [f"requirepass {self.password}", announced, *lines], "--sentinel")

        def is_known() -> bool:
            others: Any = self.client(SENTINEL_PORT).sentinel_sentinels(MASTER_NAME)
            return [each["flags"] for each in others] == ["sentinel"]

        eventually(is_known, "the Sentinels to find each other")

    def fail_over(self) -> int:
        """Kills the primary, makes Sentinel promote a replica, and returns the port of that replica."""
        old_port = self.primary_port()
        self.processes[old_port].kill()
        eventually(lambda: self.client(SENTINEL_PORT).sentinel_failover(MASTER_NAME), "Sentinel to start a failover")
        eventually(lambda: self._primary_state()["port"] != old_port, "Sentinel's failover to end")
        return self.primary_port()

    def detect_failures(self) -> None:
        """Makes Sentinel treat a server as failed within a moment, and waits until it says so of the primary."""
        port = self.primary_port()
        self.client(SENTINEL_PORT).sentinel_set(MASTER_NAME, "down-after-milliseconds", 200)
        eventually(
            lambda: self._primary_state()["is_odown"] or self.primary_port() != port,
            "Sentinel to consider the primary failed",
        )

    def client(self, port: int | None = None) -> "redis.Redis":
        return connect(self.address, None, self.password, port or self.ports[0])

    def primary_port(self) -> int:
        """Returns the port of the primary, according to Sentinel."""
        found: Any = self.client(SENTINEL_PORT).execute_command("SENTINEL", "GET-MASTER-ADDR-BY-NAME", MASTER_NAME)
        return int(found[1])

    def _primary_state(self) -> Any:
        return self.client(SENTINEL_PORT).sentinel_master(MASTER_NAME)

    def _start(self, port: int, lines: list[str], *flags: str) -> None:
        folder = self._folder / str(port)
        folder.mkdir(parents=True)
        (folder / "conf").write_text("\n".join([f"bind {self.address}", f"port {port}", f"dir {folder}", *lines, ""]))
        with (folder / "log").open("wb") as log:
            self.processes[port] = subprocess.Popen([self._executable, folder / "conf", *flags], stdout=log, stderr=log)
        eventually(self.client(port).ping, lambda: f"a server: {(folder / 'log').read_text()}")

    def _await(self, port: int, field: str, value: str) -> None:
        eventually(lambda: self.client(port).info()[field] == value, f"{field} to be {value} on port {port}")
