"""The arguments and options that the commands share."""

from typing import Annotated, Literal

import typer

TAKE_A_VALUE = ("-n", "--namespace", "--context", "--kubeconfig", "-o", "--output", "--timeout")


def _redis_names(ctx: typer.Context, incomplete: str) -> list[str]:
    from keelhold.cli import completion

    return completion.matching(ctx.params, incomplete, completion.redis_names)


def _member_names(ctx: typer.Context, incomplete: str) -> list[str]:
    from keelhold.cli import completion

    return completion.matching(ctx.params, incomplete, completion.member_names)


Name = Annotated[str, typer.Argument(help="The Redis.", autocompletion=_redis_names)]
AnyName = Annotated[str | None, typer.Argument(help="One Redis. By default all.", autocompletion=_redis_names)]
Member = Annotated[str, typer.Argument(help="The member, like shop-1.", autocompletion=_member_names)]
AnyMember = Annotated[
    str | None, typer.Argument(help="The member. By default a replica in sync.", autocompletion=_member_names)
]

Namespace = Annotated[str, typer.Option("--namespace", "-n", help="By default the context's.", show_default=False)]
Context = Annotated[str, typer.Option(help="The kubeconfig's context.", show_default=False)]
Kubeconfig = Annotated[str, typer.Option(help="By default $KUBECONFIG, else ~/.kube/config.", show_default=False)]
Output = Annotated[Literal["json", "yaml"] | None, typer.Option("--output", "-o", help="Print the result as data.")]
Wait = Annotated[bool, typer.Option(help="Wait for the end. It goes on in the cluster either way.")]
Timeout = Annotated[str, typer.Option(help="How long to wait, like 90s or 2h.")]
