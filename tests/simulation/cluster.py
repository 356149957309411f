"""A model of Kubernetes and of the reconciler: the stored objects, the pods and their disks."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from keelhold.api.redis import Failover
from keelhold.api.roles import RoleRecord
from keelhold.redis import names
from tests.simulation.servers import Disk, Process

GROUP = "g"
MEMBERS = names.members(GROUP)
_HANDOVER_SECONDS = 10
_GRACE_SECONDS = 30


@dataclass(frozen=True)
class Spec:
    size: int
    persistent: bool
    failover: Failover
    revision: int = 0
    paused: bool = False
    hibernated: bool = False
    annotations: dict = field(default_factory=dict)


class Pod(NamedTuple):
    address: str
    revision: int
    deleted_at: float | None = None


class Stored(NamedTuple):
    """What a cache holds."""

    spec: Spec
    record: RoleRecord | None
    routed_to: str | None
    pods: dict
    doomed_claims: frozenset
    stopped: frozenset


class Cluster:
    def __init__(self, network, spec, on_end):
        self.network, self.spec, self._on_end = network, spec, on_end
        self.record = self.routed_to = None
        self.pods, self.disks, self.processes = {}, {}, {}
        self.doomed_claims = set()
        self.api_down_until = 0.0
        self.starts_at = {}
        self._hooks, self._looked_at = {}, 0.0

    @property
    def answers(self):
        return self.network.now >= self.api_down_until

    def snapshot(self):
        stopped = frozenset(self.pods.keys() - self.processes.keys())
        return Stored(self.spec, self.record, self.routed_to, dict(self.pods), frozenset(self.doomed_claims), stopped)

    def edit(self, **changes):
        self.spec = replace(self.spec, **changes)

    def annotate(self, annotation, member):
        self.edit(annotations=self.spec.annotations | {annotation: f"{member}@{self.network.unique('')}"})

    def delete_pod(self, name, address=None, *, force=False):
        pod = self.pods.get(name)
        if pod is None or address not in (None, pod.address):
            return
        if force:
            self._remove(name)
        elif pod.deleted_at is None:
            self.pods[name] = pod._replace(deleted_at=self.network.now)

    def kill(self, name, *, down_for):
        if process := self.processes.pop(name, None):
            process.end()
        self.starts_at[name] = self.network.now + down_for

    def reconcile(self):
        """As `Roster` does."""
        spec, record = self.spec, self.record
        for name in self.doomed_claims - self.pods.keys():
            self.doomed_claims.remove(name)
            self.disks.pop(name, None)
        if spec.paused or not self.answers:
            return
        count, needed = max(spec.size, record.size if record else 0), record.names if record else ()
        for number, name in enumerate(MEMBERS):
            if number >= count and name not in needed:
                self.delete_pod(name)
            elif name not in self.pods and not spec.hibernated:
                self.pods[name] = Pod(self.network.unique("ip"), spec.revision)

    def run_kubelets(self):
        for name, pod in list(self.pods.items()):
            process = self.processes.get(name)
            if pod.deleted_at is not None:
                if process is None or self._may_stop(process, self.network.now - pod.deleted_at):
                    self._remove(name, gracefully=True)
            elif process is None and self.network.now >= self.starts_at.get(name, 0):
                disk = self.disks.setdefault(name, Disk()) if self.spec.persistent else Disk()
                self.processes[name] = Process(self.network, name, pod.address, disk)
                self.processes[name].loading = True
        self._looked_at = self.network.now

    def _may_stop(self, process, waited):
        """The preStop hook, and then the server's own wait for its replicas."""
        if process.frozen:
            return False
        hook = self._hooks.setdefault(process, _HANDOVER_SECONDS * process.is_primary)
        if process.upstream or process.loading or waited > _GRACE_SECONDS:
            return True
        if hook > 0:
            spent = (self.network.now - self._looked_at) * process.is_primary * (1 if process.acknowledgements else 8)
            self._hooks[process] -= min(spent, 2)
            return False
        process.paused_until = self.network.now + 1
        return not process.is_primary or process.holders_of(process.data.offset) == len(process.acknowledgements)

    def _remove(self, name, *, gracefully=False):
        if (process := self.processes.get(name)) and gracefully and not process.loading:
            process.sync_disk()
        self._on_end(name)
        self.kill(name, down_for=0)
        del self.pods[name]
