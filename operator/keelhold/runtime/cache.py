"""Holds the watched objects in memory, so that reconcilers and failover loops can read them without an API call.

The watches fill the cache. The results of the operator's own writes are stored at once, without waiting for the watch.
Use the cache only from the event loop, unless you only call `get` or `keys`.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator

from keelhold.api.base import Json, Kind
from keelhold.runtime.objects import Key, uid_of, version_of
from keelhold.runtime.sharing import SharedParts

logger = logging.getLogger(__name__)

# A listener is called with an object's state before and after a change. None means that the object is not cached.
Listener = Callable[[Json | None, Json | None], None]

_TOMBSTONE_SECONDS = 60


class Cache:
    """Stores the newest known state of each watched object, and tells listeners about changes.

    Updates can arrive late and out of order, so the higher resourceVersion always wins. The cache can lag behind the
    API server, and lacks the objects that a watch's label selector excludes. So a miss does not prove that an object
    does not exist. All readers share the cached dicts, and different objects share their equal parts. So never change
    a cached object, or any part of it, in place.
    """

    def __init__(self) -> None:
        self._objects: defaultdict[Kind, dict[Key, Json]] = defaultdict(dict)
        self._listeners: defaultdict[Kind, list[Listener]] = defaultdict(list)
        self._write_listeners: defaultdict[Kind, list[Listener]] = defaultdict(list)
        self._tombstones: dict[str, tuple[int, float]] = {}
        self._parts = SharedParts()

    def get(self, kind: Kind, key: Key) -> Json | None:
        """Returns the cached object, or None if it is not in the cache."""
        return self._objects[kind].get(key)

    def keys(self, kind: Kind) -> list[Key]:
        """Returns a new list of the keys of all cached objects of a kind."""
        return list(self._objects[kind])

    def objects(self, kind: Kind) -> Iterator[Json]:
        """Iterates over the cached objects of a kind. Do not await during the iteration, because they can change."""
        return iter(self._objects[kind].values())

    def listen(self, kind: Kind, listener: Listener) -> Callable[[], None]:
        """Subscribes to the deletions and other changes of a kind's objects. Returns a function that unsubscribes.

        The listener is not called for the objects that are already cached, nor for one of our writes that `remember`
        stores before the watch delivers it (see `listen_to_writes`). If the listener raises, the error is only logged.
        """
        self._listeners[kind].append(listener)
        return lambda: self._listeners[kind].remove(listener)

    def listen_to_writes(self, kind: Kind, listener: Listener) -> Callable[[], None]:
        """Subscribes to the operator's own writes that `remember` stores. Returns a function that unsubscribes.

        The listener is called in the task that made the write. If the watch delivers a write before the API server's
        response does, the subscribers of `listen` are called instead.
        """
        self._write_listeners[kind].append(listener)
        return lambda: self._write_listeners[kind].remove(listener)

    def observe(self, kind: Kind, body: Json) -> None:
        """Stores a state that was read from the API server and calls the `listen` subscribers, if the state is new."""
        self._store(kind, body, self._listeners[kind])

    def remember(self, kind: Kind, body: Json) -> bool:
        """Stores the response to one of the operator's own writes. Returns True if that state was new to the cache.

        A new state is passed to the `listen_to_writes` subscribers. When the watch later delivers the same version, the
        cache ignores it.
        """
        return self._store(kind, body, self._write_listeners[kind])

    def _store(self, kind: Kind, body: Json, listeners: list[Listener]) -> bool:
        known = self.get(kind, Key.of(body))
        removed_version, _ = self._tombstones.get(uid_of(body), (0, 0.0))
        if version_of(body) <= max(removed_version, version_of(known) if known else 0):
            return False
        body["metadata"].pop("managedFields", None)  # This field is often more than half of an object's size.
        stored = self._parts.copy_of(body, known)
        self._objects[kind][Key.of(stored)] = stored
        self._notify(listeners, kind, known, stored)
        return True

    def forget(self, kind: Kind, body: Json, version: int | None = None) -> None:
        """Drops an object that was deleted or left the watch's label selector, and calls the `listen` subscribers.

        `version` is a resourceVersion at which the object had left the watch, and defaults to that of `body`. A cached
        state that is newer, such as a recreated object, is kept.
        """
        removed_version = version or version_of(body)
        self._add_tombstone(uid_of(body), removed_version)
        known = self.get(kind, Key.of(body))
        if known and version_of(known) <= removed_version:
            del self._objects[kind][Key.of(body)]
            self._notify(self._listeners[kind], kind, known, None)

    def sweep(
        self, kind: Kind, namespace: str | None, listed: set[Key], version: int, labels: dict[str, str] | None = None
    ) -> None:
        """Removes the cached objects that are missing from a complete list, which was taken at `version`.

        This is needed because no event reports an object that was deleted while the watch was down. `version` is the
        list's resourceVersion. `namespace` is the namespace that was listed, or None for all namespaces. If the list
        selected only the objects with some labels, pass those as `labels`.
        """
        selected = (labels or {}).items()
        for key, body in list(self._objects[kind].items()):
            is_missing = key not in listed and namespace in (None, key.namespace)
            if is_missing and body["metadata"].get("labels", {}).items() >= selected:
                self.forget(kind, body, version)

    def _add_tombstone(self, uid: str, version: int) -> None:
        """Records the resourceVersion at which an object was removed, so that a late update cannot bring it back.

        It also drops the records that are more than 60 seconds old.
        """
        now = time.monotonic()
        earlier, _ = self._tombstones.pop(uid, (0, 0.0))
        self._tombstones[uid] = (max(earlier, version), now)
        while now - self._tombstones[oldest := next(iter(self._tombstones))][1] > _TOMBSTONE_SECONDS:
            del self._tombstones[oldest]

    def _notify(self, listeners: list[Listener], kind: Kind, before: Json | None, after: Json | None) -> None:
        for listener in list(listeners):
            try:
                listener(before, after)
            except Exception:
                logger.exception("A cache listener failed while handling a change to a %s", kind.name)
