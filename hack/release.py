"""Implements the Makefile's release targets, which write and validate the installer, chart, bundles and catalog."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from hack.codegen.generate import dump_yaml
from hack.deploy import chart, installer
from hack.infra.products import EXAMPLES, OPERATOR
from hack.olm import catalog, validation
from hack.olm.bundle import Bundle
from hack.olm.package import Package
from hack.olm.publishing import DEFAULT_PLATFORMS, Publishing
from hack.tasks import exit_with
from hack.toolchain.shell import ROOT, ToolError
from hack.toolchain.tools import Unavailable, report_skip
from keelhold import kinds
from keelhold.api.user import RedisUser
from keelhold.runtime.kinds import SECRET
from keelhold.runtime.reconciler import Reconciler

_CHILDREN = {
    each.model: each.owns
    for each in vars(kinds).values()
    if isinstance(each, type) and issubclass(each, Reconciler) and each.owns
} | {RedisUser: (SECRET,)}  # The Redis's reconciler writes a RedisUser's Secret.
PACKAGES = (Package(OPERATOR, "bundle", _CHILDREN), Package(EXAMPLES, "bundle-examples", _CHILDREN))


def _write_installer(options: argparse.Namespace) -> None:
    path = options.dist / "install.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dump_yaml(*installer.render(options.image)))
    print(f"Wrote {path}. Install it with: kubectl apply --server-side -f {path}")


def _write_chart(options: argparse.Namespace) -> None:
    chart.write(options.version, options.image)
    print(f"Wrote charts/keelhold for version {options.version} and {options.image}")


def _package_chart(options: argparse.Namespace) -> None:
    path = chart.package(options.version, options.image, options.dist)
    print(f"Wrote {path}. Install it with: helm install keelhold {path} --namespace keelhold-system --create-namespace")


def _write_bundles(options: argparse.Namespace) -> None:
    publishing = Publishing(options.platforms, options.maintainers, options.links)
    for package in PACKAGES:
        Bundle.generate(package, options.version, options.image, publishing).write(ROOT)
        print(f"Wrote {package.folder}/ for version {options.version} and {options.image}")


def _written_bundles(options: argparse.Namespace) -> list[Bundle]:
    """Returns the bundles on disk. Fails if they are for another version or image, to avoid publishing them."""
    bundles = [Bundle.read(package, ROOT) for package in PACKAGES]
    for bundle in bundles:
        held = (bundle.version, bundle.csv["metadata"]["annotations"]["containerImage"])
        if held != (options.version, options.image):
            remedy = "run `make bundle` with the same variables"
            raise ToolError(f"{bundle.folder}/ is for version {held[0]} and {held[1]}: {remedy}")
    return bundles


def _check_bundles(options: argparse.Namespace) -> None:
    _written_bundles(options)


def _write_catalog(options: argparse.Namespace) -> None:
    for bundle, image in zip(_written_bundles(options), options.bundle_images, strict=True):
        print(f"Added {image} to {catalog.add(options.dist / 'catalog', bundle, image)}")


def _validate(options: argparse.Namespace) -> None:
    checks: dict[str, Callable[[], None]] = {}
    for package, image in zip(PACKAGES, options.bundle_images, strict=True):
        checks[f"operator-sdk bundle validate {package.folder}"] = partial(
            validation.check_bundle, ROOT / package.folder
        )
        checks[f"opm validate {package.name}"] = partial(validation.check_catalog, Bundle.read(package, ROOT), image)
    for name, check in checks.items():
        try:
            check()
        except Unavailable as reason:
            report_skip(name, reason)
        else:
            print(f"PASSED {name}", flush=True)


_TASKS = {
    "installer": _write_installer,
    "chart": _write_chart,
    "chart-package": _package_chart,
    "bundle": _write_bundles,
    "check": _check_bundles,
    "catalog": _write_catalog,
    "validate": _validate,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--version", "--image"):
        parser.add_argument(flag, required=True)
    parser.add_argument("--bundle-images", nargs=len(PACKAGES), required=True)
    parser.add_argument("--dist", type=Path, required=True)
    parser.add_argument("--platforms", default=DEFAULT_PLATFORMS)
    for flag in ("--maintainers", "--links"):
        parser.add_argument(flag, default="")
    parser.add_argument("task", choices=_TASKS)
    parsed = parser.parse_args()
    exit_with(lambda: _TASKS[parsed.task](parsed))
