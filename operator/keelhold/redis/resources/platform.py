"""What the desired objects depend on beside the spec."""

from collections.abc import Mapping
from dataclasses import dataclass

from keelhold.api.redis import Engine, Redis


@dataclass(frozen=True)
class Platform:
    images: Mapping[Engine, str]
    archive_image: str
    assigns_user_ids: bool = False
    """True on OpenShift."""
    operator_namespace: str = "keelhold-system"
    cluster_domain: str = "cluster.local"
    certificate_seconds: int = 90 * 24 * 3600

    def image_of(self, redis: Redis) -> str:
        """Status comes before the default, so that a new operator never changes a running group's version."""
        trial = redis.status.image_trial
        has_passed = trial is not None and trial.passed and trial.image == redis.spec.image
        asked = redis.spec.image if has_passed or not needs_trial(redis) else None
        return asked or redis.status.image or self.images[redis.spec.engine]


def needs_trial(redis: Redis) -> bool:
    """Whether the spec names a new image for data that another has written."""
    image, status = redis.spec.image, redis.status
    return bool(image and status.image and status.data_format and image != status.image)
