"""A live server that a new Redis takes its data from."""

from typing import Literal

from pydantic import Field

from keelhold.api.access import Host
from keelhold.api.base import Model
from keelhold.api.pod import Reference


class Sentinel(Model):
    master_name: str = Field(min_length=1, max_length=256)
    """The name under which it monitors the source."""
    credentials_secret: Reference | None = None
    """A Secret with Sentinel's own login. By default the source's, if Sentinel asks for one."""


class SourceTls(Model):
    ca_secret: Reference | None = None
    """A Secret whose `ca.crt` the source's certificate is checked with. By default this group's authorities."""


class External(Model):
    host: Host
    """The primary, or with `sentinel` a Sentinel. A short name is one in this namespace."""
    port: int | None = Field(default=None, ge=1, le=65535)
    """By default 6379, or 26379 with `sentinel`."""
    credentials_secret: Reference | None = None
    """A Secret with `password` or `redis-password`, and `username` unless that is `default`."""
    tls: SourceTls | None = None
    """Connect with TLS. This needs `spec.tls`, whose certificate is shown to the source."""
    sentinel: Sentinel | None = None
    """Ask a Sentinel for the primary, and follow its failovers."""
    cutover: Literal["Hold", "Immediate"] = "Hold"
    """`Hold` keeps following. `Immediate` pauses the source's writes for good, catches up, and starts this group."""

    @property
    def first_port(self) -> int:
        return self.port or (26379 if self.sentinel else 6379)


class ExternalStatus(Model):
    source: str
    """The address of the primary that is followed."""
    lag_bytes: int | None = None
    """How far behind the first member is, once it has had its full sync. It is refreshed twice a minute."""
