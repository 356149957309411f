"""Which connections the nodes have seen, from their kernels' tracking."""

import re
from pathlib import Path
from typing import NamedTuple

from hack.localcluster import cgroups
from hack.localcluster.layout import NODES

# The reply comes from the pod that a Service led to, which is what a NetworkPolicy is held against.
_ENTRY = re.compile(r"^ipv4 +\d+ (tcp|udp) .*? src=(\S+) .*? src=(\S+) dst=\S+ sport=(\d+)", re.MULTILINE)


class Flow(NamedTuple):
    protocol: str
    source: str
    destination: str
    port: int


def flows() -> set[Flow]:
    """Those that are open, or were within the last ten seconds."""
    tables = (Path(f"/proc/{cgroups.first_process(node)}/net/nf_conntrack").read_text() for node in NODES)
    found = (entry for table in tables for entry in _ENTRY.findall(table))
    return {Flow(protocol.upper(), source, destination, int(port)) for protocol, source, destination, port in found}
