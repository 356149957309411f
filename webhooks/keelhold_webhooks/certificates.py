"""The webhooks' certificate where nobody else provides one.

The replicas share it through a Secret, and each runs this same loop, since admission must not wait for a
leader. A new certificate is trusted before it is served, and an old one is trusted until it expires. So a
renewal fails no call, whichever replica answers.
"""

import asyncio
import base64
import logging
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import NoReturn, Self
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from keelhold.api.base import Json
from keelhold.pki.issue import Identity, issue
from keelhold.pki.serving import ServingCertificate
from keelhold.runtime.client import Client
from keelhold.runtime.errors import ApiError, Conflict, NotFound
from keelhold.runtime.kinds import SECRET
from keelhold.runtime.objects import Key, dig

logger = logging.getLogger(__name__)

_LONGEST_INTERVAL = 10.0
_CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/{}webhookconfigurations/{}"


@dataclass(frozen=True)
class _Keyring:
    """The Secret's content."""

    current: Identity
    upcoming: Identity | None
    bundle: bytes

    @classmethod
    def from_secret(cls, secret: Json | None) -> Self | None:
        data = {key: base64.b64decode(value) for key, value in dig(secret, "data", default={}).items()}
        try:
            upcoming = Identity(data["next.crt"], data["next.key"]) if "next.crt" in data else None
            keyring = cls(Identity(data["tls.crt"], data["tls.key"]), upcoming, data["ca.crt"])
            x509.load_pem_x509_certificates(keyring.bundle)
            for identity in filter(None, (keyring.current, upcoming)):
                ServingCertificate().use(identity)
        except (KeyError, ValueError, OSError):
            return None
        return keyring

    def data(self) -> dict[str, str]:
        files = {"tls.crt": self.current.certificate, "tls.key": self.current.key, "ca.crt": self.bundle}
        if self.upcoming:
            files |= {"next.crt": self.upcoming.certificate, "next.key": self.upcoming.key}
        return {name: base64.b64encode(content).decode() for name, content in files.items()}


class SelfIssued:
    def __init__(self, client: Client, namespace: str, configuration: str, lifetime: timedelta) -> None:
        self.is_needed = True
        """False while no webhook is configured. An admin who has removed them must still be able to roll us."""
        self._client = client
        self._configuration = configuration
        self._secret = Key(namespace, f"{configuration}-webhook-certificate")
        self._lifetime = lifetime
        self._interval = min(_LONGEST_INTERVAL, lifetime.total_seconds() / 30)
        self._known: _Keyring | None = None
        self._published: tuple[bytes, float] = (b"", 0.0)

    async def keep(self, serving: ServingCertificate) -> NoReturn:
        last_fault = ""
        while True:
            try:
                if identity := await self._round():
                    serving.use(identity)
                last_fault = ""
            except Conflict:
                await asyncio.sleep(0.1)  # The other replica was first.
                continue
            except ApiError as error:
                if str(error) != last_fault:
                    logger.warning("Cannot keep the webhooks' certificate: %s", error)
                last_fault = str(error)
            await asyncio.sleep(self._interval if serving.identity else 1)

    async def _round(self) -> Identity | None:
        paths = [_CONFIGURATIONS.format(kind, self._configuration) for kind in ("mutating", "validating")]
        configurations = {}
        for path in paths:
            with suppress(NotFound):
                configurations[path] = await self._client.request("GET", path)
        hosts = sorted(
            {_host_of(webhook) for found in configurations.values() for webhook in found.get("webhooks", ())}
        )
        self.is_needed = bool(hosts)
        if not hosts:
            return None
        keyring = self._known = await self._share(hosts)
        bundle = base64.b64encode(keyring.bundle).decode()
        for path, configuration in configurations.items():
            stale = [
                w["clientConfig"]
                for w in configuration.get("webhooks", ())
                if w["clientConfig"].get("caBundle") != bundle
            ]
            for client_config in stale:
                client_config["caBundle"] = bundle
            if stale:
                await self._client.request("PUT", path, configuration)
                self._published = (b"", 0.0)
        if self._published[0] != keyring.bundle:
            self._published = (keyring.bundle, asyncio.get_running_loop().time())
        return keyring.current

    async def _share(self, hosts: list[str]) -> _Keyring:
        secret = await self._client.get(SECRET, self._secret)
        stored = _Keyring.from_secret(secret)
        # A Secret that is lost or damaged is put back from memory: the API server still trusts that one.
        keyring = self._next(stored or self._known, hosts)
        if secret is None:
            await self._client.create(SECRET, {"metadata": self._secret._asdict(), "data": keyring.data()})
        elif keyring != stored:
            await self._client.replace(SECRET, secret | {"data": keyring.data()})
        return keyring

    def _next(self, keyring: _Keyring | None, hosts: list[str]) -> _Keyring:
        if keyring is None or keyring.current.spent(time.time()) >= 1:
            first = issue(hosts, self._lifetime)
            logger.info("Issued a certificate for %s", ", ".join(hosts))
            return _Keyring(replace(first, authority=b""), None, first.authority)
        if keyring.upcoming:
            bundle, since = self._published
            # Each API server takes a moment to notice a new bundle.
            is_trusted = bundle == keyring.bundle and asyncio.get_running_loop().time() - since > 3 * self._interval
            return _Keyring(keyring.upcoming, None, keyring.bundle) if is_trusted else keyring
        if keyring.current.spent(time.time()) < 0.5 and keyring.current.names >= set(hosts):
            return keyring
        upcoming = issue(hosts, self._lifetime)
        logger.info("Issued the next certificate for %s", ", ".join(hosts))
        return _Keyring(
            keyring.current, replace(upcoming, authority=b""), _unexpired(keyring.bundle) + upcoming.authority
        )


def _host_of(webhook: Json) -> str:
    if service := webhook["clientConfig"].get("service"):
        return f"{service['name']}.{service['namespace']}.svc"
    return str(urlsplit(webhook["clientConfig"]["url"]).hostname)


def _unexpired(bundle: bytes) -> bytes:
    authorities = x509.load_pem_x509_certificates(bundle)
    return b"".join(a.public_bytes(Encoding.PEM) for a in authorities if a.not_valid_after_utc > datetime.now(UTC))
