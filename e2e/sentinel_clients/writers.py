"""Runs real client libraries in Sentinel mode, and accounts for every write that each of them made.

Each program sends SET, WAIT and EXISTS for one numbered key after another, and prints the number of each write that was
acknowledged, with whether it was confirmed. EXISTS is there because some libraries repeat only the unanswered WAIT
after a failover, and the new primary would then confirm a write that it never had.
"""

import os
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager

from hack.testkit.handle import eventually
from hack.toolchain.job_queues import bullmq_environment
from hack.toolchain.sentinel_clients import SOURCES, go_redis_writer, java_class_path

_JAVA = ("java", "-Xmx64m", "-XX:TieredStopAtLevel=1", "-cp")
# Each function returns the command line of one program, and installs its library first if necessary.
LIBRARIES = {
    "redis-py": lambda: [sys.executable, "redis_py.py"],
    "ioredis": lambda: ["node", "ioredis.js"],
    "go-redis": lambda: [go_redis_writer()],
    "Jedis": lambda: [*_JAVA, java_class_path(), "JedisWriter"],
    "Lettuce": lambda: [*_JAVA, java_class_path(), "LettuceWriter"],
}


class LibraryWriter:
    def __init__(self, library, process, log):
        self.library, self._process, self._log = library, process, log
        self.acknowledged, self.confirmed = [], []
        threading.Thread(target=self._read, daemon=True).start()

    def wait_for_writes(self, count=50):
        target = len(self.confirmed) + count
        eventually(
            lambda: len(self.confirmed) >= target or self._process.poll() is not None,
            lambda: f"{self.library} to write: {self._log.read_text()[-2000:]}",
        )
        assert self._process.poll() is None, f"{self.library} has exited: {self._log.read_text()[-2000:]}"

    def lost(self, client, numbers):
        """Returns those of the numbered writes that the server behind `client` does not have."""
        numbers = list(numbers)
        values = client.mget([f"{self.library}:{number}" for number in numbers])
        return [number for number, value in zip(numbers, values, strict=True) if value is None]

    def _read(self):
        for number, is_confirmed in map(str.split, self._process.stdout):
            self.acknowledged.append(int(number))
            if is_confirmed == "true":
                self.confirmed.append(int(number))


@contextmanager
def writing_through_sentinel(host, password, folder):
    """Runs every library during the block. Each is told only the Sentinel's host and the password."""
    with ExitStack() as stack:
        writers = []
        for library, command in LIBRARIES.items():
            log = folder / f"{library}.log"
            variables = bullmq_environment() if library == "ioredis" else os.environ
            variables = variables | {"SENTINEL_HOST": host, "PASSWORD": password, "PREFIX": f"{library}:"}
            streams = {"stdout": subprocess.PIPE, "stderr": stack.enter_context(log.open("w"))}
            process = subprocess.Popen(command(), cwd=SOURCES, env=variables, text=True, **streams)
            stack.callback(process.wait)
            stack.callback(process.kill)
            writers.append(LibraryWriter(library, process, log))
        for writer in writers:
            writer.wait_for_writes()
        yield writers
