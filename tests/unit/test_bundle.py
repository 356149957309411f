"""Tests the OLM bundle and catalog: OLM's rules, scorecard's six checks, and the upgrade graph."""

import json
import shutil
from dataclasses import replace
from importlib.metadata import version

import pytest
import yaml

from hack.codegen import roles
from hack.infra.products import OPERATOR
from hack.olm import catalog, validation
from hack.olm.bundle import Bundle
from hack.olm.install import Install
from hack.olm.package import Package, build
from hack.release import PACKAGES
from hack.toolchain.shell import ROOT, ToolError
from hack.toolchain.tools import GO_TOOLS, OPM_VERSION
from keelhold.api import MODELS
from keelhold.api.base import Kind, Model, Resource, Status
from keelhold.runtime.kinds import SECRET
from keelhold_webhooks.endpoints import endpoints_of

VERSION = version("keelhold")
KEELHOLD = PACKAGES[0]
IMAGE = f"localhost/keelhold:{VERSION}"


@pytest.fixture(scope="module")
def bundles():
    return [Bundle.generate(package, VERSION, IMAGE) for package in PACKAGES]


@pytest.fixture(scope="module")
def bundle(bundles):
    return bundles[0]


@pytest.fixture(params=range(len(PACKAGES)), ids=[package.name for package in PACKAGES])
def each_bundle(bundles, request):
    return bundles[request.param]


@pytest.fixture(scope="module")
def strategy(bundle):
    return bundle.csv["spec"]["install"]["spec"]


def require(tool):
    if not GO_TOOLS[tool].find():
        pytest.skip(f"{tool} is not installed: `make bundle-validate` builds it")


def owned(bundle, model):
    (found,) = (c for c in bundle.csv["spec"]["customresourcedefinitions"]["owned"] if c["name"] == model.kind.resource)
    return found


def examples(bundle, model):
    listed = json.loads(bundle.csv["metadata"]["annotations"]["alm-examples"])
    return [example for example in listed if example["kind"] == model.kind.name]


def resources(grants):
    return {resource for grant in grants for rule in grant["rules"] for resource in rule.get("resources", [])}


def test_the_committed_bundle_is_current(each_bundle):
    paths = [*ROOT.glob(f"{each_bundle.folder}/*/*"), *ROOT.glob(f"{each_bundle.folder}.Dockerfile*")]
    assert {str(path.relative_to(ROOT)): path.read_text() for path in paths} == each_bundle.files(), "run `make bundle`"


def test_the_two_packages_share_no_object_and_select_different_pods(bundles):
    ours, theirs = ({(d["kind"], d["metadata"]["name"]) for d in build(each.product.overlay)} for each in PACKAGES)
    assert ours & theirs == set()
    deployments = [bundle.csv["spec"]["install"]["spec"]["deployments"][0] for bundle in bundles]
    names = [each["spec"]["selector"]["matchLabels"]["app.kubernetes.io/name"] for each in deployments]
    assert names == ["keelhold", "keelhold-examples"]


def test_a_namespaced_install_confines_every_webhook():
    webhooks = [webhook for document in build(ROOT / "config/namespaced") for webhook in document.get("webhooks", ())]
    scopes = [webhook["namespaceSelector"]["matchExpressions"][0]["values"] for webhook in webhooks]
    assert scopes == [["default"]] * 2 * len(OPERATOR.models)


def test_no_user_role_writes_status_and_viewers_write_nothing():
    view, edit, admin = roles.user_roles("keelhold", MODELS)

    def written(role):
        rules = [rule for rule in role["rules"] if set(rule["verbs"]) - {"get", "list", "watch"}]
        return resources([{"rules": rules}])

    assert written(view) == set()
    assert {"redises", "redises/scale"} <= written(edit) == written(admin)
    assert not [name for name in written(admin) if name.endswith("/status")]


def test_scorecard_bundle_validation(each_bundle, tmp_path):
    require("operator-sdk")
    each_bundle.write(tmp_path)
    validation.check_bundle(tmp_path / each_bundle.folder)


def test_a_mere_warning_fails_validation(tmp_path):
    require("operator-sdk")
    flawed = Bundle.generate(KEELHOLD, VERSION, IMAGE)
    del flawed.csv["spec"]["minKubeVersion"]
    flawed.write(tmp_path)
    with pytest.raises(ToolError, match=r"warning: .*minKubeVersion"):
        validation.check_bundle(tmp_path / flawed.folder)


@pytest.mark.parametrize("model", MODELS)
class TestScorecard:
    @pytest.fixture
    def bundle(self, bundles, model):
        return next(
            bundle for bundle, package in zip(bundles, PACKAGES, strict=True) if model in package.product.models
        )

    def test_examples_have_a_spec(self, bundle, model):
        assert {bool(example["spec"]) for example in examples(bundle, model)} == {True}

    def test_crds_have_validation(self, bundle, model):
        (crd,) = (document for document in bundle.objects if document["metadata"]["name"] == model.kind.resource)
        fields = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
        assert examples(bundle, model)[0]["spec"].keys() <= fields.keys()

    def test_crds_have_resources(self, bundle, model):
        assert owned(bundle, model)["resources"]

    @pytest.mark.parametrize("part", ["spec", "status"])
    def test_fields_have_descriptors(self, bundle, model, part):
        described = [descriptor["path"] for descriptor in owned(bundle, model)[f"{part}Descriptors"]]
        (crd,) = (document for document in bundle.objects if document["metadata"]["name"] == model.kind.resource)
        root = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
        assert sorted(described) == sorted(root["properties"][part]["properties"])


def test_the_bundle_ships_nothing_that_olm_creates_and_names_no_namespace(bundle):
    shipped = {(document["kind"], document["metadata"]["name"]) for document in bundle.objects}
    assert {("ClusterRole", f"keelhold-{role}") for role in ("view", "edit", "admin", "metrics-reader")} <= shipped
    assert not [name for kind, name in shipped if "webhook" in f"{kind}{name}".lower() or kind == "ServiceAccount"]
    naming = [line for text in bundle.files().values() for line in text.splitlines() if "keelhold-system" in line]
    assert [line.strip() for line in naming] == ["operatorframework.io/suggested-namespace: keelhold-system"]


def test_only_token_review_is_granted_across_the_cluster(strategy):
    assert resources(strategy["clusterPermissions"]) == {"tokenreviews", "subjectaccessreviews"}
    assert {"leases", "redises", "redises/finalizers", "secrets"} <= resources(strategy["permissions"])


def test_the_deployment_takes_its_scope_from_olm_and_its_images_are_listed(bundle, strategy):
    (container,) = strategy["deployments"][0]["spec"]["template"]["spec"]["containers"]
    variables = {entry["name"]: entry for entry in container["env"]}
    assert "olm.targetNamespaces" in variables["WATCH_NAMESPACE"]["valueFrom"]["fieldRef"]["fieldPath"]
    operands = {entry["value"] for name, entry in variables.items() if name.startswith("RELATED_IMAGE_")}
    assert {entry["image"] for entry in bundle.csv["spec"]["relatedImages"]} == {IMAGE, *operands} > {IMAGE}


def test_every_endpoint_is_a_webhook(bundle):
    defined = [(hook["webhookPath"], hook["targetPort"]) for hook in bundle.csv["spec"]["webhookdefinitions"]]
    assert defined == [(endpoint.path, 9443) for endpoint in endpoints_of(OPERATOR.models)]


class KnotSpec(Model):
    rope_length: int = 1
    """In metres."""


class Knot(Resource[KnotSpec, Status]):
    """A knot."""

    kind = Kind("example.com", "v1", "Knot", "knots")


def test_another_package_needs_only_its_models_and_a_sample(tmp_path):
    config = shutil.copytree(OPERATOR.config, tmp_path / "config")
    package = Package(replace(OPERATOR, name="knots", config=config, models=(Knot,)), "knots", {Knot: [SECRET]})
    with pytest.raises(ToolError, match="has no Knot"):
        Bundle.generate(package, "2.0.0", IMAGE)
    (config / "samples/redis.yaml").write_text("{apiVersion: example.com/v1, kind: Knot, metadata: {name: reef}}")
    knots = Bundle.generate(package, "2.0.0", IMAGE)
    assert knots.csv["metadata"]["name"] == "knots.v2.0.0"
    assert owned(knots, Knot)["specDescriptors"] == [
        {"path": "ropeLength", "displayName": "Rope length", "description": "In metres."}
    ]
    assert [hook["rules"][0]["resources"] for hook in knots.csv["spec"]["webhookdefinitions"]] == [["knots"]] * 2


@pytest.mark.parametrize(
    ("extra", "said"),
    [
        ({"kind": "ServiceMonitor"}, "cannot hold the ServiceMonitor extra"),
        ({"kind": "RoleBinding", "roleRef": {"kind": "ClusterRole", "name": "view"}}, "the binding extra must bind"),
    ],
)
def test_what_a_bundle_cannot_express_is_refused(extra, said):
    with pytest.raises(ToolError, match=said):
        Install([*build(OPERATOR.overlay), extra | {"metadata": {"name": "extra"}}], IMAGE).manifests()


@pytest.mark.parametrize("typed", ["v1.2.3", "1.2", "1.02.3", ""])
def test_a_bad_version_is_named(typed):
    with pytest.raises(ToolError, match="three numbers"):
        Bundle.generate(KEELHOLD, typed, IMAGE)


def test_writing_removes_what_no_longer_ships(bundle, tmp_path):
    replace(bundle, objects=[*bundle.objects, {"kind": "Service", "metadata": {"name": "old"}}]).write(tmp_path)
    bundle.write(tmp_path)
    assert Bundle.read(KEELHOLD, tmp_path).files() == bundle.files()


def test_the_graph_runs_through_the_versions_in_order_however_they_were_added(tmp_path):
    for number, tag in (("0.10.0", "a"), ("0.2.0", "b"), ("0.9.1", "c"), ("0.2.0", "d")):
        path = catalog.add(tmp_path, Bundle.generate(KEELHOLD, number, IMAGE), f"localhost/bundle:{tag}")
    package, channel, *entries = yaml.safe_load_all(path.read_text())
    assert channel["entries"] == [
        {"name": "keelhold.v0.2.0"},
        {"name": "keelhold.v0.9.1", "replaces": "keelhold.v0.2.0", "skipRange": "<0.9.1"},
        {"name": "keelhold.v0.10.0", "replaces": "keelhold.v0.9.1", "skipRange": "<0.10.0"},
    ]
    assert [entry["image"][-1] for entry in entries] == ["d", "c", "a"]
    subscription = yaml.safe_load((ROOT / "config/olm/samples/subscription.yaml").read_text())["spec"]
    assert (subscription["name"], subscription["channel"]) == (package["name"], package["defaultChannel"])


def test_opm_accepts_the_catalog(each_bundle):
    require("opm")
    validation.check_catalog(each_bundle, "localhost/keelhold-bundle:v1")


def test_the_catalog_image_is_built_on_the_pinned_opm():
    assert f"/opm:{OPM_VERSION}\n" in (ROOT / "catalog.Dockerfile").read_text()
