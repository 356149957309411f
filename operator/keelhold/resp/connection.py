"""Provides one connection to one Redis or Valkey server, and uses hiredis to parse the replies.

redis-py is not used, because failover needs three guarantees that redis-py does not give. A command is never sent twice
or on a new connection. A batch of commands goes out in one socket write. A closed socket is noticed even while the
connection is idle.
"""

import asyncio
import socket
import ssl
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self, cast

import hiredis

from keelhold.resp.errors import CertificateRejected, Lost, Rejected

Words = tuple[str | bytes | int, ...]
"""One command: its name followed by its arguments."""


class PackedCommands(NamedTuple):
    """Commands that are encoded once, in order to be sent many times."""

    data: bytes
    length: int

    @classmethod
    def of(cls, *commands: Words) -> Self:
        return cls(b"".join(hiredis.pack_command(cast(Any, command)) for command in commands), len(commands))


class Connection(asyncio.Protocol):
    """Sends batches of commands to one server, one batch at a time. It never reconnects."""

    def __init__(self, on_lost: Callable[[], None]) -> None:
        self.host, self.is_secure = "", False
        self._on_lost = on_lost
        self._reader = hiredis.Reader(
            replyError=Rejected, encoding="utf-8", errors="surrogateescape", notEnoughData=...
        )
        self._transport: asyncio.Transport | None = None
        self._replies: list[Any] = []
        self._expected = 0
        self._awaited: deque[bool] = deque()
        """One entry for each outstanding reply: True if a caller waits for the reply, and False to discard it."""
        self._answered: asyncio.Future[list[Any]] | None = None
        self._poll: tuple[int, list[Any], Callable[[list[Any]], None]] | None = None
        """The unfinished `poll`: the number of its commands, its replies so far, and its callback."""
        self.polled_at: float | None = None
        """The monotonic time at which `poll` sent the commands that the server has yet to answer, or else None."""
        self.snapshot: tuple[list[Any], float] | None = None
        """The replies that described the server at its demotion, and the monotonic time at which they expire.

        The server cannot be read while `is_busy` is True, so these replies are used instead.
        """
        self.extra_seconds = 0.0
        """The seconds to add to every timeout, because the server has recently been slow."""
        self.last_error = ""
        """The server's latest error reply, which may say why it then closed the connection."""
        self.has_unkillable_script = False
        """True if the server has refused to kill the script that blocks it now."""

    @classmethod
    async def open(cls, host: str, port: int, on_lost: Callable[[], None], tls: ssl.SSLContext | None = None) -> Self:
        """Returns a new connection to the server. `on_lost` is called if it drops while no caller waits for a reply."""
        _, connection = await asyncio.get_running_loop().create_connection(lambda: cls(on_lost), host, port, ssl=tls)
        connection.host, connection.is_secure = host, tls is not None
        return connection

    @classmethod
    async def over(
        cls, link: socket.socket, host: str, on_lost: Callable[[], None], tls: ssl.SSLContext | None
    ) -> Self:
        """Returns a connection as `open` does, but over a socket that the caller has connected to `host`."""
        _, connection = await asyncio.get_running_loop().create_connection(
            lambda: cls(on_lost), sock=link, ssl=tls, server_hostname=host if tls else None
        )
        connection.host, connection.is_secure = host, tls is not None
        return connection

    @property
    def is_open(self) -> bool:
        return self._transport is not None

    @property
    def is_busy(self) -> bool:
        """True if the server has yet to reply to a command that nobody waits for, such as one in `then` of `ask`."""
        return self.is_open and False in self._awaited

    async def ask(
        self, commands: Sequence[Words], timeout: float, *, then: Sequence[Words] = (), may_run_late: bool = False
    ) -> list[Any]:
        """Sends the commands and returns one reply for each. An error reply is returned as a `Rejected`, not raised.

        The commands in `then` are sent in the same write, but their replies are not awaited and are discarded. Raises
        `Lost` if the connection is closed or another call is in progress, `TimeoutError` after `timeout` plus
        `extra_seconds` seconds, and `Rejected` if the server refuses the client certificate.

        A timeout or a cancellation closes the connection, so that the server drops the commands that it has not read.
        With `may_run_late`, the connection stays open instead, and the late replies are discarded.
        """
        if self._transport is None or self._answered is not None:
            raise Lost("the connection to the server is closed or already in use")
        self._replies, self._expected = [], len(commands)
        self._answered = asyncio.get_running_loop().create_future()
        self._awaited.extend(True for _ in commands)
        self._awaited.extend(False for _ in then)
        self._transport.write(PackedCommands.of(*commands, *then).data)
        try:
            async with asyncio.timeout(timeout + self.extra_seconds):
                return await self._answered
        except BaseException:
            if may_run_late:
                self._awaited = deque(False for _ in self._awaited)
                self.snapshot = None  # It would be taken for the present state while the connection is busy.
            else:
                self.close()
            raise
        finally:
            self._answered = None

    async def run(self, commands: Sequence[Words], timeout: float) -> list[Any]:
        """Sends the commands and returns their replies as `ask` does, but raises the first error reply.

        All the commands are sent at once, so those after a rejected command still run.
        """
        replies = await self.ask(commands, timeout)
        for command, reply in zip(commands, replies, strict=True):
            if isinstance(reply, Rejected):
                raise Rejected(f"{command[0]!s}: {reply}")
        return replies

    def poll(self, commands: PackedCommands, on_replies: Callable[[list[Any]], None]) -> None:
        """Sends commands that only read, and later passes their replies to `on_replies`. It has no timeout.

        It does nothing if the connection is closed or any reply is outstanding. `ask` may be called at once.
        """
        if self._transport and not self._awaited and not self._poll:
            self._poll = (commands.length, [], on_replies)
            self._transport.write(commands.data)
            self.polled_at = time.monotonic()

    def close(self) -> None:
        if transport := self._transport:
            self._transport = None
            transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._reader.feed(data)
        try:
            while (reply := self._reader.gets()) is not ...:
                if isinstance(reply, Rejected):
                    self.last_error = str(reply)
                if self._poll:
                    self._add_to_poll(reply, *self._poll)
                elif not self._awaited or self._awaited.popleft():
                    self._replies.append(reply)
        except hiredis.ProtocolError:
            self.close()
            return
        if self._answered and not self._answered.done() and len(self._replies) >= self._expected:
            self._answered.set_result(self._replies)

    def _add_to_poll(
        self, reply: Any, expected: int, replies: list[Any], on_replies: Callable[[list[Any]], None]
    ) -> None:
        replies.append(reply)
        if len(replies) == expected:
            self._poll = self.polled_at = None
            on_replies(replies)

    def connection_lost(self, exc: Exception | None) -> None:
        is_unexpected = self._transport is not None  # If we closed the connection, `close` has cleared the transport.
        self._transport = None
        if self._answered and not self._answered.done():
            # With TLS 1.3, a server refuses a client certificate only after the client has finished the handshake.
            if isinstance(exc, ssl.SSLError) and "ALERT" in str(exc.reason):
                self._answered.set_exception(CertificateRejected("the server refused the TLS client certificate"))
            elif isinstance(exc, OSError) and not isinstance(exc, ConnectionError | ssl.SSLError):
                # TCP has given up on the network. That is no sign that the server has stopped.
                self._answered.set_exception(TimeoutError())
            else:
                self._answered.set_exception(Lost("the connection was closed"))
        elif is_unexpected:
            self._on_lost()
