"""What the trials of one run share."""

import secrets
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from hack.group import Group
from hack.handle import eventually
from hack.kube import NAMESPACE, Kube
from hack.targets import OwnCluster
from keelhold.runtime.kinds import POD

# kube-proxy syncs at most once a second. A round right after the last one's churn would measure that.
_QUIET_SECONDS = 2


@dataclass(eq=False)
class Lab:
    cluster: OwnCluster
    engines: Sequence[str]
    """A trial of the operator itself takes only the first."""
    rounds: int
    minutes: float
    faults: list[str] = field(default_factory=list)
    """Broken promises. Unlike a missed target, each fails the run."""

    def __post_init__(self) -> None:
        self.kube = Kube(self.cluster.kubeconfig)

    @property
    def slow_rounds(self) -> int:
        """For a round that takes half a minute."""
        return max(self.rounds // 3, 1)

    @contextmanager
    def namespace(self) -> Iterator[str]:
        """It returns once the pods have gone, since their ending would load the next trial."""
        name = f"bench-{secrets.token_hex(3)}"
        self.kube.create(NAMESPACE, None, name)
        try:
            yield name
        finally:
            self.kube.delete(NAMESPACE, None, name)
            eventually(lambda: not self.kube.list(POD, name), f"the pods of {name} to go", 600, pause=1)

    @contextmanager
    def group(self, engine: str, **spec: Any) -> Iterator[Group]:
        with self.namespace() as namespace:
            yield Group(self.kube, namespace, engine.lower()).create(size=3, engine=engine, **spec).wait_until_ready()

    def repeat(self, title: str, one_round: Callable[[], float], rounds: int) -> list[float]:
        values = []
        for _ in range(rounds):
            self.rest()
            values.append(one_round())
        show(title, values)
        return values

    def median(self, title: str, one_round: Callable[[], float], rounds: int) -> float:
        return statistics.median(self.repeat(title, one_round, rounds))

    def rest(self) -> None:
        time.sleep(_QUIET_SECONDS)

    def expect_none(self, count: int, what: str) -> None:
        self.faults += [f"{count:,} {what}"] if count else []


def show(title: str, values: Sequence[float]) -> None:
    print(f"  {title}:", *(f"{value:.3f}" for value in values), flush=True)
