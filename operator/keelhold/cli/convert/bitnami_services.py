"""Converts the Services of Bitnami's charts, and adds the import, which uses the same address as the clients."""

from dataclasses import dataclass

from keelhold.cli.convert.draft import Draft
from keelhold.cli.convert.source import Source
from keelhold.redis import names

_SERVICE_FIELDS = {"type": str, "annotations": dict, "loadBalancerClass": str, "loadBalancerSourceRanges": list}


@dataclass(frozen=True)
class Services:
    """The Services of one release."""

    values: Source
    draft: Draft
    full_name: str
    program: str
    """`redis` or `valkey`."""
    primary: str
    """The chart's word for the primary: `master` or `primary`."""
    is_importing: bool

    def convert_with_sentinel(self) -> None:
        draft, values, service = self.draft, self.values, self.values.at("sentinel.service")
        draft.put("sentinel", {"enabled": True, "masterName": f"my{self.primary}"})
        draft.carry(values, f"sentinel.{self.primary}Set", str, "sentinel.masterName")
        draft.put("sentinel.requirePassword", values.is_on("auth.sentinel", default=True))
        old = {self.full_name: service}
        if service.is_on(f"create{self.primary.title()}") | values.is_on("sentinel.masterService.enabled"):
            own = values.at("sentinel.masterService") if self.program == "redis" else service
            old[f"{self.full_name}-{self.primary}"] = own
        self._take_over(old)
        values.leave("sentinel.service", "An alias is a ClusterIP Service. spec.service.rw can expose the primary.")
        service.accept("type", "ClusterIP")
        service.accept(f"ports.{self.program}", names.PORT)
        service.accept("ports.sentinel", names.SENTINEL_PORT)
        self._import(self.full_name, service.at("ports.sentinel"), draft.spec["sentinel"]["masterName"])

    def convert_without_sentinel(self, *, is_replicated: bool) -> None:
        host, service = f"{self.full_name}-{self.primary}", self.values.at(f"{self.primary}.service")
        self._take_over({host: service})
        self._convert(service, "service.rw")
        if is_replicated:
            self._convert(self.values.at("replica.service"), "service.ro")
            self.draft.advice.append(f"Point the clients of {self.full_name}-replicas at {self.draft.name}-ro.")
        self._import(host, service.at(f"ports.{self.program}"))

    def _take_over(self, old: dict[str, Source]) -> None:
        """Makes an alias of each old Service. The values of `old` are the Services' settings."""
        draft = self.draft
        if not draft.add_aliases(*old):
            return
        for name, service in old.items():
            if service.at("type").value in ("NodePort", "LoadBalancer"):
                draft.advice.append(
                    f"The Service {name} is not a ClusterIP Service, so it cannot be taken over. Let `helm uninstall` "
                    "delete it. The operator then creates the alias with a new IP address, and can use its node "
                    f"port. Clients outside the cluster need the address of {draft.name}-rw."
                )
            else:
                draft.advice.append(
                    f"To keep the Service {name} and let its alias take it over, upgrade the release with "
                    f"{service.name}.annotations: {{helm.sh/resource-policy: keep, {names.ADOPT_INTO}: {draft.name}}}"
                )

    def _import(self, host: str, port: Source, master_name: str | None = None) -> None:
        if self.is_importing:
            self.draft.import_from(host, master_name, port.value if isinstance(port.value, int) else None)

    def _convert(self, service: Source, path: str) -> None:
        draft = self.draft
        for name, kind in _SERVICE_FIELDS.items():
            draft.carry(service, name, kind, f"{path}.{name}")
        service.accept("externalTrafficPolicy", "Cluster")
        if service.at("externalTrafficPolicy").value == "Local":
            draft.carry(service, "externalTrafficPolicy", str, f"{path}.externalTrafficPolicy")
        service.leave("ports", f"The Services have the ports {names.PORT} and {names.TLS_PORT}. Change the clients.")
        service.accept(f"ports.{self.program}", names.PORT)
        origin = f"nodePorts.{self.program}"
        port = service.take(origin, str if isinstance(service.at(origin).value, str) else int)
        field = "tlsNodePort" if "tls" in draft.spec else "nodePort"
        draft.put_from(service, origin, f"{path}.{field}", int(str(port)) if str(port).isdecimal() else port)
