"""Runs real client libraries in cluster mode, and accounts for every write that each of them made.

Each program sets one numbered key after another with a plain SET, which its library routes and retries. WAIT counts
only the writes of its own connection, so the program then sends SET XX, WAIT and EXISTS to the key's primary in one
pipeline. XX keeps that from bringing back a lost key. The output is that of the programs in `sentinel_clients`. Each
error that reaches a program is a line on its standard error, which starts with `SET:` or `WAIT:`.
"""

import os
import re
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, contextmanager

import pytest

from e2e.sentinel_clients.writers import LibraryWriter
from e2e.shards import wait_for_every_shard
from hack.toolchain.cluster_clients import SOURCES, go_redis_cluster_writer
from hack.toolchain.job_queues import bullmq_environment
from hack.toolchain.tools import Unavailable
from tests.support.access import told

LIBRARIES = ("redis-py", "ioredis", "go-redis")
_VARIABLES = {"HOST": "host", "PORT": "port", "USERNAME": "username", "PASSWORD": "password", "CA": "ca.crt"}


class ClusterLibraryWriter(LibraryWriter):
    _lines_seen = 0

    def lost(self, client, numbers):
        values = client.mget_nonatomic([f"{self.library}:{number}" for number in numbers])
        return [number for number, value in zip(numbers, values, strict=True) if value is None]

    def new_errors(self):
        """Counts the errors that have reached the program since the last call. Numbers in them are replaced by N."""
        lines = self._log.read_text().splitlines()
        new, self._lines_seen = lines[self._lines_seen :], len(lines)
        return Counter(re.sub(r"\d[\d.:]*", "N", line) for line in new if line.startswith(("SET:", "WAIT:")))


def _programs():
    """Returns the command line and the environment of each program, in the order of `LIBRARIES`."""
    try:
        return [
            ([sys.executable, "redis_py.py"], os.environ),
            (["node", "ioredis.js"], bullmq_environment()),
            ([go_redis_cluster_writer()], os.environ),
        ]
    except Unavailable as reason:
        pytest.skip(str(reason))


@contextmanager
def libraries_writing(sharded, folder, secret=None):
    """Runs every library during the block. Each is told only what is in a connection Secret."""
    settings = {variable: told(sharded, key, secret) or "" for variable, key in _VARIABLES.items()}
    with ExitStack() as stack:
        writers = []
        for library, (command, environment) in zip(LIBRARIES, _programs(), strict=True):
            errors = stack.enter_context((log := folder / f"{library}.log").open("w"))
            variables = environment | settings | {"PREFIX": f"{library}:"}
            process = subprocess.Popen(
                command, cwd=SOURCES, env=variables, text=True, stdout=subprocess.PIPE, stderr=errors
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            writers.append(ClusterLibraryWriter(library, process, log))
        for writer in writers:
            wait_for_every_shard(writer)
        yield writers


@contextmanager
def keeping_writes(sharded, writers, change, *, is_planned):
    """Asserts that the change in the block loses no promised write, and prints the errors that the programs got."""
    starts = [len(writer.acknowledged) for writer in writers]
    yield
    for writer, start in zip(writers, starts, strict=True):
        wait_for_every_shard(writer)
        promised = [*writer.confirmed, *(writer.acknowledged[start:] if is_planned else ())]
        print(f"{change}: {writer.library} made {len(writer.acknowledged) - start} writes: {writer.new_errors()}")
        with sharded.client() as client:
            assert writer.lost(client, promised) == [], f"{writer.library} after {change}"
