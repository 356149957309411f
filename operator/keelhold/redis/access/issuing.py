"""The certificates that the operator issues for a group, from an authority of that group's own."""

import time
from datetime import timedelta

from keelhold.api.base import Json
from keelhold.api.redis import OWN_SERVICES, Redis
from keelhold.pki.issue import CLIENT, SERVER, Identity, as_listed, new_authority, sign
from keelhold.redis import names
from keelhold.redis.resources.certificates import Certificates
from keelhold.redis.resources.platform import Platform
from keelhold.runtime.objects import dig
from keelhold.runtime.secrets import bytes_of, secret_of, value_of

RENEWAL = 2 / 3
_AUTHORITY_LIFETIMES = 40
# A new authority signs only after this share of its life, in which clients have learned to trust it.
_INTRODUCTION = 1 / 6


def authorities_in(secret: Json | None) -> list[Identity]:
    """Oldest first. One that is damaged or has expired is left out."""
    stems = (key.removesuffix(".key") for key in dig(secret, "data", default={}) if key.endswith(".key"))
    found = (Identity(*(bytes_of(value_of(secret, f"{stem}.{part}")) for part in ("crt", "key"))) for stem in stems)
    return sorted(filter(_is_valid, found), key=lambda authority: authority.expiry)


def renewed(authorities: list[Identity], platform: Platform) -> list[Identity]:
    if authorities and authorities[-1].spent(time.time()) < RENEWAL:
        return authorities
    return [*authorities, new_authority(timedelta(seconds=platform.certificate_seconds * _AUTHORITY_LIFETIMES))]


def authority_secret(group: str, authorities: list[Identity]) -> Json:
    """No pod mounts it."""
    values = {f"{each.expiry:.0f}.crt": each.certificate.decode() for each in authorities}
    values |= {f"{each.expiry:.0f}.key": each.key.decode() for each in authorities}
    return secret_of(names.authority_secret(group), values)


def issued(
    redis: Redis, platform: Platform, authorities: list[Identity], present: Certificates | None, *, for_clients: bool
) -> Certificates:
    """The present certificates for as long as they will do."""
    now, listed, client_auth = time.time(), _names(redis, platform.cluster_domain), redis.spec.tls.client_auth
    signer = next((each for each in reversed(authorities) if each.spent(now) >= _INTRODUCTION), authorities[0])

    def fresh(identity: Identity | None) -> Identity | None:
        return identity if identity and identity.is_signed_by(signer) and identity.spent(now) < RENEWAL else None

    lifetime = timedelta(seconds=platform.certificate_seconds)
    server, client = (fresh(present.server), fresh(present.client)) if present else (None, None)
    if not (server and server.names == set(listed)):
        server = sign(signer, listed, lifetime, SERVER, CLIENT)  # A replica shows it to its primary.
    client = _bare(client or sign(signer, ["keelhold-client"], lifetime, CLIENT)) if for_clients else None
    trusted = tuple(each.certificate for each in authorities)
    return Certificates(_bare(server), trusted, client, client_auth=client_auth)


def _names(redis: Redis, domain: str) -> list[str]:
    group, namespace = redis.metadata.name, redis.metadata.namespace
    services = (*(f"{group}-{suffix}" for suffix in OWN_SERVICES), *redis.spec.service.aliases)
    scopes = (f".{namespace}", f".{namespace}.svc", f".{namespace}.svc.{domain}")
    own = [service + scope for service in services for scope in ("", *scopes)]
    # A wildcard needs two labels after it.
    members = [f"{member}.{names.headless_service(group)}" for member in names.members(group)]
    members += [f"*.{names.headless_service(group)}{scope}" for scope in scopes]
    return list(dict.fromkeys(map(as_listed, (*own, *members, "localhost", *redis.spec.tls.dns_names))))


def _bare(identity: Identity) -> Identity:
    """As it comes back from the Secret."""
    return Identity(identity.certificate, identity.key)


def _is_valid(authority: Identity) -> bool:
    try:
        return authority.expiry > time.time()
    except ValueError:
        return False
