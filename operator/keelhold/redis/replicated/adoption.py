"""Takes over an existing Service as an alias, so that its clients keep both its name and its IP address.

The Service must offer itself with an annotation. Otherwise anyone who may create a Redis could redirect any Service in
the namespace.
"""

from keelhold.api.base import Json
from keelhold.api.redis import Redis
from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.redis.replicated.context import ReconcileContext
from keelhold.runtime.children import is_child
from keelhold.runtime.kinds import SERVICE
from keelhold.runtime.objects import Key, controller_of, dig
from keelhold.runtime.outcome import Halt, Waiting
from keelhold.runtime.views import ObjectView

_RECHECK_SECONDS = 5.0  # Other people's Services are not watched.


async def adopt_if_offered(context: ReconcileContext, alias: Json) -> bool:
    """Returns True if the alias may be applied, and False if an offered Service must serve its present pods for now.

    An offered Service is taken over once the group has started, which for an import is the cutover. Raises `Halt` if
    the name belongs to a Service that cannot be taken over.
    """
    key = Key(context.redis.metadata.namespace, alias["metadata"]["name"])
    service = await context.cluster.client.get(SERVICE, key)
    if service is None or is_child(service, Redis.kind, context.attempt.body):
        return True
    if obstacle := _obstacle(service, context.name):
        message = f"The Service {key.name} in spec.service.aliases already exists, so it was not changed. {obstacle}"
        raise Halt(Waiting(Reason.NAME_TAKEN, message, _RECHECK_SECONDS, needs_attention=True))
    if not context.has_started:
        return False
    # One write changes the owner, the ports and the selector, so the Service is never without a destination.
    primary = names.member_selector(context.name, context.redis.status.primary or "")
    selector = dict.fromkeys(dig(service, "spec", "selector", default={})) | primary
    unchanged = {"resourceVersion": service["metadata"]["resourceVersion"]}
    changes = {"metadata": unchanged, "spec": alias["spec"] | {"selector": selector}}
    await context.children.amend(SERVICE, service, changes)
    context.servers.emit(Reason.SERVICE_ADOPTED, f"The Service {key.name} is now an alias, and routes to the primary.")
    return True


def _obstacle(service: Json, group: str) -> str | None:
    """Returns why the group cannot take the Service over and what to do, or None if it can."""
    namespace, name = Key.of(service)
    if owner := controller_of(service):
        return (
            f"It belongs to the {owner['kind']} {owner['name']}. Delete that object with --cascade=orphan, or choose "
            "another name for the alias."
        )
    if ObjectView(service).annotations.get(names.ADOPT_INTO) != group:
        return (
            f"To let this Redis take it over, run `kubectl annotate -n {namespace} service {name} "
            f"{names.ADOPT_INTO}={group} --overwrite`. Otherwise delete it, or choose another name for the alias."
        )
    if (kind := service["spec"].get("type")) != "ClusterIP":
        return f"It has the type {kind}, but an alias is a ClusterIP Service. Change its type, and use spec.service.rw."
    return None
