"""Holds the reconcile steps for what all shards share: the users, the certificates and the Services."""

from keelhold.api.access import Tls, TlsStatus
from keelhold.api.cluster import RedisCluster, RedisClusterStatus
from keelhold.api.redis import Redis
from keelhold.reasons import Reason
from keelhold.redis import names
from keelhold.redis.manifests import services
from keelhold.redis.manifests.connection import ConnectionInfo
from keelhold.redis.replicated.restore import secret_of_source
from keelhold.redis.sharded.context import ClusterContext
from keelhold.redis.tls.loading import load_certificates
from keelhold.redis.tls.sync import DesiredTls, TlsSync
from keelhold.redis.users.desired import DesiredUser, DesiredUsers
from keelhold.redis.users.storing import store_credentials
from keelhold.redis.users.sync import UserSync
from keelhold.runtime.kinds import SERVICE
from keelhold.runtime.objects import timestamp
from keelhold.runtime.outcome import Halt, Trouble, Waiting

_NAME_RECHECK_SECONDS = 5.0


async def check_name(context: ClusterContext) -> None:
    """Raises `Halt` if a Redis had this name first, because both would write the same Secrets."""
    if context.cluster.cache.get(Redis.kind, context.stored.key) and not context.shards():
        message = f"The Redis {context.name} already uses this name. Give the RedisCluster another name."
        raise Halt(Waiting(Reason.NAME_TAKEN, message, _NAME_RECHECK_SECONDS, needs_attention=True))


async def store_users(context: ClusterContext) -> UserSync:
    """Writes the Secret `<name>-credentials`, which the members of every shard mount."""
    spec, servers = context.resource.spec, context.servers
    default = DesiredUser.for_default(servers, spec.auth, spec.connection_secret)
    redis_users = context.user_reconciler.users.of(context.stored.key, RedisCluster.kind.name)
    desired = await DesiredUsers.of(
        context.cluster, servers, default, redis_users, allows_config_get=context.platform.allows_config_get
    )
    source_secret = secret_of_source(context.resource, context.cluster.cache, names.credentials_secret)
    return await store_credentials(servers, desired, source_secret, is_hibernated=spec.hibernated)


async def store_certificates(context: ClusterContext) -> Trouble | None:
    """Writes the Secret `<name>-certificates`. The cluster bus needs it even if clients do not use TLS."""
    tls = context.resource.spec.tls
    spec = tls if tls.enabled else Tls(enabled=True, rotation=tls.rotation)
    # A restored cluster does not take over its source's CA, which would let the two merge over the cluster bus.
    desired = DesiredTls(spec, _dns_names(context), context.platform.certificate_seconds, is_for_cluster_bus=True)
    return await TlsSync(context.servers, desired).store()


async def reload_certificates(context: ClusterContext) -> list[str]:
    """Makes the servers load the stored certificates. Returns the members that have not done so yet."""
    return await load_certificates(context.servers)


async def ensure_services(context: ClusterContext) -> None:
    """Ensures the Services `<name>-cluster` and `<name>-members`, and `<name>-metrics` if the exporter is enabled."""
    children, name, ports = context.children, context.name, context.transport.ports
    await children.apply(SERVICE, services.cluster_service(name, ports))
    await children.apply(SERVICE, services.headless_service(name, ports, names.CLUSTER_LABEL))
    if context.resource.spec.exporting:
        await children.apply(SERVICE, services.metrics_service(name, names.CLUSTER_LABEL))
    else:
        await children.delete(SERVICE, children.cached(SERVICE, names.metrics_service(name)))


async def publish_users(context: ClusterContext, users: UserSync) -> None:
    """Gives the members their ACL users, writes the connection Secrets, and sets `status.auth` and `status.tls`."""
    is_secure = context.transport.is_secure
    certificates = context.certificates if is_secure else None
    # A client must never be told to send its password to a Service that belongs to someone else.
    if context.children.cached(SERVICE, names.cluster_service(context.name)) is None or (
        is_secure and not certificates
    ):
        return
    await users.publish(ConnectionInfo(context.client_host, context.client_host, certificates))
    tls = TlsStatus(not_after=timestamp(certificates.server.expiry)) if certificates else None
    context.attempt.update_status(RedisClusterStatus(auth=users.status_for(users.desired.default), tls=tls))
    if context.coordinator.snapshot:  # Before the first snapshot, every member would seem to lack the users.
        await context.user_reconciler.report(users)


def _dns_names(context: ClusterContext) -> list[str]:
    namespace, headless = context.resource.metadata.namespace, names.headless_service(context.name)
    domains = (f".{namespace}", f".{namespace}.svc", f".{namespace}.svc.{context.platform.cluster_domain}")
    services = (names.cluster_service(context.name), headless)
    return [
        *(service + domain for service in services for domain in ("", *domains)),
        *(f"*.{headless}{domain}" for domain in domains),
        "localhost",
    ]
