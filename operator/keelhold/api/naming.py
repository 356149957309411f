"""Defines which names an object may have when its name is reused in labels or in the names of its Services."""

import re
from dataclasses import dataclass

from keelhold.api.markers import Rule

LONGEST_LABEL = 63
LABEL_REMEDY = f"the name is used as a label value, so it must have at most {LONGEST_LABEL} characters"
LABEL_NAME = Rule(f"size(self.metadata.name) <= {LONGEST_LABEL}", f"metadata.name is too long: {LABEL_REMEDY}")
OBJECT_NAME_REMEDY = (
    "the name is not valid: use only lower-case letters, digits, dashes and dots, with a letter or a digit at each end "
    "and on both sides of a dot"
)
DNS_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"


def is_object_name(name: str) -> bool:
    """True if the API server allows these characters in the name of a custom resource."""
    return all(re.fullmatch(DNS_LABEL, label) for label in name.split("."))


@dataclass(frozen=True)
class ServiceName:
    """The limits on the name of an object whose Services are named after it.

    A Service's name must be a DNS label of at most 63 characters, including the suffix that the operator adds.
    """

    longest: int
    """The maximum length of the object's name, without any suffix."""

    @property
    def remedy(self) -> str:
        """A clause for error messages that tells the user how to choose a valid name."""
        return (
            f"use at most {self.longest} lower-case letters, digits and dashes, in a name that starts with a letter "
            "and does not end with a dash, like my-app"
        )

    @property
    def rule(self) -> Rule:
        """The CEL rule that checks `metadata.name`, for `Resource.rules`."""
        message = f"metadata.name is not valid as part of Service names: {self.remedy}"
        return Rule(f"self.metadata.name.matches('^{self.pattern}$')", message)

    def allows(self, name: str) -> bool:
        return re.fullmatch(self.pattern, name) is not None

    @property
    def pattern(self) -> str:
        return f"[a-z]([-a-z0-9]{{0,{self.longest - 2}}}[a-z0-9])?"


REDIS_NAME = ServiceName(longest=48)  # 48 characters leave room for every suffix that the operator adds to the name.
CLUSTER_NAME = ServiceName(longest=45)  # The name of a shard is up to three characters longer.
