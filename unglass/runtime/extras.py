"""Packages beyond the base install."""

from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec

from unglass.runtime.errors import UnglassError


def need(purpose: str, *packages: str) -> None:
    for package in packages:
        if (spec := find_spec(package)) is None:
            raise UnglassError(f"{purpose} needs {package}: run pip install 'unglass[full]'")
        if package == "coremltools":
            _check_coremltools_extensions(spec)


def _check_coremltools_extensions(spec: ModuleSpec) -> None:
    """A source install imports without its native extensions, and then fails on the first weight file."""
    for extension in ("libmilstoragepython", "libmodelpackage"):
        if PathFinder.find_spec(extension, spec.submodule_search_locations) is None:
            raise UnglassError(
                f"coremltools is installed without its native extension {extension}: "
                "run pip install --force-reinstall --only-binary coremltools 'coremltools>=9.1.dev1'"
            )


def need_full_install(purpose: str = "this command") -> None:
    """Call before importing anything beyond the runtime."""
    need(purpose, "torch", "diffusers", "accelerate", "onnxscript", "coremltools", "skimage", "matplotlib")
