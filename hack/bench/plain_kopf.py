"""The kind Add as kopf's own tutorial would write it."""

import logging
from typing import Any

import kopf


@kopf.on.startup()
def configure(settings: kopf.OperatorSettings, **_: Any) -> None:
    settings.posting.level = logging.WARNING  # Ours makes no Event for a sum either.


@kopf.on.create("examples.keelhold.io", "adds")
@kopf.on.update("examples.keelhold.io", "adds")
async def add(spec: kopf.Spec, patch: kopf.Patch, **_: Any) -> None:
    patch.status["result"] = spec["num1"] + spec["num2"]
