"""Runs the Sentinel sidecar of a member's pod: `python -m keelhold.sentinel`."""

import argparse
import asyncio
import logging
import os
import resource
import signal
import socket
from asyncio.sslproto import SSLProtocol
from contextlib import suppress
from pathlib import Path

from keelhold.sentinel.listener import MAX_CONNECTIONS, Listener
from keelhold.sentinel.settings import PORT, Mounts
from keelhold.sentinel.watcher import Watcher

_TLS_BUFFER_BYTES = 16 * 1024
# After the pod's deletion, the nodes keep sending new clients here until their kube-proxy has synced.
_DRAIN_SECONDS = 1.5
_LONGEST_HANDOVER_SECONDS = 15.0
_HANDOVER_POLL_SECONDS = 0.1


async def serve(mounts: Mounts, address: str, server: socket.socket) -> None:
    """Answers clients on the socket until SIGTERM. `address` is the IP address of this pod."""
    watcher, is_stopping = Watcher(mounts, address), asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, is_stopping.set)
    async with asyncio.TaskGroup() as tasks:
        running = [tasks.create_task(watcher.run()), tasks.create_task(Listener(watcher, mounts).run(server))]
        await is_stopping.wait()
        await _await_handover(watcher, address)
        await asyncio.sleep(_DRAIN_SECONDS)
        for task in running:
            task.cancel()


async def _await_handover(watcher: Watcher, address: str) -> None:
    """Waits while this pod's member hands over to a replica, so that the subscribers here are told of the successor.

    Jedis would otherwise look for another Sentinel only after 5 s.
    """
    with suppress(TimeoutError):
        async with asyncio.timeout(_LONGEST_HANDOVER_SECONDS):
            while (roles := watcher.last_roles) and roles.primary.address == address:
                if not any(member.address != address for member in watcher.members):
                    return  # No other member is left to take over.
                await asyncio.sleep(_HANDOVER_POLL_SECONDS)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m keelhold.sentinel", description=__doc__)
    parser.add_argument("--root", type=Path, default=Path("/"), help="the directory that contains the mounts")
    parser.add_argument("--bind", default="", help="the address to listen on, instead of all addresses")
    options, address = parser.parse_args(), os.environ["POD_IP"]
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    # Some container runtimes allow only 1,024 open files unless the process asks for more.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    SSLProtocol.max_size = _TLS_BUFFER_BYTES  # The default is 256 KiB for each connection.
    has_both = not options.bind and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if has_both or ":" in address else socket.AF_INET
    server = socket.create_server((options.bind, PORT), family=family, dualstack_ipv6=has_both, backlog=MAX_CONNECTIONS)
    asyncio.run(serve(Mounts(options.root), address, server))


if __name__ == "__main__":
    main()
