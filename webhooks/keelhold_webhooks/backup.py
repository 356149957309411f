"""Admission for the RedisBackup kind."""

from collections.abc import Iterator

from keelhold.api.backup import LONGEST_NAME, NAME_REMEDY, OTHER_REDIS
from keelhold.api.base import Json
from keelhold_webhooks.rules import Finding, Rules


class BackupRules(Rules):
    def faults(self, body: Json) -> Iterator[Finding]:
        if len(body["metadata"].get("name", "")) > LONGEST_NAME:
            yield Finding("metadata.name", NAME_REMEDY)
        yield from super().faults(body)

    def faults_of_change(self, body: Json, old: Json) -> Iterator[Finding]:
        if body["spec"].get("redisRef") != old["spec"].get("redisRef"):
            yield Finding("spec.redisRef", OTHER_REDIS)
