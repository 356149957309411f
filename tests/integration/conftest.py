"""A real API server with the project's CRDs and roles. The operator always runs as its own service account."""

import itertools
import signal
import socket
import subprocess

import pytest

from hack.audit import Audit
from hack.controlplane import ControlPlane
from hack.group import Group
from hack.handle import eventually
from hack.kube import NAMESPACE, Kube
from hack.products import OPERATOR, PRODUCTS
from hack.s3 import BUCKET, S3Server
from hack.tools import program
from keelhold.api.base import Kind
from keelhold.runtime.kinds import SECRET
from tests.support.node import Node
from tests.support.operator_process import OperatorProcess

STORAGE_CLASS = Kind("storage.k8s.io", "v1", "StorageClass", "storageclasses")
SERVICE_ACCOUNT = Kind("", "v1", "ServiceAccount", "serviceaccounts")

_numbers = itertools.count()


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("control-plane")) as plane:
        controllers = "garbagecollector,serviceaccount,pvc-protection,job"
        flags = [f"--kubeconfig={plane.kubeconfig}", f"--controllers={controllers}", "--leader-elect=false"]
        kube = Kube(plane.kubeconfig)
        # The garbage collector looks for new kinds only twice a minute, so they come first.
        for product in PRODUCTS:
            kube.kubectl("apply", "--server-side", "-k", str(product.overlay))
        # No Service leads anywhere here. The reconcilers must be safe without admission, and this shows it.
        kube.kubectl("delete", "mutatingwebhookconfiguration,validatingwebhookconfiguration", "--all")
        kube.kubectl("wait", "--for=condition=Established", "crd", "--all")
        default = {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
        kube.create(STORAGE_CLASS, None, "standard", metadata=default, provisioner="folders", allowVolumeExpansion=True)
        kube.create(STORAGE_CLASS, None, "fixed", provisioner="folders")
        with (plane.directory / "controllers.log").open("wb") as log:
            manager = subprocess.Popen([program("kube-controller-manager"), *flags, "--secure-port=0"], stderr=log)
        yield plane
        manager.kill()
        manager.wait()


@pytest.fixture(scope="session")
def kube(control_plane):
    return Kube(control_plane.kubeconfig)


@pytest.fixture(scope="session")
def kubeconfig_of(control_plane, kube):
    def write(namespace, account):
        token = kube.kubectl("create", "token", account, "--namespace", namespace, "--duration=3h").strip()
        return control_plane.write_kubeconfig(control_plane.directory / f"{namespace}-{account}", token)

    return write


@pytest.fixture(scope="session")
def operator_kubeconfig(kubeconfig_of):
    return kubeconfig_of("keelhold-system", "keelhold")


@pytest.fixture(scope="session")
def new_namespace(kube):
    def create():
        name = f"test-{next(_numbers)}"
        kube.create(NAMESPACE, None, name, metadata={"labels": {"pod-security.kubernetes.io/enforce": "restricted"}})
        eventually(lambda: kube.get(SERVICE_ACCOUNT, name, "default"), "the default service account")
        return name

    return create


@pytest.fixture(scope="module")
def namespace(new_namespace):
    return new_namespace()


@pytest.fixture(scope="session")
def node(kube, tmp_path_factory):
    try:
        socket.create_server(("127.77.0.1", 6379), reuse_port=True).close()
    except OSError as error:
        pytest.skip(f"each member needs port 6379 on a loopback address of its own: {error}")
    with Node(kube, tmp_path_factory.mktemp("node")) as running:
        yield running


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with S3Server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def store(s3, kube, namespace):
    """The spec of a folder that is the test's own."""
    if not kube.get(SECRET, namespace, "s3"):
        kube.create(SECRET, namespace, "s3", stringData=s3.keys)
    return {"url": f"s3://{BUCKET}/test{next(_numbers)}", "endpoint": s3.endpoint, "credentialsSecret": {"name": "s3"}}


def _operators(kubeconfig, folder):
    started = []

    def start(namespaces, *flags, **options):
        lease = ["--lease-namespace=keelhold-system", f"--lease-name=lease-{namespaces.partition(',')[0]}"]
        log = folder / f"operator-{len(started)}.log"
        started.append(OperatorProcess(kubeconfig, log, f"--watch-namespace={namespaces}", *lease, *flags, **options))
        return started[-1].start()

    yield start
    for operator in started:
        operator.stop(signal.SIGKILL)
    assert not [operator.text() for operator in started if "Traceback" in operator.text()]


@pytest.fixture
def start_operator(operator_kubeconfig, tmp_path):
    yield from _operators(operator_kubeconfig, tmp_path)


@pytest.fixture(scope="module")
def start_shared_operator(operator_kubeconfig, tmp_path_factory):
    yield from _operators(operator_kubeconfig, tmp_path_factory.mktemp("operator"))


@pytest.fixture(scope="module")
def operator(start_shared_operator, namespace):
    return start_shared_operator(namespace)


@pytest.fixture
def new_group(kube, namespace, node, operator):
    """Each call gives one that is not created yet, and is removed after the test."""
    handles = []

    def new():
        handles.append(Group(kube, namespace, f"group{next(_numbers)}"))
        return handles[-1]

    yield new
    print(*(line for line in operator.text().splitlines() if any(f"/{h.name}" in line for h in handles)), sep="\n")
    if operator.process.poll() is not None:
        operator.start()
    for handle in handles:
        if handle.body():
            handle.delete()


@pytest.fixture
def group(new_group):
    return new_group()


@pytest.fixture
def audit(control_plane):
    return lambda product=OPERATOR: Audit(control_plane.audit_log, product)
