"""Makes running servers load the stored certificates, and remembers which version each server has loaded."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from keelhold.redis import names
from keelhold.redis.manifests.certificates import TRUST_FILE, Certificates
from keelhold.redis.members.pods import MemberPod
from keelhold.redis.servers.interface import ServerSet
from keelhold.redis.servers.states import FeatureStates
from keelhold.resp.errors import Lost, Rejected

RECHECK_SECONDS = 1.0
_REFRESH_INTERVAL_SECONDS = 10


@dataclass
class _TlsState:
    loaded: dict[str, str] = field(default_factory=dict)
    """The `Certificates.proof_file` that each server process has loaded, by run ID."""
    expiry: float | None = None
    """The Unix time at which the stored server certificate expires."""


async def load_certificates(servers: ServerSet) -> list[str]:
    """Tells each outdated server to load the stored certificates. Returns the running members that still lack them.

    While the operator's own certificate is being replaced, members that have only just loaded them are returned too.
    """
    certificates, state = servers.secrets.certificates.get(), servers.states.get(_TlsState)
    state.expiry = certificates.server.expiry if certificates else None
    state.loaded = {run_id: version for run_id, version in state.loaded.items() if run_id in servers.run_ids.values()}
    if certificates is None:
        return []
    due = members_behind(servers, certificates)
    reachable = [member for member in due if member in servers.run_ids]
    for member in reachable:
        if await _load(servers, member, certificates.proof_file):
            state.loaded[servers.run_ids[member]] = certificates.proof_file
    behind = members_behind(servers, certificates)
    if certificates.next_operator:  # The work is not done until the next reconcile has switched the operator over.
        behind = behind or due
    if reachable:  # An unreachable member triggers a reconcile by itself when it responds again.
        servers.revisit_after(RECHECK_SECONDS if behind else 0.0)
    return behind


def tls_pods(servers: ServerSet) -> dict[str, MemberPod]:
    return {name: pod for name, pod in servers.pods().items() if pod.has_certificates}


def has_loaded(servers: ServerSet, member: str, certificates: Certificates) -> bool:
    return servers.states.get(_TlsState).loaded.get(servers.run_ids.get(member, "")) == certificates.proof_file


def members_behind(servers: ServerSet, certificates: Certificates) -> list[str]:
    """Returns the running members that serve TLS and have not loaded these certificates."""
    running = (name for name, pod in tls_pods(servers).items() if pod.is_running)
    return [name for name in running if not has_loaded(servers, name, certificates)]


def certificate_expiry(states: FeatureStates) -> float | None:
    """Returns the Unix time at which the servers' certificate expires, for the metrics."""
    return states.get(_TlsState).expiry


async def _load(servers: ServerSet, member: str, proof_file: str) -> bool:
    """Tells the server to reload its TLS files. Returns True if it now has the version that `proof_file` belongs to.

    A server reloads all its TLS files when any TLS parameter changes. So the CA file is first set to `proof_file`,
    which fails while the pod still has the old files, and is then set back. After such a failure the pod is annotated,
    to make the kubelet refresh the files.
    """
    with suppress(Lost, TimeoutError):
        (setting,) = await servers.ask(member, [("CONFIG", "GET", "tls-cert-file")])
        if isinstance(setting, Rejected):
            return False
        folder = PurePosixPath(setting[1]).parent
        commands = [("CONFIG", "SET", "tls-ca-cert-file", f"{folder}/{name}") for name in (proof_file, TRUST_FILE)]
        if await servers.ask(member, commands) == ["OK", "OK"]:
            return True
        # The kubelet refreshes a pod's files about once a minute, and at once when the pod changes.
        value = f"{proof_file[:8]}-{time.time() // _REFRESH_INTERVAL_SECONDS:.0f}"
        await servers.annotate_pod(member, {names.CERTIFICATES_ANNOTATION: value})
    return False
