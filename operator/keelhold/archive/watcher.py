"""Follows the member's role and files, and keeps the spools true to them. It never waits for the store."""

import logging
import shutil
import time

from keelhold.archive import manifest
from keelhold.archive.faults import Fault
from keelhold.archive.server import Server, State
from keelhold.archive.spool import Broken, Identity, Spool
from keelhold.archive.task import USER, Mounts, Task
from keelhold.replies import is_rewriting

logger = logging.getLogger(__name__)

_TIMEOUT = 2
# How far back a new timeline vouches for what its member got as a replica: past the old primary's last shipment.
_OVERLAP_SECONDS = 15
_LEAST_FREE_SHARE = 0.1
_REWRITE_INTERVAL = 60
# A file that the server has just replaced is let go within this, if the store answers.
_GRACE_SECONDS = 10


class Watcher:
    def __init__(self, mounts: Mounts, host: str) -> None:
        self.spools = Spool.left_on(mounts.data)
        """Oldest first. The list is replaced and never changed, for the other threads."""
        self.is_primary = False
        self.wants_rewrite = False
        self._mounts, self._host = mounts, host
        self._server: Server | None = None
        self._last: State | None = None
        self._following: tuple[str, int, int] | None = None
        """A run of the server, and the first and last second of its latest stretch in sync."""
        self._bad_log = 0
        self._rewrite_from = self._within_bound_at = time.monotonic()
        self._latest: Identity | None = None
        self._manifest: manifest.Manifest | None = None

    @property
    def current(self) -> Spool | None:
        return next((spool for spool in self.spools if spool.identity.end is None and not spool.is_dropped), None)

    def has_new_files(self) -> bool:
        try:
            return self.current is not None and manifest.read(self._mounts.data) != self._manifest
        except OSError:
            return False  # The next look reports it.

    def look(self, task: Task) -> None:
        self._bad_log = max([self._bad_log, *(spool.bad_log or 0 for spool in self.spools)])
        self.spools = [spool for spool in self.spools if not spool.is_dropped]
        # In this order: the files are this primary's only if it still is one afterwards.
        self._manifest = files = manifest.read(self._mounts.data)
        try:
            state = self._ask()
        except ConnectionRefusedError:
            self._end(is_intact=self._last is not None)
            self.is_primary, self._last = False, None
        except OSError as error:
            # Else it is busy, or has closed its clients. Either says nothing of its role.
            if str(error).startswith(("WRONGPASS", "NOAUTH", "NOPERM")):
                raise Fault("SourceFailed", f"the server refuses the user {USER}: restart the member") from None
        else:
            self._follow(task, state, files)
        finally:
            self._bound(task)

    def _ask(self) -> State:
        try:
            self._server = self._server or Server(self._host, self._mounts, _TIMEOUT)
            if self.wants_rewrite and self.is_primary and time.monotonic() >= self._rewrite_from:
                self.wants_rewrite, self._rewrite_from = False, time.monotonic() + _REWRITE_INTERVAL
                self._server.run("BGREWRITEAOF")
            return self._server.state()
        except OSError:
            if self._server:
                self._server.close()
            self._server = None
            raise

    def _follow(self, task: Task, state: State, files: manifest.Manifest | None) -> None:
        last, self._last, self.is_primary = self._last, state, state.is_primary
        self._note_following(state, last)
        mine = (destination_of(task), state.history, state.epoch, state.run_id)
        if spool := self.current:
            known = self._latest = spool.identity
            if not state.is_primary or (known.destination, known.history, known.epoch, known.run_id) != mine:
                self._end(is_intact=last is not None or known.run_id == state.run_id)
        if state.fields["aof_enabled"] != "1":  # During a full sync, or by an administrator's hand.
            self._end(is_intact=True)
            self._latest = self._following = None
        elif state.is_primary and files:
            try:
                self._extend(Identity(*mine, state.version, state.second, self._start(state)), state, last, files)
            except Broken:
                logger.warning("A log file went before it could be held. The archive may have a gap")
                self._end(is_intact=True)

    def _extend(self, identity: Identity, state: State, last: State | None, files: manifest.Manifest) -> None:
        if spool := self.current:
            spool.follow(files)
            # The earlier answer, since only a manifest that was read after it lists all that came before it.
            if last and last.run_id == state.run_id and last.fields.get("aof_buffer_length") == "0":
                spool.quiet_second = last.second - 1
        elif not (last and last.is_primary) or is_rewriting(last.fields) or is_rewriting(state.fields):
            pass  # After a full sync the manifest lists the former data until a rewrite has ended.
        elif self._bad_log in files.logs:
            self.wants_rewrite = True
        else:
            self.spools = [*self.spools, Spool.begin(self._mounts.data, identity, files)]
            self.wants_rewrite = False
            logger.info("Began the timeline %s", self.spools[-1].folder.name)

    def _note_following(self, state: State, last: State | None) -> None:
        if state.is_following:
            goes_on = last is not None and last.is_following and self._following is not None
            first = self._following[1] if goes_on and self._following else state.second + 1
            self._following = (state.run_id, first, state.second)

    def _start(self, state: State) -> int:
        """The first second that a new timeline can vouch for. Its base may then allow only a later one."""
        known = self._latest
        earlier = [known.start] if known and (known.run_id, known.epoch) == (state.run_id, state.epoch) else []
        if self._following and self._following[0] == state.run_id:
            _, first, last = self._following
            earlier.append(max(first, last - _OVERLAP_SECONDS))
        return min([state.second, *earlier])

    def _end(self, *, is_intact: bool) -> None:
        if spool := self.current:
            spool.end(is_intact=is_intact)
            logger.info("Ended the timeline %s", spool.folder.name)

    def _bound(self, task: Task) -> None:
        """The member's disk comes before the archive."""
        for spool in self.spools:
            backlog = sum(each.backlog() for each in self.spools)
            if backlog <= task.max_backlog:
                self._within_bound_at = time.monotonic()
            if not (backlog and self._is_too_much(backlog, task.max_backlog)):
                return
            logger.warning("Dropped the timeline %s with a backlog of %d bytes", spool.folder.name, backlog)
            spool.drop()

    def _is_too_much(self, backlog: int, most: int) -> bool:
        usage = shutil.disk_usage(self._mounts.data)
        # The server's next rewrite needs room for another base.
        base_size = int(self._last.fields.get("aof_base_size", 0)) if self._last else 0
        return (
            (usage.free < usage.total * _LEAST_FREE_SHARE and usage.free < base_size + 2 * backlog)
            or sum(spool.backlog(unsent=True) for spool in self.spools) > most
            or time.monotonic() - self._within_bound_at > _GRACE_SECONDS
        )


def destination_of(task: Task) -> str:
    return " ".join(
        [*(task.store.get(part, "") for part in ("endpoint", "account", "url")), task.namespace, task.redis]
    )
