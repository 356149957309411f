"""Installs the client libraries of other languages into the cache, for the tests of the Sentinel protocol."""

import shutil
import sys
from pathlib import Path

from hack.toolchain.cache import CACHE, cached, fingerprint
from hack.toolchain.shell import ROOT, run
from hack.toolchain.tools import GoTool, Unavailable

SOURCES = ROOT / "e2e/sentinel_clients"


def go_redis_writer() -> Path:
    """Returns the path of the program that writes through go-redis. Raises `Unavailable` if it cannot be built."""
    source = SOURCES / "go-redis"
    version = fingerprint(*((source / name).read_bytes() for name in ("main.go", "go.mod", "go.sum")))
    return GoTool("keelhold.io/e2e/go-redis", version, source=source).ensure()


def java_class_path() -> str:
    """Returns the class path of Jedis, Lettuce and the programs that use them. Raises `Unavailable` without a JDK."""
    if not (shutil.which("mvn") and shutil.which("javac")):
        raise Unavailable("Jedis and Lettuce need Maven and a JDK of version 17 or later on PATH")
    source = SOURCES / "java"
    files = sorted(source.iterdir())

    def install(draft: Path) -> None:
        print("Installing Jedis and Lettuce", file=sys.stderr)
        shutil.copytree(source, draft)
        run("mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies", "-DoutputDirectory=.", cwd=draft)
        run("javac", "-cp", "*", *(path.name for path in files if path.suffix == ".java"), cwd=draft)

    folder = cached(CACHE / "tools" / f"java-clients-{fingerprint(*map(Path.read_bytes, files))}", install)
    return f"{folder}:{folder}/*"
