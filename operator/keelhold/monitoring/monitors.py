"""Applies the operator's ServiceMonitors and PrometheusRule whenever the cluster has their CRDs.

It polls instead of watching. A watch needs its CRD to exist at startup, and watching for new CRDs would need a
cluster-wide RBAC permission.
"""

import asyncio
import logging

from keelhold.api.base import Json, Kind
from keelhold.monitoring import resources
from keelhold.runtime.client import Client
from keelhold.runtime.drift import satisfies, with_field_digest
from keelhold.runtime.errors import ApiError
from keelhold.runtime.kinds import SERVICE
from keelhold.runtime.objects import MANAGED_BY, Key, dig, is_deleting
from keelhold.settings import Settings
from keelhold.telemetry.traces import span, subject

logger = logging.getLogger(__name__)

_POLL_SECONDS = 60


class Monitors:
    """Creates and updates the ServiceMonitors and the PrometheusRule in `namespace`, beside the metrics Service."""

    def __init__(self, settings: Settings, client: Client, namespace: str) -> None:
        self._settings = settings
        self._client = client
        self._namespace = namespace
        self._specs = resources.specs(settings, namespace)
        self._last_problems: list[str] = []

    async def run(self) -> None:
        """Creates or updates the objects at intervals until cancelled. Returns at once if the settings disable them.

        Only the leader may run this, because two replicas with different settings would undo each other's writes.
        """
        while self._settings.monitors and self._settings.metrics != "off" and not self._settings.examples:
            try:
                problems = await self._ensure_all()
            except ApiError as error:
                problems = [str(error)]
            if problems and problems != self._last_problems:
                logger.warning(
                    "Cannot apply the ServiceMonitor or the PrometheusRule, and will retry: %s", "; ".join(problems)
                )
            self._last_problems = problems
            await asyncio.sleep(min(_POLL_SECONDS, self._settings.resync_seconds))

    async def _ensure_all(self) -> list[str]:
        served = await self._client.serves(resources.API_VERSION)
        kinds = [kind for kind in self._specs if kind.plural in served]
        service = await self._client.get(SERVICE, Key(self._namespace, resources.SERVICE_NAME)) if kinds else None
        if service is None or is_deleting(service):
            # There is nothing to scrape if the operator runs outside the cluster or is being uninstalled.
            return []
        metadata = resources.metadata(self._settings, service)
        problems = [await self._ensure(kind, {"metadata": metadata, "spec": self._specs[kind]}) for kind in kinds]
        if resources.SERVICE_MONITOR in kinds:
            metadata, spec = metadata | {"name": resources.EXPORTERS_NAME}, resources.exporters_monitor(self._settings)
            problems.append(await self._ensure(resources.SERVICE_MONITOR, {"metadata": metadata, "spec": spec}))
        return list(filter(None, problems))

    async def _ensure(self, kind: Kind, desired: Json) -> str | None:
        """Creates or updates one object through the API server. Returns None on success, or else the problem as text.

        An API error is returned and not raised, so that it does not block the other object.
        """
        desired, key = with_field_digest(desired), Key.of(desired)
        try:
            live = await self._client.get(kind, key)
            if live and not satisfies(dig(live, "metadata", "labels"), MANAGED_BY):
                return f"{kind.name} {key} is not managed by Keelhold, so it was not changed"
            if not satisfies(live, desired):
                with span(f"apply {kind.name}", subject(kind.name, *key)):
                    await self._client.apply(kind, desired, force=live is not None)
                    logger.info("%s %s %s", "Updated" if live else "Created", kind.name, key)
        except ApiError as error:
            return str(error)
        return None
