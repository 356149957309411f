"""Creates, expands and diagnoses the PersistentVolumeClaims (PVCs) that hold users' data.

These PVCs have no owner reference, so the garbage collector never deletes them, even after a mistake by the operator. A
kind that wants them deleted must do that in its `finalize`.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from keelhold.api.base import Json
from keelhold.api.quantity import parse_quantity
from keelhold.api.volume import Volume
from keelhold.reasons import Reason
from keelhold.runtime.children import Children
from keelhold.runtime.client import Client
from keelhold.runtime.errors import Forbidden
from keelhold.runtime.kinds import CLAIM
from keelhold.runtime.objects import Key, condition_of, controller_of, dig, is_deleting
from keelhold.runtime.outcome import Halt, Waiting
from keelhold.workloads.diagnosis import latest_warning
from keelhold.workloads.expansion import GROWN_SIZE_ANNOTATION, GrowingPvc

# This finalizer keeps a deleted object until the operator has applied its `whenDeleted` policy to its PVCs.
FINALIZER = "keelhold.io/data"

# Records the StorageClass that the spec asked for. The PVC's own field cannot, because admission fills in the default.
_CLASS_ANNOTATION = "keelhold.io/requested-class"
_RECHECK_SECONDS = 5.0  # A provisioner reports errors through Events, which are not watched.
_GROW_RETRY_SECONDS = 60


@dataclass(frozen=True)
class Claims:
    """Creates, expands and diagnoses the PVCs of one owner that one volume section of its spec describes.

    Call `keep` for each PVC in every reconcile, and `grow` to apply a larger size. `diagnose` and `growth` explain what
    a PVC is waiting for. In all methods, `claim` is a PVC's JSON.
    """

    children: Children
    """The owner's children, through which the PVCs are read and written."""
    volume: Volume
    """The size and the StorageClass that the owner's spec asks for."""
    path: str
    """The path of `volume` in the owner, such as `spec.persistence`. Messages use it to name the field to change."""
    grown_size: str | None = None
    """The size to which the owner's PVCs have grown by `take_step`, if they have. A new PVC is no smaller than this."""

    async def keep(self, name: str, labels: dict[str, str], annotations: Json) -> Json | None:
        """Ensures that the PVC `name` exists and has `annotations`, and returns it.

        A missing PVC is created with `labels` and with the size and StorageClass of `volume`. An existing PVC is not
        resized (see `grow`), and is returned even if it is being deleted.

        If the spec now asks for another StorageClass and the PVC has never been bound, the PVC is deleted and None is
        returned. A later call recreates it with the new class. A bound PVC is never deleted. Raises `Halt` if the name
        belongs to a PVC that is not the owner's child.
        """
        claim = await self.children.find(CLAIM, name)
        if claim is None:
            claim = await self.children.create(CLAIM, self._new(name, labels, annotations), retained=True)
        asked = dig(claim, "metadata", "annotations", _CLASS_ANNOTATION, default=self._requested_class)
        if asked != self._requested_class and not dig(claim, "spec", "volumeName"):
            # No data is lost: the PVC has no volume, and `if_unchanged` stops the deletion if it was just bound.
            await self.children.delete(CLAIM, claim, if_unchanged=True)
            return None
        return await self.children.amend(CLAIM, claim, {"metadata": {"annotations": annotations}}, retained=True)

    async def grow(self, claim: Json) -> None:
        """Increases the PVC's storage request to `volume.size`. An unbound or large enough PVC is left alone.

        It does not wait for the volume to expand (see `growth`). Raises `Halt` with the reason VolumeCannotGrow if the
        API server forbids the change, for example because of the StorageClass or a quota.
        """
        size = self.volume.size
        if dig(claim, "status", "phase") != "Bound" or parse_quantity(request_of(claim)) >= parse_quantity(size):
            return
        try:
            growth = {"spec": {"resources": {"requests": {"storage": size}}}}
            await self.children.amend(CLAIM, claim, growth, retained=True)
        except Forbidden as error:
            message = (
                f"Cannot expand PVC {Key.of(claim).name}: {error}. Allow the expansion in the StorageClass or the "
                f"quota, or set {self.path}.size back to {request_of(claim)}."
            )
            raise Halt(Waiting(Reason.VOLUME_CANNOT_GROW, message, _GROW_RETRY_SECONDS, needs_attention=True)) from None

    async def take_step(self, claim: Json, size: str) -> None:
        """Increases the PVC's storage request to `size`, beyond `volume.size`, and records that growth on the PVC.

        Raises `Forbidden` if the StorageClass or a quota does not allow it.
        """
        await self.children.amend(CLAIM, claim, GrowingPvc(claim).step_to(size), retained=True)

    def growth(self, claim: Json) -> Waiting | None:
        """Returns the progress or the error of a volume expansion, or None if no expansion is pending.

        An expansion is pending while the volume's capacity is smaller than the PVC's request.
        """
        name, asked, capacity = Key.of(claim).name, request_of(claim), dig(claim, "status", "capacity", "storage")
        if capacity is None or parse_quantity(capacity) >= parse_quantity(asked):
            return None
        for fault in ("ControllerResizeError", "NodeResizeError"):
            if failure := condition_of(claim, fault):
                message = f"The volume of PVC {name} has not grown to {asked}: {failure.get('message')}"
                return Waiting(Reason.VOLUME_CANNOT_GROW, message, needs_attention=True)
        message = f"The volume of PVC {name} is growing from {capacity} to {asked}."
        if condition_of(claim, "FileSystemResizePending"):
            message += " If this does not finish, restart the PVC's pod. Some storage drivers only resize offline."
        return Waiting(Reason.VOLUME_GROWING, message)

    async def diagnose(self, client: Client, claim: Json) -> Waiting | None:
        """Returns why a Pending PVC has no volume. It may read the PVC's Warning Events from the API server.

        Returns None if the PVC is not Pending, if it is being deleted, or if no cause is known.
        """
        name, class_name = Key.of(claim).name, dig(claim, "spec", "storageClassName")
        remedy = f"Set {self.path}.storageClassName to a class from `kubectl get storageclass`"
        if is_deleting(claim) or dig(claim, "status", "phase") != "Pending":
            return None
        if not class_name:
            cause = (
                f"PVC {name} has no StorageClass, because the cluster has no default StorageClass "
                'or the spec asks for the class "".'
            )
            return Waiting(
                Reason.NO_STORAGE_CLASS, f"{cause} {remedy}, or mark a class as the default.", needs_attention=True
            )
        if not (warning := await latest_warning(client, claim)):
            return None
        if warning.startswith("storageclass.") and warning.endswith("not found"):
            message = f"The StorageClass {class_name} does not exist. {remedy}."
            return Waiting(Reason.NO_STORAGE_CLASS, message, _RECHECK_SECONDS, needs_attention=True)
        return Waiting(
            Reason.VOLUME_PENDING, f"PVC {name} has no volume yet: {warning}", _RECHECK_SECONDS, needs_attention=True
        )

    @property
    def _requested_class(self) -> str:
        return "(default)" if self.volume.storage_class_name is None else self.volume.storage_class_name

    def _new(self, name: str, labels: dict[str, str], given: Json) -> Json:
        size = max(self.volume.size, self.grown_size or 0, key=parse_quantity)
        spec: Json = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
        if self.volume.storage_class_name is not None:
            spec["storageClassName"] = self.volume.storage_class_name
        # A provisioner may read the annotations only once, when it creates the volume.
        annotations = {key: value for key, value in given.items() if value is not None}
        annotations[_CLASS_ANNOTATION] = self._requested_class
        if self.grown_size:
            annotations[GROWN_SIZE_ANNOTATION] = self.grown_size  # The PVCs that grew may all be replaced in time.
        return {"metadata": {"name": name, "labels": labels, "annotations": annotations}, "spec": spec}


def request_of(claim: Json) -> str:
    """Returns the storage size that a PVC requests, such as `1Gi`."""
    return str(claim["spec"]["resources"]["requests"]["storage"])


def is_orphaning(owner: Json, users: Iterable[Json | None]) -> bool:
    """True if `owner` is being deleted with `--cascade=orphan`, in which case its PVCs must be kept.

    `users` are the children that use the PVCs, such as pods, with None for a missing one. The garbage collector may
    already have removed the `orphan` finalizer, so a child without a controller also counts as evidence.
    """
    return "orphan" in owner["metadata"]["finalizers"] or any(user and not controller_of(user) for user in users)
