"""Accepts the clients' connections, and passes their commands to a `Session` within the limits.

Sentinel clients have one port in their configuration. So while a group moves between plaintext and TLS, that port must
serve both, and the first byte of a connection says which it is.
"""

import asyncio
import logging
import socket
import ssl
from contextlib import closing, suppress

from keelhold.sentinel.dialing import listening_context
from keelhold.sentinel.replies import Error, encode
from keelhold.sentinel.requests import MAX_COMMAND_BYTES, ProtocolError, parse_command
from keelhold.sentinel.session import Session
from keelhold.sentinel.settings import Mounts
from keelhold.sentinel.watcher import Watcher

logger = logging.getLogger(__name__)

MAX_CONNECTIONS = 2000
# A client that does not read is disconnected when this much is waiting for it, beyond the kernel's buffers.
_MAX_UNSENT_BYTES = 32 * 1024
_HANDSHAKE_SECONDS = 10.0
_KEEPALIVE_SECONDS = 60
_ACCEPT_RETRY_SECONDS = 0.1
_TLS_HANDSHAKE = b"\x16"
_FULL = encode(Error("ERR max number of clients reached"), 2)
_NEEDS_TLS = encode(Error("ERR this Sentinel accepts only TLS, because spec.tls.plaintext is Deny"), 2)


class Listener:
    """Serves the clients of one listening socket."""

    def __init__(self, watcher: Watcher, mounts: Mounts) -> None:
        self._watcher, self._mounts = watcher, mounts
        self._clients: set[asyncio.Task[None]] = set()

    async def run(self, server: socket.socket) -> None:
        """Accepts connections until it is cancelled."""
        server.setblocking(False)
        while True:
            try:
                link, _ = await asyncio.get_running_loop().sock_accept(server)
            except OSError as error:
                logger.warning("Cannot accept a connection: %s", error)
                await asyncio.sleep(_ACCEPT_RETRY_SECONDS)
                continue
            if len(self._clients) < MAX_CONNECTIONS:
                self._clients.add(task := asyncio.create_task(self._serve(link)))
                task.add_done_callback(self._clients.discard)
            else:
                with link, suppress(OSError):
                    link.send(_FULL)
            await asyncio.sleep(0)  # `sock_accept` does not yield while connections are waiting.

    async def _serve(self, link: socket.socket) -> None:
        with link, suppress(OSError):
            # A subscriber sends nothing for days, so only TCP can find out that its node is gone.
            link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, _KEEPALIVE_SECONDS)
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            is_secure, settings = await _first_byte(link) == _TLS_HANDSHAKE, self._mounts.settings()
            if settings.tls if is_secure else settings.plaintext:
                context = listening_context(self._mounts) if is_secure else None
                reader, writer = await _streams(link.detach(), context)
                with closing(writer):
                    await self._converse(reader, writer, is_secure=is_secure)
            elif not is_secure:
                link.recv(MAX_COMMAND_BYTES)  # Closing a socket with unread data would discard the reply.
                link.send(_NEEDS_TLS)

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, *, is_secure: bool) -> None:
        def send(data: bytes) -> None:
            if writer.transport.get_write_buffer_size() > _MAX_UNSENT_BYTES:
                writer.transport.abort()
            elif not writer.is_closing():
                writer.write(data)

        session, buffer = Session(self._watcher, self._mounts, send, is_secure=is_secure), b""
        self._watcher.listeners.add(session.announce)
        try:
            while not (session.has_quit or writer.is_closing()):
                if parsed := parse_command(buffer):
                    words, buffer = parsed[0], buffer[parsed[1] :]
                    if words:
                        await session.run(words)
                    await asyncio.sleep(0)  # A client that pipelines must not delay the others.
                elif data := await reader.read(MAX_COMMAND_BYTES):
                    buffer += data
                else:
                    return
        except ProtocolError as error:
            send(encode(Error(f"ERR Protocol error: {error}"), 2))
        finally:
            self._watcher.listeners.remove(session.announce)


async def _first_byte(link: socket.socket) -> bytes:
    """Waits for the client to send something, and returns the first byte without consuming it."""
    loop, is_readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(link, is_readable.set)
    try:
        await is_readable.wait()
    finally:
        loop.remove_reader(link)
    return link.recv(1, socket.MSG_PEEK)


class _SmallReads(asyncio.StreamReaderProtocol, asyncio.BufferedProtocol):
    """Reads a few kilobytes at a time. asyncio's usual 256 KiB for each connection would exceed the memory limit."""

    _buffer = bytearray(MAX_COMMAND_BYTES)  # All connections share it, because it is copied as soon as it is filled.

    def get_buffer(self, sizehint: int) -> memoryview:
        return memoryview(self._buffer)

    def buffer_updated(self, nbytes: int) -> None:
        self.data_received(bytes(self._buffer[:nbytes]))


async def _streams(descriptor: int, tls: ssl.SSLContext | None) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(limit=MAX_COMMAND_BYTES)
    transport, protocol = await loop.connect_accepted_socket(
        lambda: _SmallReads(reader),
        socket.socket(fileno=descriptor),
        ssl=tls,
        ssl_handshake_timeout=_HANDSHAKE_SECONDS if tls else None,
    )
    return reader, asyncio.StreamWriter(transport, protocol, reader, loop)
