"""Fixtures for the integration tests. The operator always runs under its own service account, never as an admin."""

import itertools
import signal
import socket
from functools import partial

import pytest

from hack.infra.kube import Kube
from hack.infra.products import OPERATOR
from hack.infra.s3 import BUCKET, S3Server
from hack.testkit.audit import Audit
from hack.testkit.group import Group
from hack.testkit.node import Node
from hack.testkit.operator_process import OperatorProcess
from hack.testkit.plane import account_kubeconfig, installed_plane, restricted_namespace
from hack.testkit.sharded import Sharded
from keelhold.runtime.kinds import SECRET
from tests.support.forking import ForkedOperator

_numbers = itertools.count()


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    with installed_plane(tmp_path_factory.mktemp("control-plane")) as plane:
        yield plane


@pytest.fixture(scope="session")
def kube(control_plane):
    return Kube(control_plane.kubeconfig)


@pytest.fixture(scope="session")
def kubeconfig_of(control_plane):
    return partial(account_kubeconfig, control_plane)


@pytest.fixture(scope="session")
def operator_kubeconfig(kubeconfig_of):
    return kubeconfig_of("keelhold-system", "keelhold")


@pytest.fixture(scope="session")
def new_namespace(kube):
    return lambda: restricted_namespace(kube, f"test-{next(_numbers)}")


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
    with S3Server(tmp_path_factory.mktemp("s3"), frugal=True) as server:
        yield server


@pytest.fixture
def store(s3, kube, namespace):
    """Returns a value for spec.backup.store that points to a folder in the bucket which only this test uses."""
    if not kube.get(SECRET, namespace, "s3"):
        kube.create(SECRET, namespace, "s3", stringData=s3.keys)
    return {"url": f"s3://{BUCKET}/test{next(_numbers)}", "endpoint": s3.endpoint, "credentialsSecret": {"name": "s3"}}


def _operators(kubeconfig, folder):
    started = []

    def start(namespaces, *flags, **options):
        lease = ["--lease-namespace=keelhold-system", f"--lease-name=lease-{namespaces.partition(',')[0]}"]
        # Some libraries read their variables when they are imported, so those tests need a new interpreter.
        options = options or {"launch": ForkedOperator}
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


def _handles(make, operator):
    """Yields a function that calls `make` with a new number, and afterwards deletes each handle's object."""
    handles = []

    def new():
        handles.append(make(next(_numbers)))
        return handles[-1]

    yield new
    print(*(line for line in operator.text().splitlines() if any(f"/{h.name}" in line for h in handles)), sep="\n")
    if operator.process.poll() is not None:
        operator.start()
    for handle in handles:
        if handle.body():
            handle.delete()


@pytest.fixture
def new_group(kube, namespace, node, operator):
    """Returns a function that makes a handle for a group without creating it. Each is deleted after the test."""
    yield from _handles(lambda number: Group(kube, namespace, f"group{number}"), operator)


@pytest.fixture
def group(new_group):
    return new_group()


@pytest.fixture
def new_cluster(kube, namespace, node, operator):
    """Returns a function that makes a handle for a RedisCluster without creating it. Each is deleted after the test."""
    yield from _handles(lambda number: Sharded(kube, namespace, f"cluster{number}"), operator)


@pytest.fixture
def sharded(new_cluster):
    return new_cluster()


@pytest.fixture
def audit(control_plane):
    return lambda product=OPERATOR: Audit(control_plane.audit_log, product)
