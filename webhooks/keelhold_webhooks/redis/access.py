"""Checks the fields of a Redis that control access: auth, TLS, connection Secret, Services and NetworkPolicies."""

import ipaddress
from collections.abc import Iterator

from keelhold.api.base import Json
from keelhold.api.redis import BY_WAY_OF_ALLOW, SOURCE_NEEDS_TLS, RedisSpec
from keelhold.runtime.objects import dig
from keelhold_webhooks import acl, templates
from keelhold_webhooks.rules import Finding

_PEER_FIELDS = {"podSelector", "namespaceSelector", "ipBlock"}
_NOT_A_PEER = "this is not a NetworkPolicy peer: give podSelector, namespaceSelector or ipBlock, and nothing else"


def faults(spec: RedisSpec, body: Json) -> Iterator[Finding]:
    """Yields the errors in the access settings that the model cannot detect."""
    yield from templates.faults(spec.connection_secret)
    if spec.external and spec.external.tls and not spec.tls.enabled and not dig(body, "status", "bootstrap"):
        yield Finding("spec.bootstrap.external.tls", SOURCE_NEEDS_TLS)
    for field, options in (("rw", spec.service.rw), ("ro", spec.service.ro)):
        for index, network in enumerate(options.load_balancer_source_ranges):
            if not _is_network(network):
                message = "this is not a network in CIDR notation: write it like 10.0.0.0/8"
                yield Finding(f"spec.service.{field}.loadBalancerSourceRanges[{index}]", message)
    readers = spec.metrics.readers if spec.metrics else ()
    for path, peers in (("spec.networkPolicy.from", spec.network_policy.clients), ("spec.metrics.from", readers)):
        for index, peer in enumerate(peers):
            if not peer or peer.keys() - _PEER_FIELDS:
                yield Finding(f"{path}[{index}]", _NOT_A_PEER)
    for index, rule in enumerate(spec.network_policy.egress):
        if rule.keys() - {"to", "ports"}:
            yield Finding(f"spec.networkPolicy.egress[{index}]", "an egress rule may have only `to` and `ports`")


def faults_of_change(spec: RedisSpec, old: RedisSpec, status: Json) -> Iterator[Finding]:
    """Yields an error if a group that has started switches directly between plaintext only and TLS only.

    A group is the set of servers of one Redis. It has started once `status.roles.confirmed` is set.
    """
    now, before = spec.tls, old.tls
    skips_allow = (now.is_exclusive and not before.enabled) or (before.is_exclusive and not now.enabled)
    if skips_allow and dig(status, "roles", "confirmed") is not None:
        yield Finding("spec.tls", BY_WAY_OF_ALLOW)


def warnings(spec: RedisSpec) -> Iterator[Finding]:
    """Yields warnings about access settings that are insecure or have no effect."""
    auth, tls, policy = spec.auth, spec.tls, spec.network_policy
    if not auth.enabled:
        yield Finding(
            "spec.auth.enabled", "without a password, anyone who can reach a member can read and delete all the data"
        )
    if any(not rule.startswith("-") for rule in auth.rules):
        yield from acl.warnings("spec.auth.rules", auth.rules)
    yield from acl.config_get_warnings("spec.auth", auth)
    if not tls.enabled and (tls.certificate_secret or tls.ca_secret or tls.dns_names or tls.client_auth != "None"):
        yield Finding("spec.tls", "the TLS settings have no effect until spec.tls.enabled is true")
    if tls.certificate_secret and tls.dns_names:
        yield Finding(
            "spec.tls.dnsNames",
            "dnsNames has no effect with certificateSecret: it applies only to a certificate that the operator issues",
        )
    if tls.enabled and tls.client_auth == "Required" and tls.plaintext == "Allow":
        yield Finding(
            "spec.tls.clientAuth",
            "clients can still connect to port 6379 without a certificate, because spec.tls.plaintext is Allow",
        )
    if not policy.enabled and (policy.clients or policy.egress):
        yield Finding("spec.networkPolicy", "the rules have no effect until spec.networkPolicy.enabled is true")
    for field, options in (("rw", spec.service.rw), ("ro", spec.service.ro)):
        if options.node_port and tls.is_exclusive:
            message = "nodePort has no effect, because the members accept only TLS: set tlsNodePort instead"
            yield Finding(f"spec.service.{field}.nodePort", message)
        if options.type != "ClusterIP" and not tls.is_exclusive:
            yield Finding(
                f"spec.service.{field}.type",
                "passwords and data can leave the cluster unencrypted: set spec.tls.enabled, with plaintext: Deny",
            )


def _is_network(text: str) -> bool:
    try:
        return "/" in text and bool(ipaddress.ip_network(text, strict=False))
    except ValueError:
        return False
