"""Runs `make bench-archive`, which measures the sidecar, a backup, a restore and encryption.

It also has the trial `restore`.

The baseline for a backup is the CLI's `--rdb`, and for a restore it is the time that the server takes to load the data.
Both use plain processes and an S3 server of their own, and no cluster.
"""

import argparse
import os
import random
import resource
import secrets
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, cast

import hiredis
from pyrage import x25519

from hack.bench.lab import Lab
from hack.bench.processes import cpu_seconds, peak_megabytes
from hack.bench.report import Baseline, Row, line
from hack.infra.s3 import S3Server
from hack.tasks import exit_with
from hack.testkit.handle import eventually
from hack.testkit.standalone import Standalone
from hack.toolchain.shell import ToolError, run
from hack.toolchain.tools import program
from keelhold.archive import catalog

_RATE = 20_000
_BATCHES_A_SECOND = 50
_VALUE_BYTES = 1000
_ROUNDS = 3
_ENCRYPTION_ROUNDS = 7
_MEGABYTES = (100, 1000)
_WRITE_SECONDS = 60
_WRITE_BYTES = 100
_TARGETS: dict[str, dict[str, Any]] = {"a backup": {"from_backup": True}, "the archive": {}}

_NewMember = Callable[[str], Standalone]
"""A function that takes an address, and returns a member with an empty volume. All such members share one bucket."""


def bench(
    megabytes: Sequence[int], engines: Sequence[str], seconds: int, write_bytes: int, only_encryption: bool = False
) -> None:
    for engine, size in product(engines, megabytes):
        if not only_encryption:
            for row in _measure(engine, size, seconds, write_bytes, _compare_backups, _ROUNDS):
                print(f"  {line(row.cells())}", flush=True)
        _compare_encryption(engine, size, seconds, write_bytes)


def restore(lab: Lab) -> Iterator[Row]:
    """Measures the same restores as `make bench-archive`."""
    for engine, size in product(lab.engines, _MEGABYTES):
        yield from _measure(engine, size, _WRITE_SECONDS, _WRITE_BYTES, _back_up, lab.slow_rounds)


def _measure(
    engine: str, megabytes: int, seconds: int, write_bytes: int, back_up: Callable[[Standalone], object], rounds: int
) -> list[Row]:
    """Fills a server, archives it, backs it up with `back_up`, and restores it. Returns the rows of the restores."""
    print(case := f"{engine}, {megabytes:,} MB", flush=True)
    with _bucket(engine) as member:
        with member("127.76.0.1") as source:
            _fill(source, megabytes)
            _ship(source, seconds, write_bytes)
            back_up(source)
            _ship_past_backups(source)
            keys = source.client.dbsize()
        return [
            _restore(member, f"Restore of {title}, {case}", target, keys, rounds) for title, target in _TARGETS.items()
        ]


@contextmanager
def _bucket(engine: str) -> Iterator[_NewMember]:
    with tempfile.TemporaryDirectory(prefix="keelhold-bench-") as folder, S3Server(Path(folder, "s3")) as s3:
        yield lambda address: Standalone(Path(folder, secrets.token_hex(4)), address, engine, s3, "bench")


def _compare_encryption(engine: str, megabytes: int, seconds: int, write_bytes: int) -> None:
    """Prints what encryption adds to a backup and to the restores. Runs with and without it take turns."""
    print(f"{engine}, {megabytes:,} MB, without and with encryption (load {os.getloadavg()[0]:.1f})", flush=True)
    key = str(x25519.Identity.generate())

    def back_up(number: int, key: str | None) -> dict[str, float]:
        began, (took, memory) = _children_cpu(), _back_up(_encrypting(source, key), number)
        measures = {"seconds": took, "CPU seconds": _children_cpu() - began, "peak MB": memory}
        if number:
            source.run("delete", id=source.history, backup=f"bench-{number}")
        return measures

    def restore_once(title: str, _number: int, key: str | None) -> dict[str, float]:
        done = _restore_once(_encrypting(member("127.76.0.2"), key), title, _TARGETS[title], keys)
        download = {"seconds of the download": done.fetch, "its CPU seconds": done.cpu, "its peak MB": done.memory}
        return {"seconds with the server's load": done.fetch + done.load} | download

    with _bucket(engine) as member:
        with member("127.76.0.1") as source:
            _fill(source, megabytes)
            _ship(_encrypting(source, key), seconds, write_bytes)
            _take_turns("Backup", back_up, key)
            # Each change of the folder begins a new timeline, so both archives are made from the same files.
            for each in (None, key):
                _ship_past_backups(_encrypting(source, each))
            keys = source.client.dbsize()
        for title in _TARGETS:
            _take_turns(f"Restore of {title}", partial(restore_once, title), key)


def _encrypting(member: Standalone, key: str | None) -> Standalone:
    """Makes the member use the folder for encrypted data and this key or, with None, the folder for plain data."""
    store = {name: value for name, value in member.task.store.items() if name != "encryption"}
    member.task = replace(member.task, store=store, redis="encrypted" if key else "plain")
    if key:
        member.use_keys(key)
    member.ask()
    return member


def _take_turns(title: str, measure: Callable[[int, str | None], dict[str, float]], key: str) -> None:
    """Calls `measure` in pairs, without the key and with it. Prints the medians, and the median change in a pair."""
    # The order alternates, so that neither side always runs on the caches that the other has warmed.
    pairs = [
        {each: measure(number, each) for each in ((key, None) if number % 2 else (None, key))}
        for number in range(_ENCRYPTION_ROUNDS)
    ]
    for name in pairs[0][key]:
        plain, encrypted = (statistics.median(pair[each][name] for pair in pairs) for each in (None, key))
        added = sorted(pair[key][name] / pair[None][name] - 1 for pair in pairs)
        print(
            f"  {title}, {name}: {plain:.2f} without, {encrypted:.2f} with; "
            f"{statistics.median(added):+.0%} (the pairs range from {added[0]:+.0%} to {added[-1]:+.0%})",
            flush=True,
        )


def _children_cpu() -> float:
    """Returns the CPU seconds of the child processes that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class _Restored(NamedTuple):
    fetch: float
    """The seconds of the download, which used `cpu` seconds of CPU and `memory` MB to write `size` bytes."""
    cpu: float
    memory: float
    size: int
    load: float
    """The seconds in which the server loaded the files."""


def _restore_once(copy: Standalone, title: str, target: dict[str, Any], keys: int) -> _Restored:
    """Downloads the target and loads it in a server. Raises `ToolError` if keys are missing."""
    with copy:
        began, (fetch, memory) = _children_cpu(), _run(copy, "restore", owner="bench", **target)
        cpu, load = _children_cpu() - began, _timed(copy.boot)
        if (loaded := copy.client.dbsize()) != keys:
            raise ToolError(f"{title}: the server loaded {loaded} keys instead of {keys}")
    size = sum(path.stat().st_size for path in copy.mounts.data.glob("*/*"))
    run("rm", "-r", copy.mounts.root)
    return _Restored(fetch, cpu, memory, size, load)


def _restore(member: _NewMember, title: str, target: dict[str, Any], keys: int, rounds: int) -> Row:
    """Downloads the target and loads it in a server, several times. Raises `ToolError` if keys are missing."""
    runs = [_restore_once(member("127.76.0.2"), title, target, keys) for _ in range(rounds)]
    fetch, load = statistics.median(each.fetch for each in runs), statistics.median(each.load for each in runs)
    peak, size = max(each.memory for each in runs), runs[-1].size
    disk = statistics.median(_disk_seconds(size) for _ in range(rounds))
    print(
        f"  {title}: {fetch:.2f} s to download; peak memory {peak:.0f} MB; "
        f"only writing and syncing its {size / 1e6:,.0f} MB: {disk:.2f} s",
        flush=True,
    )
    return Row(title, fetch + load, "s", Baseline("The server's load alone", load))


def _disk_seconds(size: int) -> float:
    """Returns the time to write this many bytes to a new file and sync it, which a restore must also do."""
    block = os.urandom(2**20)
    with tempfile.TemporaryFile() as file:
        began = time.monotonic()
        for written in range(0, size, len(block)):
            file.write(block[: size - written])
        file.flush()
        os.fsync(file.fileno())
        return time.monotonic() - began


def _value(chance: random.Random, size: int) -> bytes:
    """Returns random hexadecimal digits, which compress to about half their size."""
    return chance.randbytes(size // 2).hex().encode()


def _fill(source: Standalone, megabytes: int) -> None:
    source.boot()
    source.promote()
    chance = random.Random(1)
    for batch in range(megabytes):
        source.client.mset({f"key:{batch}:{number}": _value(chance, _VALUE_BYTES) for number in range(1000)})
    _await_rewrites(source)
    source.client.bgrewriteaof()
    _await_rewrites(source)


def _await_rewrites(source: Standalone) -> None:
    busy = ("aof_rewrite_in_progress", "aof_rewrite_scheduled")
    eventually(lambda: not any(map(source.client.info("persistence").get, busy)), "the rewrite", 600)


def _through(source: Standalone) -> int:
    """Returns the last Unix second that the archive can restore, or 0."""
    return max((window.last for each in catalog.timelines_of(source.store) if (window := each.window)), default=0)


def _ship(source: Standalone, seconds: int, write_bytes: int) -> None:
    """Runs the sidecar under write load, and prints the archive's lag and the sidecar's CPU and memory use."""
    sidecar, through = source.start("ship"), partial(_through, source)
    eventually(through, "the first base", 600)
    lags, began, spent = [], time.time(), cpu_seconds(sidecar.pid)
    with _load(source, write_bytes) as batches:
        while time.time() < began + seconds:
            time.sleep(0.1)
            # The lag is the age of the oldest write that cannot be restored yet.
            lags.append(time.time() - max(through() + 1, began))
        elapsed, spent = time.time() - began, cpu_seconds(sidecar.pid) - spent
    eventually(lambda: through() > began + elapsed, "the last write")
    print(
        f"  sidecar, at {len(batches) * _RATE / _BATCHES_A_SECOND / elapsed:,.0f} writes a second: a write can be "
        f"restored after at most {max(lags):.1f} s; {spent / elapsed:.1%} of a core; "
        f"peak memory {peak_megabytes(sidecar.pid):.0f} MB",
        flush=True,
    )
    sidecar.kill()
    _await_rewrites(source)


@contextmanager
def _load(source: Standalone, write_bytes: int) -> Iterator[list[int]]:
    """Sends writes at a fixed rate during the block. Yields a list that gets an entry for each batch sent."""
    chance, size = random.Random(2), _RATE // _BATCHES_A_SECOND
    commands = (("SET", f"hot:{number}", _value(chance, write_bytes)) for number in range(_RATE))
    packed = [hiredis.pack_command(cast(Any, command)) for command in commands]
    done, sent = threading.Event(), list[int]()

    def write() -> None:
        link, began = source.client.connection_pool.get_connection(), time.monotonic()
        link.send_command("CLIENT", "REPLY", "OFF")
        while not done.wait(began + len(sent) / _BATCHES_A_SECOND - time.monotonic()):
            first = len(sent) % _BATCHES_A_SECOND * size
            link.send_packed_command([b"".join(packed[first : first + size])], check_health=False)
            sent.append(size)

    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield sent
    finally:
        done.set()
        thread.join()


def _back_up(source: Standalone, number: int = 0) -> tuple[float, float]:
    return _run(source, "backup", id=source.history, backup=f"bench-{number}", hosts=[source.address])


def _compare_backups(source: Standalone) -> None:
    client, dump = program(f"{source.task.engine.lower()}-cli"), source.mounts.root / "dump.rdb"
    plain, ours = [], []
    for number in range(_ROUNDS):
        plain.append(_timed(partial(run, client, "-h", source.address, "--rdb", dump)))
        dump.unlink()
        took, memory = _back_up(source, number)
        ours.append(took)
    theirs, took = statistics.median(plain), statistics.median(ours)
    print(
        f"  backup: {took:.2f} s; baseline, --rdb: {theirs:.2f} s; ratio {took / theirs:.2f}; "
        f"peak memory {memory:.0f} MB",
        flush=True,
    )


def _ship_past_backups(source: Standalone) -> None:
    """Lets the archive pass the newest backup. Otherwise the restore of the archive would use that backup."""
    sidecar = source.start("ship")
    done = time.time()
    eventually(lambda: _through(source) > done, "the archive", 600)
    sidecar.kill()


def _run(member: Standalone, command: str, **fields: Any) -> tuple[float, float]:
    """Runs an archive command, and returns its seconds, including Python's startup, and its peak memory in MB."""
    member.ask(**fields)
    began, process, peak = time.monotonic(), member.start(command), 0.0
    while process.poll() is None:
        peak = max(peak, peak_megabytes(process.pid))
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.02)
    if process.returncode:
        raise ToolError(member.log(command))
    return time.monotonic() - began, peak


def _timed(action: Callable[[], object]) -> float:
    began = time.monotonic()
    action()
    return time.monotonic() - began


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, nargs="+", default=_MEGABYTES)
    parser.add_argument("--engines", nargs="+", choices=("Valkey", "Redis"), default=("Valkey", "Redis"))
    parser.add_argument("--seconds", type=int, default=_WRITE_SECONDS, help="how long to write to the archive")
    parser.add_argument("--write-bytes", type=int, default=_WRITE_BYTES, help="the size of each value that is written")
    parser.add_argument("--only-encryption", action="store_true", help="measure only what encryption adds")
    exit_with(lambda: bench(**vars(parser.parse_args())))
