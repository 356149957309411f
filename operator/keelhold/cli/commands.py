"""The commands' arguments and help. The work is in a module for each."""

from typing import Annotated

import typer

from keelhold.cli.options import AnyMember, AnyName, Context, Kubeconfig, Member, Name, Namespace, Output, Timeout, Wait


def status(
    name: AnyName = None,
    all_namespaces: Annotated[bool, typer.Option("--all-namespaces", "-A", help="List every namespace's.")] = False,
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Keep it live, until Ctrl-C.")] = False,
    output: Output = None,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Show members, roles, lag and backups, and what is wrong."""
    from keelhold.cli.session import Session
    from keelhold.cli.status import show

    Session(kubeconfig, context, namespace, output).run(show, name, all_namespaces, watch)


def switchover(
    name: Name,
    member: AnyMember = None,
    wait: Wait = True,
    timeout: Timeout = "2m",
    output: Output = None,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Move the primary to a replica, with no write lost."""
    from keelhold.cli.roles import switch_over
    from keelhold.cli.session import Session

    Session(kubeconfig, context, namespace, output, timeout if wait else None).run(switch_over, name, member)


def restart(
    name: Name,
    wait: Wait = True,
    timeout: Timeout = "30m",
    output: Output = None,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Replace every member's pod, one at a time."""
    from keelhold.cli.roles import restart_members
    from keelhold.cli.session import Session

    Session(kubeconfig, context, namespace, output, timeout if wait else None).run(restart_members, name)


def backup(
    name: Name,
    backup_name: Annotated[str | None, typer.Option("--name", help="By default the Redis's and the time.")] = None,
    keep: Annotated[bool, typer.Option("--keep", help="Exempt it from retention.")] = False,
    wait: Wait = True,
    timeout: Timeout = "2h",
    output: Output = None,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Take a backup, and prove it by a restore."""
    from keelhold.cli.backup import back_up
    from keelhold.cli.session import Session

    Session(kubeconfig, context, namespace, output, timeout if wait else None).run(back_up, name, backup_name, keep)


def restore(
    name: Name,
    new_name: Annotated[str | None, typer.Argument(help="The Redis to create. By default NAME-restored.")] = None,
    to: Annotated[
        str | None, typer.Option(metavar="TIME", help="Like '10m ago', '14:30 UTC' or '2026-01-02 03:04:05 +01:00'.")
    ] = None,
    before_flush: Annotated[bool, typer.Option("--before-flush", help="To just before the last flush.")] = False,
    from_backup: Annotated[str | None, typer.Option("--backup", help="From this RedisBackup.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the manifest, and change nothing.")] = False,
    wait: Wait = True,
    timeout: Timeout = "2h",
    output: Output = None,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Restore to a new Redis: by default, the latest write."""
    from keelhold.cli.restore import Target, restore_to
    from keelhold.cli.session import Session

    session = Session(kubeconfig, context, namespace, output, timeout if wait else None)
    session.run(restore_to, name, new_name, Target(to, before_flush, from_backup), dry_run)


def promote(
    name: Name,
    member: Member,
    force: Annotated[bool, typer.Option("--force", help="Give up what only the absent members hold.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    wait: Wait = True,
    timeout: Timeout = "2m",
    output: Output = None,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Go on without members that are gone. It can lose writes."""
    from keelhold.cli.roles import force_primary
    from keelhold.cli.session import Session

    Session(kubeconfig, context, namespace, output, timeout if wait else None).run(
        force_primary, name, member, force, yes
    )


COMMANDS = (status, switchover, restart, backup, restore, promote)
