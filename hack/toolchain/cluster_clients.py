"""Builds the program that writes through go-redis in cluster mode, for the tests of a RedisCluster."""

from pathlib import Path

from hack.toolchain.cache import fingerprint
from hack.toolchain.shell import ROOT
from hack.toolchain.tools import GoTool

SOURCES = ROOT / "e2e/cluster_clients"


def go_redis_cluster_writer() -> Path:
    """Returns the path of the program. Raises `Unavailable` if it cannot be built."""
    source = SOURCES / "go-redis"
    version = fingerprint(*map(Path.read_bytes, sorted(source.iterdir())))
    return GoTool("keelhold.io/e2e/go-redis-cluster", version, source=source).ensure()
