"""Defines what users, TLS, configuration and backups need from the kind whose servers they manage.

A feature receives a `ServerSet` and the part of the spec that concerns it. It returns a typed result, which the kind
copies into its own status. So a new kind of Redis gets all four features by implementing this one interface.
`keelhold.redis.replicated.servers` and `keelhold.redis.sharded.servers` are the implementations.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Protocol

from keelhold.api.base import Kind, Metadata
from keelhold.reasons import Reason
from keelhold.redis.manifests.credentials import Credentials
from keelhold.redis.members.pods import MemberPod
from keelhold.redis.servers.secrets import SecretCache
from keelhold.redis.servers.states import FeatureStates
from keelhold.resp.connection import Words
from keelhold.runtime.children import Children


class ServerSet(Protocol):
    """The servers of one custom resource, such as a Redis. They share their users, certificate and configuration.

    An instance lasts until the next reconcile. A member is named after its pod.
    """

    @property
    def owner(self) -> Metadata:
        """The metadata of the object that the servers belong to. The names of its Secrets derive from its name."""

    @property
    def kind(self) -> Kind:
        """The kind of the owner."""

    @property
    def children(self) -> Children:
        """Reads and writes the Kubernetes objects that the owner controls."""

    @property
    def secrets(self) -> SecretCache:
        """The passwords and certificates that the servers run with, and the Secrets that the spec refers to."""

    @property
    def states(self) -> FeatureStates:
        """What each feature remembers about these servers between two reconciles."""

    @property
    def primaries(self) -> frozenset[str]:
        """The members that are recorded as primaries, whether or not they are reachable now."""

    @property
    def run_ids(self) -> Mapping[str, str]:
        """The `run_id` of each member that was reachable when this reconcile began. A restart changes it."""

    def pods(self) -> Mapping[str, MemberPod]:
        """Returns the members' pods that exist now, including those that this reconcile has created."""

    async def annotate_pod(self, member: str, annotations: dict[str, str]) -> None:
        """Adds the annotations to the member's pod, if that exists."""

    async def ask(self, member: str, commands: Sequence[Words]) -> list[Any]:
        """Sends the commands in one batch to the process in `run_ids`, and returns one reply for each.

        An error reply is returned as a `Rejected`. Raises `Lost` if that process is not connected, and `TimeoutError`
        if it does not respond within about a second. The commands may then still run, but before any later ones.
        """

    async def give_users(self, credentials: Credentials) -> set[str]:
        """Gives every reachable member the users in `credentials`, and returns the members that now have them.

        The caller must have stored the credentials in their Secret first. The kind must ensure that a member which is
        missing from the result gets its users before it serves a client.
        """

    def emit(self, reason: Reason, message: str, *, warning: bool = False) -> None:
        """Records a Kubernetes Event on the owner."""

    def revisit_after(self, seconds: float) -> None:
        """Asks for another reconcile within this time, for a change that no watch would report."""

    def revisit_when(self, wait: Callable[[], Awaitable[object]]) -> None:
        """Runs `wait` in the background, and asks for another reconcile when it ends. The next reconcile cancels it.

        Use it for a poll that rarely finds a change. `wait` must write to no object and to no server.
        """
