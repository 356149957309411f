"""Runs CLI commands in the test's own process.

Waiting for a subprocess to exit would take too long to show the state at the instant when the command ends.
"""

import logging

from typer.testing import CliRunner

from hack.testkit.handle import Handle
from keelhold.api.backup import RedisBackup
from keelhold.cli import app


def invoke(group, *words):
    """Runs a command in the namespace of `group`, and returns typer's result."""
    flags = [f"--namespace={group.namespace}", f"--kubeconfig={group.kube.kubeconfig}"]
    try:
        return CliRunner().invoke(app, [*words, *flags], catch_exceptions=False)
    finally:
        logging.disable(logging.NOTSET)


def back_up(group):
    """Runs `keelhold backup`, and returns the RedisBackup and the command's exit code."""
    backup = Handle(group.kube, group.namespace, f"{group.name}-asked", RedisBackup.kind)
    return backup, invoke(group, "backup", group.name, f"--name={backup.name}").exit_code


def printed_status(group):
    """Returns what `keelhold status` prints, with each run of white space as one space."""
    return " ".join(invoke(group, "status", group.name).output.split())
