"""Implements admission for the RedisBackup kind."""

from collections.abc import Iterator

from keelhold.api.backup import OTHER_REDIS
from keelhold.api.base import Json
from keelhold_webhooks import redis_reference
from keelhold_webhooks.rules import Finding, Rules, label_name_faults


class BackupRules(Rules):
    """Rejects a RedisBackup whose name is too long for a label value, and any change to its `redisRef`."""

    def faults(self, body: Json) -> Iterator[Finding]:
        yield from label_name_faults(body)
        yield from super().faults(body)

    def faults_of_change(self, body: Json, old: Json) -> Iterator[Finding]:
        if redis_reference.has_changed(body, old):
            yield Finding("spec.redisRef", OTHER_REDIS)
