"""Which names an object may have, when its children are named after it."""

import re
from dataclasses import dataclass

from keelhold.api.markers import Rule

LONGEST_LABEL = 63
LABEL_REMEDY = f"it becomes a label's value: keep it within {LONGEST_LABEL} characters"
LABEL_NAME = Rule(f"size(self.metadata.name) <= {LONGEST_LABEL}", f"metadata.name is too long: {LABEL_REMEDY}")


@dataclass(frozen=True)
class ServiceName:
    """A Service's name is the strictest: a DNS label of up to 63 characters, our suffix included."""

    longest: int

    @property
    def remedy(self) -> str:
        return f"start it with a letter, use no dot, and keep it within {self.longest} characters"

    @property
    def rule(self) -> Rule:
        message = f"metadata.name is part of Service names: {self.remedy}"
        return Rule(f"self.metadata.name.matches('^{self._pattern}$')", message)

    def allows(self, name: str) -> bool:
        return re.fullmatch(self._pattern, name) is not None

    @property
    def _pattern(self) -> str:
        return f"[a-z]([-a-z0-9]{{0,{self.longest - 2}}}[a-z0-9])?"
