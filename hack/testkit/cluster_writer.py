"""Writes numbered keys to a RedisCluster from a thread, and later counts which of them are lost."""

import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from itertools import count
from typing import Self

import redis
from redis.exceptions import RedisClusterException

from hack.testkit.handle import eventually
from hack.testkit.sharded import Sharded

_ERRORS = (redis.RedisError, RedisClusterException, OSError)
_WAIT_MS = 1000
_RETRY_SECONDS = 0.01


@dataclass
class ClusterWriter:
    """A context manager that writes as fast as one connection to each primary allows, with `WAIT` after each write."""

    cluster: Sharded
    quorum: int = 1
    prefix: str = "written"
    hash_tags: int | None = None
    """The number of hash tags that the keys share. Without it, they are spread over all slots."""
    acknowledged: list[int] = field(default_factory=list)
    confirmed: list[int] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)
    """How often each error reached the application, by the name of its class."""
    longest_wait: float = 0.0
    """The longest time between two acknowledged writes, in seconds."""

    def __enter__(self) -> Self:
        self._client, self._stop = self.cluster.client(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        return self.wait_for_writes()

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self._client.close()

    def wait_for_writes(self, number: int = 50) -> Self:
        """Waits until this many more writes are confirmed."""
        goal = len(self.confirmed) + number
        eventually(lambda: len(self.confirmed) >= goal, lambda: f"confirmed writes; the errors are {self.errors}")
        return self

    def lost(self, numbers: list[int]) -> list[int]:
        """Returns those of `acknowledged` or `confirmed` that the cluster does not have."""
        with self.cluster.client() as client:
            values = client.mget_nonatomic([self._key(number) for number in numbers])
        return [number for number, value in zip(numbers, values, strict=True) if value != str(number)]

    def _key(self, number: int) -> str:
        tag = f"{{{number % self.hash_tags}}}" if self.hash_tags else ""
        return f"{tag}{self.prefix}:{number}"

    def _run(self) -> None:
        last = time.monotonic()
        for number in count():
            if self._stop.is_set():
                return
            try:
                self._write(number)
            except _ERRORS as error:
                self.errors[type(error).__name__] += 1
                self._refresh()
            if self.acknowledged[-1:] == [number]:
                self.longest_wait, last = max(self.longest_wait, time.monotonic() - last), time.monotonic()

    def _write(self, number: int) -> None:
        # WAIT counts only for the connection that made the write, so both go to the primary in one pipeline.
        key = self._key(number)
        for _ in range(3):
            node = self._client.nodes_manager.get_node_from_slot(self._client.keyslot(key))
            pipeline = self._client.get_redis_connection(node).pipeline(transaction=False)
            pipeline.set(key, number)
            pipeline.wait(self.quorum, _WAIT_MS)
            reply, replicas = pipeline.execute(raise_on_error=False)
            if not isinstance(reply, redis.exceptions.MovedError):
                break
            self._client.nodes_manager.move_slot(reply)
        if isinstance(reply, Exception):
            raise reply
        self.acknowledged.append(number)
        if isinstance(replicas, int) and replicas >= self.quorum:
            self.confirmed.append(number)

    def _refresh(self) -> None:
        self._stop.wait(_RETRY_SECONDS)
        try:
            self._client.nodes_manager.initialize()
        except _ERRORS:
            self._client = self._new_client()

    def _new_client(self) -> redis.RedisCluster:
        """Returns a client that starts from the members' current addresses, or the old one if none responds."""
        try:
            return self.cluster.client(*addresses) if (addresses := self.cluster.addresses()) else self._client
        except _ERRORS:
            return self._client
