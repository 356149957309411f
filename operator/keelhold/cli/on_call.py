"""Declares the arguments and help of the commands that look into a group. The docstrings are the help texts.

As in `commands`, the modules that implement them must be imported inside the functions.
"""

from pathlib import Path
from typing import Annotated

import typer

from keelhold.cli.options import AnyMember, Context, Kubeconfig, Name, Namespace, Output


def shell(
    name: Name,
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[MEMBER] [-- COMMAND...]", help="A member instead of the primary, and a command to run."
        ),
    ] = None,
    user: Annotated[
        str | None, typer.Option(metavar="REDISUSER", help="Log in as this RedisUser instead of as default.")
    ] = None,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Open valkey-cli or redis-cli on the primary or a member, already logged in.

    In a RedisCluster, the client follows redirections to the other shards.
    """
    from keelhold.cli.session import Session
    from keelhold.cli.shell import open_shell

    Session(kubeconfig, context, namespace).run(open_shell, name, words or [], user)


def logs(
    name: Name,
    member: AnyMember = None,
    container: Annotated[
        str, typer.Option("--container", "-c", help="The container: redis, sentinel, archive, metrics or your own.")
    ] = "redis",
    operator: Annotated[bool, typer.Option("--operator", help="Print the operator's lines about this Redis.")] = False,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing new lines until Ctrl-C.")] = False,
    tail: Annotated[int, typer.Option(min=-1, help="Read only this many last lines of each log. -1 means all.")] = -1,
    since: Annotated[str | None, typer.Option(help="Print only the lines of this last period, such as 10m.")] = None,
    previous: Annotated[
        bool, typer.Option("--previous", "-p", help="Print the log from before the last restart.")
    ] = False,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Print the logs of the members, or what the operator has logged about them."""
    from keelhold.cli.logs import Selection, member_logs, operator_logs
    from keelhold.cli.session import Session

    session, selection = Session(kubeconfig, context, namespace), Selection(follow, tail, since, previous)
    if operator and member:
        raise typer.BadParameter("MEMBER cannot be combined with --operator, which covers the whole Redis")
    if operator:
        session.run(operator_logs, name, selection)
    else:
        session.run(member_logs, name, member, container, selection)


def backups(
    name: Name, output: Output = None, namespace: Namespace = "", context: Context = "", kubeconfig: Kubeconfig = ""
) -> None:
    """List the backups, and the times to which the archive can restore."""
    from keelhold.cli.inventory import list_backups
    from keelhold.cli.session import Session

    Session(kubeconfig, context, namespace, output).run(list_backups, name)


def port_forward(
    name: Name,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The local port. 0 picks a free one.")] = 6379,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Forward a local port to the primary, and follow it through failovers.

    For a RedisCluster, name one shard, such as shop.0.
    """
    from keelhold.cli.forwarding import forward
    from keelhold.cli.session import Session

    Session(kubeconfig, context, namespace).run(forward, name, port)


def report(
    name: Name,
    file: Annotated[
        Path | None, typer.Option(help="The archive to create. Defaults to keelhold-report-NAME-<date>-<time>.tar.gz.")
    ] = None,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Collect objects, Events, logs and INFO in one archive for a bug report, without secrets."""
    from keelhold.cli.report import write_report
    from keelhold.cli.session import Session

    Session(kubeconfig, context, namespace).run(write_report, name, file)


COMMANDS = (shell, logs, backups, port_forward, report)
