"""A proxy on loopback in front of the tests' API server, which records its responses and can delay watches."""

import http.client
import ssl
import threading
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

from hack.infra.products import OPERATOR
from tests.support.http_proxy import serving


@dataclass
class Front:
    """A running proxy. `responses` has the headers of each response by the ID that its request has in the audit log."""

    url: str = ""
    responses: dict = field(default_factory=dict)
    _releases: dict = field(default_factory=dict)

    def operator_kubeconfig(self, plane, kube):
        """Returns a kubeconfig with which the operator reaches the API server through this proxy."""
        token = kube.kubectl("create", "token", OPERATOR.name, "--namespace", OPERATOR.namespace).strip()
        return plane.write_kubeconfig(plane.directory / "through-front", token, server=self.url)

    @contextmanager
    def delaying_watches(self, *kinds):
        """Holds back the events about these kinds until the block ends. Other requests are answered as usual."""
        release = threading.Event()
        self._releases = {kind.plural: release for kind in kinds}
        try:
            yield
        finally:
            release.set()

    def wait_while_delayed(self, target):
        url = urlsplit(target)
        if "watch" in parse_qs(url.query) and (release := self._releases.get(url.path.rpartition("/")[2])):
            release.wait()


@contextmanager
def api_front(plane):
    """Runs the proxy, and yields its `Front`."""
    front = Front()
    tls = ssl.create_default_context(cafile=plane.ca_certificate)

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            link = http.client.HTTPSConnection(plane.address, plane.port, context=tls)
            with closing(link), suppress(OSError, http.client.IncompleteRead):
                link.request(self.command, self.path, body, dict(self.headers))
                response = link.getresponse()
                front.responses[response.headers["Audit-Id"]] = response.headers
                self.send_response_only(response.status)
                for name, value in response.getheaders():
                    if name != "Transfer-Encoding":
                        self.send_header(name, value)
                self.end_headers()
                # A watch does not end, so each part of a response is passed on as it arrives.
                while part := response.read1():
                    front.wait_while_delayed(self.path)
                    self.wfile.write(part)

        do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = relay  # noqa: N815

    with serving(Handler) as front.url:
        yield front
