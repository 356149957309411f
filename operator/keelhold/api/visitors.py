"""The VisitorsApp kind."""

from typing import Annotated

from pydantic import Field

from keelhold.api.base import Column, Kind, Model, Resource, Scale, Status
from keelhold.api.markers import Keywords, Rule
from keelhold.api.naming import ServiceName
from keelhold.api.pod import Reference, Resources
from keelhold.api.volume import Volume, volume_rules
from keelhold.api.web import PageText, Port

NAME = ServiceName(longest=63 - len("-frontend-service"))


class KeyReference(Reference):
    key: str = Field(min_length=1, max_length=253)
    """One of its keys."""
    optional: bool | None = None
    """Whether the container may start without it."""


class FieldReference(Model):
    field_path: str = Field(max_length=400)
    """Such as `status.podIP`."""


class ValueSource(Model):
    secret_key_ref: KeyReference | None = None
    """A key of a Secret."""
    config_map_key_ref: KeyReference | None = None
    """A key of a ConfigMap."""
    field_ref: FieldReference | None = None
    """A field of the pod."""


class Variable(Model):
    name: str = Field(pattern="^[-._a-zA-Z][-._a-zA-Z0-9]*$", max_length=253)
    """The variable's name."""
    value: str | None = None
    """As in a container: `$(NAME)` stands for an earlier variable, or for one that the operator sets."""
    value_from: (
        Annotated[
            ValueSource,
            Rule(
                "[has(self.secretKeyRef), has(self.configMapKeyRef), has(self.fieldRef)].exists_one(given, given)",
                "give exactly one of secretKeyRef, configMapKeyRef and fieldRef",
            ),
        ]
        | None
    ) = None
    """Where to read the value, in place of `value`."""


Variables = Annotated[
    tuple[Annotated[Variable, Rule("!has(self.value) || !has(self.valueFrom)", "give value or valueFrom")], ...],
    Field(max_length=100),
    Keywords.list_map("name"),
]


def _reserving(*names: str) -> Rule:
    return Rule(f"self.all(v, !(v.name in {list(names)}))", f"the operator sets {', '.join(names)}: use other names")


class Tier(Model):
    image: str | None = Field(default=None, max_length=512, pattern=r"^\S*$")
    """The image. By default Keelhold's own app."""
    port: Port
    env: Variables = ()
    resources: Resources = Resources()
    """CPU and memory. With none given, a small request and a memory limit."""
    run_as_user: int | None = Field(default=None, ge=1, le=2**31 - 1)
    """The user id, for an image that needs its own."""


class Backend(Tier):
    port: Port = 8000
    """The port that it listens on, and its Service's."""
    env: Annotated[
        Variables,
        _reserving("MYSQL_DATABASE", "MYSQL_SERVICE_HOST", "MYSQL_USERNAME", "MYSQL_PASSWORD", "PORT", "KEELHOLD_APP"),
    ] = ()
    """More environment variables."""


class Frontend(Tier):
    port: Port = 3000
    """The port that it listens on, and its Service's."""
    env: Annotated[Variables, _reserving("REACT_APP_TITLE", "PORT", "KEELHOLD_APP")] = ()
    """More environment variables."""
    node_port: Port | None = None
    """The port that every node opens for it. By default the cluster allocates one."""


class Database(Tier):
    image: str | None = Field(default=None, max_length=512, pattern=r"^\S*$")
    """The official MySQL image, or one built on it. By default the operator's choice at creation, which then stays."""
    port: Port = 3306
    """The port that it listens on. Its Service's is always 3306."""
    env: Annotated[Variables, _reserving("MYSQL_DATABASE", "MYSQL_USER", "MYSQL_PASSWORD", "MYSQL_ROOT_PASSWORD")] = ()
    """More environment variables."""
    persistence: Volume = Volume()
    """How the data is kept."""


class VisitorsAppSpec(Model):
    size: int = Field(default=1, ge=0, le=1000)
    """The number of backend pods."""
    title: PageText = "Visitors"
    """The page's title, shown as it is typed."""
    frontend: Frontend = Frontend()
    """The tier that serves the page."""
    backend: Backend = Backend()
    """The tier that records the visits."""
    database: Database = Database()
    """MySQL."""
    image_pull_secrets: tuple[Reference, ...] = ()
    """Secrets with the credentials of the images' registries."""


class VisitorsAppStatus(Status):
    size: int | None = None
    """How many backend pods there are."""
    ready_backends: int | None = None
    """How many of them are ready."""
    selector: str | None = None
    """The label selector of the backend's pods."""
    backend_image: str | None = None
    """The image that the backend runs. It changes when a rollout is complete."""
    frontend_image: str | None = None
    """The image that the frontend runs."""
    database_image: str | None = None
    """The image that MySQL runs. It is used while `spec.database.image` is not set."""
    node_port: int | None = None
    """The port on every node that leads to the page."""
    volume_size: str | None = Field(default=None, max_length=32)
    """The size that the database's claim has been granted."""


class VisitorsApp(Resource[VisitorsAppSpec, VisitorsAppStatus]):
    """A web application in three tiers: a frontend, a backend and MySQL."""

    kind = Kind("app.keelhold.io", "v1alpha1", "VisitorsApp", "visitorsapps")
    scale = Scale(spec=".spec.size", status=".status.size", selector=".status.selector")
    columns = (
        Column("Size", ".spec.size", "integer"),
        Column("Backends", ".status.readyBackends", "integer"),
        Column("Port", ".status.nodePort", "integer"),
        Column("Title", ".spec.title", wide=True),
    )
    rules = (NAME.rule, *volume_rules(".spec.database.persistence", started=".status.databaseImage"))
