"""Holds the operator-wide settings that the manifests depend on, and chooses the image that a group runs."""

from collections.abc import Mapping
from dataclasses import dataclass

from keelhold.api.redis import Engine, Redis
from keelhold.redis.manifests.images import is_newer_patch
from keelhold.settings import Settings


@dataclass(frozen=True)
class Platform:
    """Describes the operator's settings and the cluster, which every Redis shares, and chooses a group's image."""

    images: Mapping[Engine, str]
    """The default server image of each engine."""
    archive_image: str
    """The image of the container that talks to object storage, and of the Sentinel sidecar."""
    assigns_user_ids: bool = False
    """True if the cluster chooses the user IDs of pods, as OpenShift does."""
    operator_namespace: str = "keelhold-system"
    cluster_domain: str = "cluster.local"
    certificate_seconds: int = 90 * 24 * 3600
    """The lifetime of the certificates that the operator issues for members and applications."""
    patch_updates: bool = False
    """True if groups that do not set `spec.patchUpdates` may be moved to newer patch releases of the default image."""
    patch_updates_at_once: int = 1
    """The largest number of groups that may be in a patch update at the same time."""
    allows_config_get: bool = True
    """False if the cluster administrator forbids the field `allowConfigGet`."""
    exporter_image: str = Settings.exporter_image

    def image_of(self, redis: Redis) -> str:
        """Returns the image that the group's members should run now.

        That is the requested image, if it has passed its trial or needs none. Otherwise it is the image in status. The
        default image comes last, so that upgrading the operator never changes the version of a running group.
        """
        trial, requested = redis.status.image_trial, requested_image(redis)
        has_passed = trial is not None and trial.passed and trial.image == requested
        approved = requested if has_passed or not needs_trial(redis) else None
        inherited = redis.spec.shard.initial_image if redis.spec.shard else None
        if inherited and not redis.status.data_format:  # A new shard cannot try an image before it has started.
            return inherited
        return approved or redis.status.image or inherited or self.images[redis.spec.engine]

    def newer_patch(self, redis: Redis) -> str | None:
        """Returns the default image if it is a newer patch release than the running one and `spec.image` is not set."""
        default = self.images[redis.spec.engine]
        return default if not redis.spec.image and is_newer_patch(default, redis.status.image) else None


def requested_image(redis: Redis) -> str | None:
    """Returns the image that `spec.image` or a patch update asks for, if any. Its trial may still be pending."""
    return redis.spec.image or (None if redis.spec.patch_updates is False else redis.status.patch_image)


def needs_trial(redis: Redis) -> bool:
    """True if the requested image needs a trial, because the group runs another image and its RDB version is known.

    It stays True after the trial has passed, until `status.image` is the requested image.
    """
    image, status = requested_image(redis), redis.status
    return bool(image and status.image and status.data_format and image != status.image)
