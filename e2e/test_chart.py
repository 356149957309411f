"""Tests installing, upgrading, rolling back and uninstalling the Helm chart under a running group."""

import os

import pytest

from e2e.traffic import writing
from hack.deploy import chart, installer
from hack.infra.products import OPERATOR
from hack.toolchain.shell import run
from hack.toolchain.tools import program
from keelhold.runtime.errors import ApiError
from keelhold.runtime.kinds import POD


def processes(group):
    pods = group.children(POD).values()
    return [
        (pod["metadata"]["uid"], each["containerID"]) for pod in pods for each in pod["status"]["containerStatuses"]
    ]


@pytest.mark.full
@pytest.mark.timeout(900)
def test_no_member_restarts_in_an_install_an_upgrade_a_rollback_or_an_uninstall(group, cluster, operator, tmp_path):
    def helm(*words):
        return run(program("helm"), *words, f"--namespace={OPERATOR.namespace}", f"--kubeconfig={cluster.kubeconfig}")

    def check_operator(log_level):
        operator.wait_for_replicas(2)
        (container,) = operator.pods()[operator.leader()]["spec"]["containers"]
        assert {each["name"]: each["value"] for each in container["env"]}.get("KEELHOLD_LOG_LEVEL") == log_level
        with pytest.raises(ApiError, match="Did you mean maxclients"):
            group.edit(config={"maxclient": 1})
        epoch = group.epoch
        group.switch_over(group.replicas[0])
        assert processes(group.wait_until_ready(after_epoch=epoch)) == before

    first, second = (chart.package(version, os.environ["IMG"], tmp_path) for version in ("0.1.0", "0.1.1"))
    before = processes(group.create(size=3, sentinel={"enabled": True}).wait_until_ready())
    with writing(group) as writer:
        operator.undeploy()
        try:
            helm("install", "keelhold", first, "--take-ownership", "--force-conflicts", "--wait")
            check_operator(None)
            helm("upgrade", "keelhold", second, "--set=settings.logLevel=debug", "--wait")
            check_operator("debug")
            helm("rollback", "keelhold", "1", "--wait")
            check_operator(None)
        finally:
            helm("uninstall", "keelhold", "--wait")
        operator.wait_for_replicas(0)
        installer.await_admission(cluster)  # No webhook is left that would refuse every change.
    assert (processes(group), writer.result().lost_acknowledged) == (before, 0)
