"""The part of a bundle that a phone app needs, copied to where its build looks for it."""

import shutil
from pathlib import Path
from typing import NamedTuple

from unglass.runtime.atomic import refuse_overwriting, replacing_folder
from unglass.runtime.bundle import Bundle, bundle_files
from unglass.runtime.errors import UnglassError
from unglass.runtime.manifest import MANIFEST, Target


class App(NamedTuple):
    marker: str  # a file that only this platform's project has
    target: Target
    home: str


APPS = (
    App("settings.gradle.kts", "onnx", "app/src/main/assets/unglass"),
    App("Package.swift", "coreml", "App/UnglassBundle"),
)


def embed_bundle(bundle: Bundle, project: Path, golden: bool = True) -> Path:
    """Gives the copy's folder. Its manifest is the bundle's own, and so lists files that were left out."""
    app = next((app for app in APPS if (project / app.marker).is_file()), None)
    if app is None:
        markers = " nor ".join(app.marker for app in APPS)
        raise UnglassError(f"{project} is no app's folder, such as android_demo or ios_demo: it has neither {markers}")
    manifest, home = bundle.manifest, project / app.home
    refuse_overwriting(home, [bundle.folder])
    names = [stored.path for stored in (manifest.constants | (manifest.golden if golden else {})).values()]
    for graph in manifest.graphs:
        path = bundle.graph_path(graph, app.target)
        folder = (path if path.is_dir() else path.parent).relative_to(bundle.folder)
        names += [name for name in manifest.files if Path(name).is_relative_to(folder)]
    with replacing_folder(home, "bundle", bundle_files) as draft:
        for name in names:
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(bundle.checked(name), draft / name)
        shutil.copyfile(bundle.folder / MANIFEST, draft / MANIFEST)
    return home
