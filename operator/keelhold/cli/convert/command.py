"""Recognizes the format of the input, runs its converter, and prints the manifests and what was left out."""

from collections.abc import Iterator
from typing import IO, NamedTuple

import typer

from keelhold.api.base import Json
from keelhold.api.redis import RedisSpec
from keelhold.api.sizing import maxmemory, memory_limit
from keelhold.cli.convert import bitnami, opstree, spotahome
from keelhold.cli.convert.draft import Draft, Options
from keelhold.cli.convert.source import Source, read_documents
from keelhold.cli.session import Failure
from keelhold.cli.terminal import Format, as_data, tell
from keelhold.redis import names
from keelhold.redis.config.memory_usage import mebibytes
from keelhold.runtime.objects import dig

_CONVERTIBLE = (spotahome.KIND, opstree.STANDALONE, opstree.REPLICATION)
# The API server writes these, so they are not the user's settings.
_NOT_SETTINGS = ("creationTimestamp", "finalizers", "generation", "managedFields", "resourceVersion", "uid")


class Conversion(NamedTuple):
    drafts: list[Draft]
    left_over: list[tuple[str, str]]
    """The name of each setting or object that was not carried over, and the reason."""


def print_conversion(file: IO[bytes], options: Options, output: Format | None) -> None:
    """Prints the manifests on standard output, and everything else on standard error."""
    try:
        conversion = convert(read_documents(file), options)
    except Failure as error:
        tell(f"error: {error}")
        raise typer.Exit(1) from None
    manifests = [manifest for draft in conversion.drafts for manifest in draft.manifests()]
    if output == "json":
        typer.echo(as_data({"apiVersion": "v1", "kind": "List", "items": manifests}, output))
    else:
        typer.echo("\n---\n".join(as_data(manifest, output) for manifest in manifests))
    for line in _report(conversion):
        tell(line)


def convert(documents: list[Json], options: Options) -> Conversion:
    """Converts the values of one chart, or any number of manifests. Raises `Failure` if nothing can be converted."""
    if options.values_at or not any("kind" in document for document in documents):
        return _convert_values(documents, options)
    sources = [Source(document) for document in documents]
    convertible = [source for source in sources if _kind_of(source) in _CONVERTIBLE]
    if not convertible:
        kinds = ", ".join(sorted({_kind_of(source)[1] for source in sources}))
        raise Failure(
            f"the file has only these kinds: {kinds}. Give a RedisFailover of spotahome, or a Redis or "
            "RedisReplication of OT-CONTAINER-KIT. For chart values inside another object, give --values-at"
        )
    if options.name and len(convertible) > 1:
        raise Failure("--name needs a file with one installation, and this one has several: leave it out")
    used = list(convertible)
    drafts = [_convert_manifest(source, options, sources, used) for source in convertible]
    return Conversion(drafts, [each for source in sources for each in _left_over(source, is_used=source in used)])


def _convert_values(documents: list[Json], options: Options) -> Conversion:
    if len(documents) > 1:
        raise Failure("chart values must be one YAML document: print them with `helm get values RELEASE -o yaml`")
    values = Source(documents[0] if documents else {})
    if options.values_at:
        parent, values = values, values.at(options.values_at)
        if not isinstance(values.value, dict):
            raise Failure(f"the file has no map at {options.values_at}: check --values-at")
        if isinstance(inherited := parent.at("global").value, dict):  # Helm passes these to every dependency.
            own = values.at("global").value
            values.value["global"] = (own if isinstance(own, dict) else {}) | inherited
    elif values.value and not (bitnami.TOP_LEVEL_KEYS & values.value.keys() or options.chart):
        raise Failure(
            "the file has none of the usual keys of Bitnami's charts. If the values are under a key such as `redis`, "
            "give it with --values-at. To convert them anyway, give --chart"
        )
    return Conversion([bitnami.convert(values, options)], values.left_over())


def _convert_manifest(source: Source, options: Options, sources: list[Source], used: list[Source]) -> Draft:
    name, namespace = source.take("metadata.name", str), source.take("metadata.namespace", str) or ""
    if name is None:
        raise Failure(f"the {_kind_of(source)[1]} has no metadata.name: add it, or render the file if it is a template")
    if _kind_of(source) == spotahome.KIND:
        return spotahome.convert(source, name, namespace, options)
    sentinel = next((each for each in sources if _monitors(each, source)), None)
    used += filter(None, [sentinel])
    return opstree.convert(source, name, namespace, options, sentinel)


def _monitors(sentinel: Source, source: Source) -> bool:
    """True if the first manifest is the RedisSentinel of the second."""
    target = [
        sentinel.at(path).value for path in ("spec.redisSentinelConfig.redisReplicationName", "metadata.namespace")
    ]
    is_pair = (_kind_of(sentinel), _kind_of(source)) == (opstree.SENTINEL, opstree.REPLICATION)
    return is_pair and target == [source.at(path).value for path in ("metadata.name", "metadata.namespace")]


def _kind_of(source: Source) -> tuple[str, str]:
    return str(source.at("apiVersion").value).partition("/")[0], str(source.at("kind").value)


def _left_over(source: Source, *, is_used: bool) -> list[tuple[str, str]]:
    title = f"{_kind_of(source)[1]} {source.at('metadata.name').value}"
    if not is_used:
        return [(title, "Objects of this kind are not converted. Keep it if the new Redis refers to it.")]
    for path in ("apiVersion", "kind", "status", *(f"metadata.{key}" for key in ("name", "namespace", *_NOT_SETTINGS))):
        source.accept(path, source.at(path).value)
    source.leave("metadata", "Add it to the metadata of the new Redis, or to spec.pod for its pods.")
    return [(f"{title}: {name}", reason) for name, reason in source.left_over()]


def _report(conversion: Conversion) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in conversion.left_over:
        by_reason.setdefault(reason, []).append(name)
    yield "These settings were not carried over:" if by_reason else "Every setting was carried over."
    for reason, settings in by_reason.items():
        yield from ("", *(f"  - {name}" for name in settings), f"    {reason}")
    for draft in conversion.drafts:
        yield from ("", f"Before you apply {draft.name}:", "")
        yield from (f"  - {advice}" for advice in (*_differences(draft), *draft.advice))


def _differences(draft: Draft) -> Iterator[str]:
    """Yields the ways in which the new group behaves differently, although no setting says so."""
    spec = RedisSpec.model_validate(draft.spec)
    if "maxmemory" not in spec.config:
        yield (
            f"maxmemory will be {mebibytes(maxmemory(spec))}, which is 40% of the memory limit. If the data is larger, "
            "raise spec.resources.limits.memory."
        )
    elif 2 * maxmemory(spec) > memory_limit(spec.resources):
        yield (
            f"maxmemory is more than half of the memory limit of {mebibytes(memory_limit(spec.resources))}, and a full "
            "sync can double a server's memory use. Raise spec.resources.limits.memory."
        )
    if dig(draft.spec, "pod", "sidecars") or dig(draft.spec, "pod", "initContainers") or spec.modules:
        yield "Containers and modules were copied as they are. Check them for secrets before you commit this."
    if spec.size > 2:
        yield "The primary refuses writes without a majority of the members, unless spec.failover.mode is Available."
    if spec.tls.enabled:
        yield (
            f"TLS is on port {names.TLS_PORT}. Sentinel clients are told so, and any other client needs the new port. "
            f"The certificate must cover the aliases, and *.{names.headless_service(draft.name)}.<namespace>.svc."
        )
    yield "Check the manifests with: kubectl apply --dry-run=server -f FILE"
