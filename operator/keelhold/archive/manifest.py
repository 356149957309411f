"""The server's own list of its append-only files."""

from pathlib import Path
from typing import NamedTuple

FOLDER = "appendonlydir"
NAME = "appendonly.aof.manifest"
FIRST_BASE = "appendonly.aof.1.base.rdb"
FIRST_LOG = "appendonly.aof.1.incr.aof"
# With `appendonly yes`, a server ignores a lone RDB file, starts empty, and then overwrites it.
OF_A_RESTORE = f"file {FIRST_BASE} seq 1 type b\nfile {FIRST_LOG} seq 1 type i\n"


class Manifest(NamedTuple):
    base: Path
    logs: dict[int, Path]
    """By their numbers, in order. The base holds everything before the first, and only the last still grows."""


def read(data: Path) -> Manifest | None:
    """None while it lacks a base or a log, as before the first rewrite has ended."""
    folder = data / FOLDER
    try:
        lines = [line.split() for line in (folder / NAME).read_text().splitlines() if not line.startswith("#")]
    except FileNotFoundError:
        return None
    entries = [dict(zip(words[::2], words[1::2], strict=False)) for words in lines if words]
    bases = [folder / entry["file"] for entry in entries if entry["type"] == "b"]
    logs = {int(entry["seq"]): folder / entry["file"] for entry in entries if entry["type"] == "i"}
    return Manifest(bases[0], dict(sorted(logs.items()))) if bases and logs else None
