"""Serves the kubelet's side of `exec` and port forwarding for the pods of the fake node, on loopback.

The real API server authorizes each request and passes the WebSocket on, as it would to a kubelet.
"""

import asyncio
import ssl
import sys
import threading
from contextlib import contextmanager
from datetime import timedelta
from subprocess import PIPE

from aiohttp import WSMsgType, web

from hack.infra.kube import NODE
from keelhold.cli.pods import CHANNEL_PROTOCOL
from keelhold.pki.contexts import context_of
from keelhold.pki.issue import issue
from keelhold.runtime.kinds import POD

_LOOPBACK = "127.0.0.1"


class Kubelet:
    def __init__(self, kube, node):
        self._kube, self._node = kube, node
        self.cut_after = None
        """If this is set, a connection is dropped once it has carried this many bytes in one direction."""

    async def exec(self, request):
        pod = self._kube.get(POD, request.match_info["namespace"], request.match_info["pod"])
        _, *arguments = request.query.getall("command")
        command = [sys.executable, *arguments, f"--root={self._node.root_of(pod)}"]
        process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE)
        return await self._relay(request, process.stdout, process.stdin, b"\x01", [b"\x01"])

    async def port_forward(self, request):
        pod = self._kube.get(POD, request.match_info["namespace"], request.match_info["pod"])
        port = int(request.query["port"])
        reader, writer = await asyncio.open_connection(pod["status"]["podIP"], port)
        greetings = [channel + port.to_bytes(2, "little") for channel in (b"\x00", b"\x01")]
        return await self._relay(request, reader, writer, b"\x00", greetings)

    async def _relay(self, request, reader, writer, channel, greetings):
        link = web.WebSocketResponse(protocols=[CHANNEL_PROTOCOL])
        await link.prepare(request)
        for greeting in greetings:
            await link.send_bytes(greeting)

        def is_cut(count):
            return self.cut_after is not None and count > self.cut_after

        async def inward():
            count = 0
            async for frame in link:
                if frame.type is not WSMsgType.BINARY or is_cut(count := count + len(frame.data)):
                    return
                writer.write(frame.data[1:])
                await writer.drain()

        async def outward():
            count = 0
            while (data := await reader.read(2**15)) and not is_cut(count := count + len(data)):
                await link.send_bytes(channel + data)

        both = [asyncio.create_task(inward()), asyncio.create_task(outward())]
        await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
        for task in both:
            task.cancel()
        await asyncio.gather(*both, return_exceptions=True)
        writer.close()
        request.transport and request.transport.close()
        return link


@contextmanager
def _nodes_for_pods(kube, node, namespace, port):
    """Gives each new pod of the namespace a Node, from which the API server learns where the pod's kubelet is.

    The Node is created before the pod is bound, because a client may connect as soon as the pod runs.
    """
    created = set()
    status = {
        "addresses": [{"type": "InternalIP", "address": _LOOPBACK}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
        "conditions": [{"type": "Ready", "status": "True"}],
    }

    def create(pod, host):
        if pod.namespace == namespace and host not in created:
            kube.create(NODE, None, host, status=status)
            created.add(host)

    node.before_binding = create
    try:
        yield
    finally:
        with node.resting():
            node.before_binding = None
        for host in created:
            kube.delete(NODE, None, host)


@contextmanager
def serving_kubelet(kube, node, namespace):
    """Yields a `Kubelet` that serves the pods that one namespace gets during the block."""
    kubelet, loop = Kubelet(kube, node), asyncio.new_event_loop()
    app = web.Application()
    app.router.add_get("/exec/{namespace}/{pod}/{container}", kubelet.exec)
    app.router.add_get("/portForward/{namespace}/{pod}", kubelet.port_forward)
    runner, identity = web.AppRunner(app, shutdown_timeout=1), issue([_LOOPBACK], timedelta(days=1))
    tls = context_of(ssl.PROTOCOL_TLS_SERVER, identity.certificate, identity.key)
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.TCPSite(runner, _LOOPBACK, 0, ssl_context=tls).start())
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        with _nodes_for_pods(kube, node, namespace, runner.addresses[0][1]):
            yield kubelet
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
