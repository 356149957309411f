"""Follows the member's role and files, and keeps the spools true to them. It never waits for the store."""

import logging
import shutil
from dataclasses import replace

from keelhold.archive import manifest
from keelhold.archive.server import Server, State
from keelhold.archive.spool import Broken, Identity, Spool
from keelhold.archive.task import Mounts, Task

logger = logging.getLogger(__name__)

_TIMEOUT = 2
# How far back a new timeline vouches for what its member got as a replica: past the old primary's last shipment.
_OVERLAP_SECONDS = 15
_LEAST_FREE_SHARE = 0.1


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
        self._latest: Identity | None = None
        self._manifest: manifest.Manifest | None = None

    @property
    def current(self) -> Spool | None:
        return next((spool for spool in self.spools if spool.identity.end is None), None)

    def has_new_files(self) -> bool:
        return self.current is not None and manifest.read(self._mounts.data) != self._manifest

    def look(self, task: Task) -> None:
        self.spools = [spool for spool in self.spools if spool.folder.exists()]
        # In this order: the files are this primary's only if it still is one afterwards.
        self._manifest = files = manifest.read(self._mounts.data)
        try:
            state = self._ask()
        except ConnectionRefusedError:
            self._end(is_intact=self._last is not None)
            self.is_primary, self._last = False, None
        except OSError:
            pass  # It is busy, or has closed its clients. Either says nothing of its role.
        else:
            self._follow(task, state, files)
        self._bound(task)

    def _ask(self) -> State:
        try:
            self._server = self._server or Server(self._host, self._mounts.password(), _TIMEOUT)
            if self.wants_rewrite and self.current:
                self.wants_rewrite = False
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
        if not (state.is_primary and files):
            return
        try:
            if spool := self.current:
                spool.follow(files)
                # The earlier answer, since only a manifest that was read after it lists all that came before it.
                if last and last.run_id == state.run_id and last.fields.get("aof_buffer_length") == "0":
                    spool.quiet_second = last.second - 1
            # After a full sync the manifest lists the former data until a rewrite has ended.
            elif last and last.is_primary and not _is_rewriting(last) and not _is_rewriting(state):
                identity = Identity(*mine, state.version, state.second, self._start(state))
                self.spools = [*self.spools, Spool.begin(self._mounts.data, identity, files)]
                logger.info("Began the timeline %s", self.spools[-1].folder.name)
        except Broken:
            logger.warning("A log file went before it could be held. The archive may have a gap")
            self._end(is_intact=True)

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
            if not (backlog := sum(each.backlog() for each in self.spools)):
                return
            usage = shutil.disk_usage(self._mounts.data)
            # The server's next rewrite needs room for another base.
            base_size = int(self._last.fields.get("aof_base_size", 0)) if self._last else 0
            is_tight = usage.free < usage.total * _LEAST_FREE_SHARE and usage.free < base_size + 2 * backlog
            if backlog > task.max_backlog or is_tight:
                logger.warning("Dropped %d bytes of %s, unsent. The archive has a gap", backlog, spool.folder.name)
                spool.identity = replace(spool.identity, end=0)
                spool.drop()


def destination_of(task: Task) -> str:
    return f"{task.store.get('endpoint', '')} {task.store['url']}/{task.namespace}/{task.redis}"


def _is_rewriting(state: State) -> bool:
    return "1" in (state.fields["aof_rewrite_in_progress"], state.fields["aof_rewrite_scheduled"])
