"""Drives the temporary server in which a Job loads the data of one shard after another.

Only a server can replay an AOF, or read every type of key. This one runs in the Job's other container, with the
members' image and no TCP port. The two containers share the scratch folder. `keelhold.redis.manifests.jobs` has the
script that starts the server when this module asks for it.
"""

import binascii
import errno
import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import Any

from keelhold.archive import manifest, restore
from keelhold.archive.faults import Fault, Refusal
from keelhold.archive.server import Connection, ServerError
from keelhold.archive.targets import RestorePlan
from keelhold.archive.task import SOCKET_FILE, START_FILE, STOP_FILE, STOPPED_FILE
from keelhold.reasons import Reason
from keelhold.resp.replies import READ_FULL_STAMP, Fields, full_stamp, key_count
from keelhold.resp.slots import READ_MARKER, SLOT_COUNT, SlotMarker, Slots

_START_SECONDS = 900  # The node may have to pull the server's image first.
_KEYS_AT_ONCE = 5000
_DUMP_FILE = "dump.rdb"
_LOGS = "see the logs of the Job's container redis"


def slot_of(key: bytes) -> int:
    """Returns the hash slot of a key, which is that of its hash tag if it has one."""
    start = key.find(b"{") + 1
    if start and (end := key.find(b"}", start)) > start:
        key = key[start:end]
    return binascii.crc_hqx(key, 0) % SLOT_COUNT


class ScratchServer:
    """Holds the data of one source shard, or the merged parts of the new shard. Get it from `scratch_server`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._connection: Connection | None = None

    def start(self, databases: int) -> None:
        """Has the server started with this number of databases, and connects to it."""
        draft = self._folder / f"{START_FILE}.new"
        draft.write_text(str(databases))
        draft.rename(self._folder / START_FILE)
        deadline = time.monotonic() + _START_SECONDS
        while (link := self._connect()) is None:
            if (self._folder / STOPPED_FILE).exists() or time.monotonic() > deadline:
                raise Fault(Reason.JOB_FAILED, f"the Job's temporary server did not start; {_LOGS}")
            time.sleep(0.02)
        self._connection = Connection(link, encoding=None)
        # A backup's number of keys includes those that have expired since it was taken.
        self._run("DEBUG", "SET-ACTIVE-EXPIRE", 0)

    def stop(self) -> None:
        (self._folder / STOP_FILE).touch()
        if self._connection:
            with suppress(OSError), self._connection:
                self._connection.run("SHUTDOWN", "NOSAVE")

    def load(self, plan: RestorePlan) -> int:
        """Downloads the plan's data, and replaces the server's data with it. Returns the Unix second of that data."""
        self.clear()
        files = self._folder / manifest.FOLDER
        files.mkdir()
        second = restore.download(files, plan)
        (files / manifest.NAME).write_text(manifest.RESTORED_CONTENT)
        self._run("DEBUG", "LOADAOF")
        shutil.rmtree(files)
        return second

    def clear(self) -> None:
        self._run("FLUSHALL", "SYNC")
        self._run("FUNCTION", "FLUSH", "SYNC")
        self._run("CONFIG", "RESETSTAT")

    def failed_commands(self) -> int:
        """Returns how many commands of the AOF that was loaded last had an error, and so no effect."""
        return int(Fields(self._run("INFO", "stats").decode())["unexpected_error_replies"])

    def slot_marker(self) -> SlotMarker | None:
        return SlotMarker.parse(self._call(READ_MARKER))

    def write_slot_marker(self, marker: SlotMarker) -> None:
        self._run(*marker.command)

    def dataset_id(self) -> str | None:
        """Returns the dataset ID in the stamp of the data, or None if the data has no stamp."""
        stamp = full_stamp(self._call(READ_FULL_STAMP))
        return stamp.history if stamp else None

    def key_count(self) -> int:
        return key_count(self._run("INFO", "keyspace").decode())

    def other_databases(self) -> list[int]:
        """Returns the numbers of the databases, except 0, that hold a key which has not expired."""
        found = []
        for name in Fields(self._run("INFO", "keyspace").decode()):
            if number := int(name.removeprefix("db")):
                self._run("SELECT", number)
                if self._run("RANDOMKEY") is not None:
                    found.append(number)
                else:
                    self._run("FLUSHDB", "SYNC")  # A member could not load even an expired key of this database.
        self._run("SELECT", 0)
        return found

    def keep_only(self, slots: Slots) -> None:
        """Deletes the keys of database 0 that are in any other slot."""
        kept, cursor = frozenset(slots), b"0"
        while True:
            cursor, keys = self._run("SCAN", cursor, "COUNT", _KEYS_AT_ONCE)
            if foreign := [key for key in keys if slot_of(key) not in kept]:
                self._run("DEL", *foreign)
            if cursor == b"0":
                return

    def save(self, name: str) -> Path:
        """Saves the server's data as an RDB file with this name in the scratch folder, and returns its path."""
        self._run("SAVE")
        return (self._folder / _DUMP_FILE).rename(self._folder / name)

    def merge(self, file: Path) -> None:
        """Adds the keys and functions of an RDB file to the server's data, and deletes the file.

        A function library in the file replaces one of the same name.
        """
        dump = file.rename(self._folder / _DUMP_FILE)
        self._run("DEBUG", "RELOAD", "NOSAVE", "NOFLUSH", "MERGE")
        dump.unlink()

    def _connect(self) -> socket.socket | None:
        link = socket.socket(socket.AF_UNIX)
        try:
            with chdir(self._folder):  # The path of a socket is limited to about 100 bytes.
                link.connect(SOCKET_FILE)
        except (FileNotFoundError, ConnectionRefusedError):
            link.close()
            return None
        return link

    def _call(self, command: tuple[str | int, ...]) -> str | None:
        """Returns the text that a function replies with, or None if the data lacks the function."""
        assert self._connection
        try:
            reply = self._connection.run(*command)
        except ServerError as error:
            if str(error).startswith("ERR"):
                return None
            raise _stopped() from None
        return reply.decode(errors="replace") if isinstance(reply, bytes) else None

    def _run(self, *command: str | bytes | int) -> Any:
        assert self._connection
        try:
            return self._connection.run(*command)
        except OSError as error:
            if not str(error).startswith("ERR"):
                raise _stopped() from None
            if command == ("SAVE",):
                raise _scratch_full() from None
            message = (
                f"the Job's temporary server could not load the data; {_LOGS}, and check that spec.image is not older "
                "than the source's image and that spec.modules has the source's modules"
            )
            raise Refusal(Reason.JOB_FAILED, message) from None


@contextmanager
def scratch_server(folder: Path) -> Iterator[ScratchServer]:
    """Yields the server, which has not started yet. Its container ends with the block, so that the pod can end."""
    server = ScratchServer(folder)
    try:
        yield server
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise _scratch_full() from None
        raise
    finally:
        server.stop()


def _stopped() -> Fault:
    return Fault(Reason.JOB_FAILED, f"the Job's temporary server stopped while it was working on the data; {_LOGS}")


def _scratch_full() -> Fault:
    return Fault(Reason.VOLUME_FAILED, "the Job cannot write to its emptyDir; check the free disk space on its node")
