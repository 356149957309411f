"""Reads and writes the Kubernetes objects that belong to one owner, which are called its children.

A reconciler gets a `Children` as `Attempt.children`. An object that belongs to anyone else is never taken over.
"""

import logging
import re
from collections.abc import Awaitable

from keelhold.api.base import Json, Kind
from keelhold.reasons import Reason
from keelhold.runtime.cache import Cache
from keelhold.runtime.client import Client, path_of
from keelhold.runtime.drift import satisfies, with_field_digest
from keelhold.runtime.errors import ApiError, Conflict, Forbidden, Invalid
from keelhold.runtime.kinds import CLAIM, SECRET
from keelhold.runtime.objects import MANAGED_BY, Key, controller_of, dig, is_deleting, selector_text, uid_of
from keelhold.runtime.outcome import Halt, Waiting

logger = logging.getLogger(__name__)

# An object that is not our child might not be watched, so we poll to learn when it is deleted.
_RECHECK_SECONDS = 5.0
_REFUSED_BY_ADMISSION = re.compile(
    r'admission webhook ".*" denied the request|ValidatingAdmissionPolicy .* denied request|failed calling webhook'
)


def owner_label(kind: Kind) -> str:
    """Returns the key of the label whose value is the name of a child's owner, such as `keelhold.io/redis`.

    The label stays when the owner reference is removed, so a new owner with the same name can adopt the child.
    """
    return f"keelhold.io/{kind.name.lower()}"


def owner_labels(kind: Kind, name: str) -> dict[str, str]:
    """Returns the labels that mark an object as a child of the owner with this kind and name."""
    return MANAGED_BY | {owner_label(kind): name}


def is_child(body: Json, kind: Kind, owner: Json) -> bool:
    """True if `owner`, whose kind is `kind`, controls the object `body` or may adopt it.

    An object may be adopted if it has the owner's labels and no controller.
    """
    if controller := controller_of(body):
        return bool(controller["uid"] == uid_of(owner))
    labels: dict[str, str] = dig(body, "metadata", "labels", default={})
    return labels.items() >= owner_labels(kind, owner["metadata"]["name"]).items()


class Children:
    """Reads, creates, updates and deletes the children of one owner, in the owner's namespace.

    Every create or update adds the owner's labels and a controller owner reference, and updates the cache. With
    `retained=True` no owner reference is added, so the garbage collector does not delete the child with its owner. List
    each kind of child in `Reconciler.owns`, so that it is watched.

    Every async method can raise `ApiError`. `apply` and `amend` adopt a child that has no controller, unless it is
    retained. They raise `Conflict` instead if the owner has been deleted or is being deleted. A create or update
    that an admission webhook or policy refuses raises `Forbidden`, whichever HTTP status the refusal has.
    """

    def __init__(self, client: Client, cache: Cache, owner_kind: Kind, owner: Json) -> None:
        self._client = client
        self._cache = cache
        self._owner_kind = owner_kind
        self._owner = owner
        self._namespace, self._owner_name = Key.of(owner)

    def cached(self, kind: Kind, name: str) -> Json | None:
        """Returns the child from the cache, without an API call. Returns None if it is not cached or not a child."""
        body = self._cache.get(kind, Key(self._namespace, name))
        return body if body and is_child(body, self._owner_kind, self._owner) else None

    async def find(self, kind: Kind, name: str) -> Json | None:
        """Returns the child, or None if no object has this name. It asks the API server if the cache has no entry.

        Raises `Halt` with a `Waiting` outcome if the name belongs to an object that is not a child. The reason is
        WaitingForDeletion if a previous owner with the same name controls that object, and NameTaken otherwise.
        """
        key = Key(self._namespace, name)
        # The cache holds only objects with our label, so a miss does not show that the name is free.
        body = self._cache.get(kind, key) or await self._client.get(kind, key)
        if body is None or is_child(body, self._owner_kind, self._owner):
            return body
        raise Halt(self._name_taken(kind, body))

    async def refresh(self, kind: Kind) -> None:
        """Reads the objects of one kind that have the owner's labels from the API server, and updates the cache.

        When it returns, `cached` shows every change that was made to them before the call, including their deletion.
        Use it before a decision that a later reconcile cannot correct.
        """
        labels = owner_labels(self._owner_kind, self._owner_name)
        query = {"labelSelector": selector_text(labels)}
        listing = await self._client.request("GET", path_of(kind, self._namespace), query=query)
        for body in listing["items"]:
            self._cache.observe(kind, body)
        listed, version = {Key.of(body) for body in listing["items"]}, int(listing["metadata"]["resourceVersion"])
        self._cache.sweep(kind, self._namespace, listed, version, labels)

    async def apply(self, kind: Kind, desired: Json, *, retained: bool = False) -> Json:
        """Creates or updates a child with server-side apply so that it matches `desired`, and returns the child.

        `desired` needs `metadata.name`, but no namespace, apiVersion or kind. Nothing is written if the child already
        matches. A field that was applied earlier and is no longer in `desired` is removed. Raises `Halt` as `find` does
        if the name is taken.
        """
        live = await self.find(kind, desired["metadata"]["name"])
        desired = with_field_digest(self._with_ownership(desired, retained))
        if live is None:
            # Without force, another object that has just taken the name causes a conflict instead of being taken over.
            return await self._write(kind, desired, "Created", self._client.apply(kind, desired, force=False))
        if satisfies(live, desired):
            return live
        await self._check_adoption(live, retained)
        desired["metadata"]["uid"] = uid_of(live)
        try:
            return await self._write(kind, desired, "Updated", self._client.apply(kind, desired, force=True))
        except Invalid:
            # Server-side apply keeps list items that others wrote, such as a renumbered copy of our port, and the
            # result can be invalid. A merge patch replaces the whole list.
            return await self._write(kind, live, "Repaired", self._client.merge(kind, Key.of(live), desired))

    async def create(self, kind: Kind, desired: Json, *, retained: bool = False) -> Json:
        """Creates a child and returns it. Use this instead of `apply` if the spec is immutable, as a Pod's is.

        Call `find` first, which explains a name that is taken. In that case this method just raises `Conflict`.
        """
        return await self._write(
            kind, desired, "Created", self._client.create(kind, self._with_ownership(desired, retained))
        )

    async def rehearse(self, kind: Kind, desired: Json) -> Json:
        """Creates a child as a server-side dry run, and returns the object that the API server would have stored.

        Nothing is stored, but validation and admission run and raise the same errors as in `create`. Use it to learn
        whether a new object would be accepted, for example before deleting the pod that it will replace. The dry run
        raises `Conflict` if an object already has the name.
        """
        request = self._client.create(kind, self._with_ownership(desired, retained=False), dry_run=True)
        return await _through_admission(kind, desired, request)

    async def amend(self, kind: Kind, live: Json, changes: Json, *, retained: bool = False) -> Json:
        """Updates some fields of an existing child with a JSON merge patch, and returns the child.

        Use it for a child that was made with `create`. `live` is the child as `find` or `cached` returned it, and
        `changes` holds the fields to set. The patch also restores the owner's labels and, unless `retained` is True,
        the owner reference. Nothing is written if `live` already has all of these. The patch carries the UID of `live`,
        so it fails on a newer object with the same name.
        """
        patch = self._with_ownership({"metadata": {}} | changes, retained)
        if satisfies(live, patch):
            return live
        await self._check_adoption(live, retained)
        if not retained:
            others = [o for o in dig(live, "metadata", "ownerReferences", default=[]) if not o.get("controller")]
            patch["metadata"]["ownerReferences"] += others
        patch["metadata"]["uid"] = uid_of(live)
        return await self._write(kind, live, "Updated", self._client.merge(kind, Key.of(live), patch))

    async def delete(
        self,
        kind: Kind,
        live: Json | None,
        *,
        if_unchanged: bool = False,
        force: bool = False,
        dependents_first: bool = False,
    ) -> None:
        """Deletes the object `live`, but never a newer object with the same name, for which it raises `Conflict`.

        It does nothing if `live` is None, no longer exists, or is already being deleted (unless `force` is True). It
        does not check ownership, so pass only what `find` or `cached` returned. It does not wait for finalizers.

        - `if_unchanged` raises `Conflict` instead of deleting if the object has changed since `live` was read.
        - `force` sets the grace period to zero, so a pod is removed without waiting for its containers to stop.
        - `dependents_first` uses foreground deletion, so the object stays until its dependents have been deleted.
        """
        if live is None or (is_deleting(live) and not force):
            return
        preconditions = {"uid": uid_of(live)}
        if if_unchanged:
            preconditions["resourceVersion"] = live["metadata"]["resourceVersion"]
        options: Json = {"preconditions": preconditions, **({"gracePeriodSeconds": 0} if force else {})}
        options |= {"propagationPolicy": "Foreground"} if dependents_first else {}
        left = await self._client.delete(kind, Key.of(live), options)
        logger.info("Deleted %s %s", kind.name, live["metadata"]["name"])
        if left and "resourceVersion" not in left["metadata"]:
            # The API server answers like this if someone else, such as the kubelet, finished the deletion first.
            left = None
        if left and is_deleting(left):
            self._cache.observe(kind, left)
        else:
            self._cache.forget(kind, left or live)

    async def _check_adoption(self, live: Json, retained: bool) -> None:
        """Raises `Conflict` if the write would adopt an orphan for an owner that is deleted or being deleted.

        The garbage collector would delete a child that was given back to such an owner. This check asks the API server,
        because the cache can learn that a child was orphaned before it learns of the owner's deletion.
        """
        if retained or controller_of(live):
            return
        owner = await self._client.get(self._owner_kind, Key.of(self._owner))
        if owner is None or uid_of(owner) != uid_of(self._owner) or is_deleting(owner):
            raise Conflict(f"{self._owner_kind.name} {self._owner_name} is being deleted")

    def _with_ownership(self, desired: Json, retained: bool) -> Json:
        """Returns `desired` with the owner's namespace and labels and, unless it is retained, an owner reference."""
        metadata = desired["metadata"] | {"namespace": self._namespace}
        metadata["labels"] = metadata.get("labels", {}) | owner_labels(self._owner_kind, self._owner_name)
        if not retained:
            metadata["ownerReferences"] = [
                {
                    "apiVersion": self._owner_kind.api_version,
                    "kind": self._owner_kind.name,
                    "name": self._owner_name,
                    "uid": uid_of(self._owner),
                    "controller": True,
                    "blockOwnerDeletion": True,
                }
            ]
        return desired | {"metadata": metadata}

    async def _write(self, kind: Kind, child: Json, verb: str, request: Awaitable[Json]) -> Json:
        body = await _through_admission(kind, child, request)
        logger.info("%s %s %s", verb, kind.name, body["metadata"]["name"])
        self._cache.remember(kind, body)
        return body

    def _name_taken(self, kind: Kind, body: Json) -> Waiting:
        """Returns the outcome that explains why an existing object blocks the creation of a child with its name."""
        taken = f"{kind.name} {body['metadata']['name']}"
        controller = controller_of(body) or {}
        if (controller.get("kind"), controller.get("name")) == (self._owner_kind.name, self._owner_name):
            message = (
                f"Waiting for {taken} to be deleted. It belongs to a previous {self._owner_kind.name} "
                f"with the same name. If this lasts, check the finalizers of {taken}."
            )
            return Waiting(Reason.WAITING_FOR_DELETION, message, _RECHECK_SECONDS)
        owner = self._owner_kind.name
        remedy = f"Delete {taken}, or give the {owner} another name."
        if kind in (CLAIM, SECRET) and not controller:
            # Do not suggest deleting it. It may have been restored from a backup, and may be the only copy.
            labels = " ".join(f"{k}={v}" for k, v in owner_labels(self._owner_kind, self._owner_name).items())
            command = f"kubectl label -n {self._namespace} {kind.name.lower()} {body['metadata']['name']} {labels}"
            remedy = f"To let this {owner} adopt it, run `{command}`. Otherwise, give the {owner} another name."
        message = f"{taken} exists and does not belong to this {owner}, so it was not changed. {remedy}"
        return Waiting(Reason.NAME_TAKEN, message, _RECHECK_SECONDS, needs_attention=True)


async def _through_admission(kind: Kind, child: Json, request: Awaitable[Json]) -> Json:
    """Awaits a write, and raises `Forbidden` if an admission webhook or policy refuses it, or a webhook call fails.

    Such a refusal often has the status of an invalid object. Callers would then blame the spec, and never retry.
    """
    try:
        return await request
    except ApiError as error:
        if _REFUSED_BY_ADMISSION.search(str(error)):
            raise Forbidden(f"{kind.name} {child['metadata']['name']} was refused: {error}") from None
        raise
