"""Generates the Helm chart from the manifests in config/, and its values schema from the operator's settings.

Each value goes into a template as JSON, so that no text of the user's can change the structure of a manifest. No
template looks anything up or draws a random number, so the chart renders the same every time.
"""

import json
import re
import shutil
import tomllib
from collections import defaultdict
from dataclasses import Field, fields
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic.alias_generators import to_camel

from hack.codegen.generate import dump_yaml
from hack.deploy import installer
from hack.infra.products import FLOW_CONTROL_KINDS, OPERATOR, apps_image
from hack.toolchain.shell import ROOT, ToolError, run
from hack.toolchain.tools import program
from keelhold.api.base import Json
from keelhold.settings import Settings, variable_of

CHART = ROOT / "charts/keelhold"

_SOURCE = OPERATOR.config / "helm"
_HEADER = "{{/* Generated from config/ by `make chart`. */ -}}\n"
# The chart sets these itself, or its Services, probes and RBAC permissions depend on their defaults.
_FIXED_SETTINGS = re.compile(
    "watch_namespace|examples|archive_image|kubeconfig|context|leader_elect|lease_name(space)?|operator_condition"
    "|webhooks|webhook_configuration|.*_address|.*_certificate_dir"
)
# Deleting a CRD deletes every Redis. Argo CD ignores Helm's annotation, and cannot apply so large an object otherwise.
_KEEP_CRDS = {
    "helm.sh/resource-policy": "keep",
    "argocd.argoproj.io/sync-options": "Delete=false,Prune=false,ServerSideApply=true",
}
_POD_VALUES = ("imagePullSecrets", "nodeSelector", "tolerations", "affinity", "priorityClassName")
_EXPRESSION = re.compile(r"HELM_EXPRESSION_(\d+)")
_IMAGE = re.compile(r"(?P<repository>.+?)(?::(?P<tag>[^:/@]+))?(?:@(?P<digest>.+))?")


def files(version: str, image: str) -> dict[str, str]:
    """Returns the content of each file of the chart, by its path in the chart."""
    documents = installer.render(image)
    documents += yaml.safe_load_all((OPERATOR.config / "network-policy/policy.yaml").read_text())
    (deployment,) = (document for document in documents if document["kind"] == "Deployment")
    values, helpers = _values(deployment, version, image), _helpers(deployment)
    return {
        "Chart.yaml": _metadata(version),
        "values.yaml": values,
        "values.schema.json": json.dumps(_schema(), indent=2) + "\n",
        "files/dashboard.json": (OPERATOR.config / "grafana/keelhold.json").read_text(),
        "templates/_helpers.tpl": _HEADER + helpers,
        **{f"templates/{name}": _HEADER + (_SOURCE / name).read_text() for name in ("dashboard.yaml", "NOTES.txt")},
        **{f"templates/{name}.yaml": _HEADER + text for name, text in _templates(documents).items()},
    }


def write(version: str, image: str, folder: Path = CHART) -> None:
    generated = files(version, image)
    shutil.rmtree(folder, ignore_errors=True)
    for path, text in generated.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def package(version: str, image: str, dist: Path) -> Path:
    """Generates and lints the chart for this version and image in `dist`, and returns the path of its archive."""
    write(version, image, folder := dist / "chart/keelhold")
    run(program("helm"), "lint", "--strict", folder)
    run(program("helm"), "package", folder, "--destination", dist)
    return dist / f"keelhold-{version}.tgz"


def _metadata(version: str) -> str:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    identity = {"apiVersion": "v2", "name": project["name"], "description": project["description"]}
    versions = {"version": version, "appVersion": version, "kubeVersion": ">=1.29.0-0"}
    return dump_yaml(identity | versions | {"keywords": ["redis", "valkey", "sentinel", "operator"]})


def _settings() -> dict[str, Field[Any]]:
    return {to_camel(each.name): each for each in fields(Settings) if not _FIXED_SETTINGS.fullmatch(each.name)}


def _values(deployment: Json, version: str, image: str) -> str:
    if (parts := _IMAGE.fullmatch(image)) is None:
        raise ToolError("IMG is empty: give the operator's image")
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    defaults = {name.upper(): value or "" for name, value in parts.groupdict().items()}
    if parts["tag"] == version:  # With a fixed tag, `helm upgrade --reuse-values` would keep the old operator.
        defaults["TAG"] = ""
    # The web apps' image is derived from the operator's repository and tag, which a digest does not give.
    is_derived = parts["tag"] and apps_image(image) == f"{parts['repository']}-apps:{parts['tag']}"
    defaults |= {"SETTINGS": {} if is_derived else {"appsImage": apps_image(image)}}
    defaults |= {"REPLICAS": deployment["spec"]["replicas"], "RESOURCES": container["resources"]}
    return re.sub("@([A-Z]+)@", lambda found: json.dumps(defaults[found[1]]), (_SOURCE / "values.yaml").read_text())


def _schema() -> Json:
    def described(setting: Field[Any]) -> Json:
        types: dict[object, Json] = {bool: {"type": "boolean"}, int: {"type": "integer"}, str: {"type": "string"}}
        kind = types.get(setting.type) or {"enum": list(get_args(setting.type))}
        return kind | {"description": setting.metadata["description"]}

    schema: Json = yaml.safe_load((_SOURCE / "values.schema.yaml").read_text())
    schema["properties"]["settings"]["properties"] = {name: described(each) for name, each in _settings().items()}
    return schema


def _helpers(deployment: Json) -> str:
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    own = ("RELATED_IMAGE_ARCHIVE", "RELATED_IMAGE_APPS")
    tables = {
        "keelhold.defaultEnv": {each["name"]: each["value"] for each in container["env"] if each["name"] not in own},
        "keelhold.variables": {name: variable_of(setting) for name, setting in _settings().items()},
    }
    defined = (f'{{{{ define "{name}" -}}}}\n{dump_yaml(table)}{{{{- end }}}}\n' for name, table in tables.items())
    return "\n".join([(_SOURCE / "_helpers.tpl").read_text(), *defined])


class _Template:
    """Turns one manifest into a template. `expression` gives a placeholder to put into the manifest."""

    def __init__(self) -> None:
        self._expressions: list[str] = []

    def expression(self, text: str) -> str:
        self._expressions.append(text)
        return f"HELM_EXPRESSION_{len(self._expressions) - 1}"

    def value(self, name: str) -> str:
        return self.expression(f"toJson .Values.{name}")

    def text_of(self, document: Json) -> str:
        text = dump_yaml(document).replace("{{", '{{ "{{" }}')
        text = text.replace(f"namespace: {OPERATOR.namespace}\n", "namespace: {{ quote $.Release.Namespace }}\n")
        return "---\n" + _EXPRESSION.sub(lambda found: f"{{{{ {self._expressions[int(found[1])]} }}}}", text)


def _templates(documents: list[Json]) -> dict[str, str]:
    """Returns the text of each template, by the name of its file."""
    templates: dict[str, str] = defaultdict(str)
    for document in (each for each in documents if each["kind"] != "Namespace"):
        template, kind = _Template(), document["kind"]
        if kind == "CustomResourceDefinition":
            document["metadata"]["annotations"] = _KEEP_CRDS
            templates["crds"] += _if("crds.enabled", template.text_of(document))
        elif kind in FLOW_CONTROL_KINDS:
            templates["flow-control"] += _if("flowControl.enabled", template.text_of(document))
        elif kind == "NetworkPolicy":
            document["metadata"]["namespace"] = OPERATOR.namespace
            templates["network-policy"] += _if("networkPolicy.enabled", template.text_of(document))
        elif (kind, document["metadata"]["name"]) == ("ClusterRoleBinding", OPERATOR.served_role):
            templates["rbac"] += _binding(template, document)
        elif "webhooks" in document:
            for webhook in document["webhooks"]:
                webhook["namespaceSelector"] = template.expression('include "keelhold.namespaceSelector" .')
            templates["webhooks"] += template.text_of(document)
        else:
            if kind == "Deployment":
                _add_values(template, document)
            templates["rbac" if "Role" in kind or kind == "ServiceAccount" else "operator"] += template.text_of(
                document
            )
    return templates


def _if(value: str, text: str) -> str:
    return f"{{{{ if .Values.{value} }}}}\n{text}{{{{ end }}}}\n"


def _binding(template: _Template, binding: Json) -> str:
    """Returns a RoleBinding for each namespace that is served, or else the ClusterRoleBinding."""
    metadata = binding["metadata"] | {"namespace": template.expression("quote .")}
    local = template.text_of(binding | {"kind": "RoleBinding", "metadata": metadata})
    return f"{{{{ range .Values.watchNamespaces }}}}\n{local}{{{{ else }}}}\n{template.text_of(binding)}{{{{ end }}}}\n"


def _add_values(template: _Template, deployment: Json) -> None:
    pod = deployment["spec"]["template"]
    (container,) = pod["spec"]["containers"]
    deployment["spec"]["replicas"] = template.value("replicas")
    own_labels = " ".join(json.dumps(word) for label in pod["metadata"]["labels"].items() for word in label)
    pod["metadata"]["labels"] = template.expression(f"toJson (merge (dict {own_labels}) .Values.podLabels)")
    pod["metadata"]["annotations"] = template.value("podAnnotations")
    pod["spec"] |= {name: template.value(name) for name in _POD_VALUES}
    container |= {
        "image": template.expression('include "keelhold.image" . | quote'),
        "imagePullPolicy": template.value("image.pullPolicy"),
        "env": template.expression('include "keelhold.env" .'),
        "resources": template.value("resources"),
    }
