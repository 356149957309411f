"""Prints the demo's progress, and runs the steps with which every demo begins."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console

from hack.demo.clusters import DemoCluster

console = Console(highlight=False, soft_wrap=True)


class Steps:
    """Numbers the steps of one demo, and times them."""

    def __init__(self, total: int) -> None:
        self._total, self._number = total, 0

    @contextmanager
    def run(self, title: str) -> Iterator[None]:
        self._number += 1
        console.print(f"[bold]\\[{self._number}/{self._total}] {title}")
        started = time.monotonic()
        yield
        console.print(f"      [green]done[/] in {time.monotonic() - started:.0f} s")

    def start_cluster(self, chosen: DemoCluster, image: str) -> None:
        """Starts the Kubernetes cluster and the operator, in two steps."""
        with self.run(f"Starting {chosen.cluster.title}"):
            chosen.cluster.up()
        with self.run(chosen.operator_step):
            chosen.provide_operator(image)


def say_what_next(name: str, hints: dict[str, str]) -> None:
    console.print(f"\nThe cluster is still running. Applications connect with the Secret {name}-connection.\n")
    for caption, command in (hints | {"Clean up": "make cluster-down"}).items():
        console.print(f"  {caption:<12} {command}", markup=False)
