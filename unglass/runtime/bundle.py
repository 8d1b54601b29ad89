"""A bundle's folder: its manifest, and files that are checked against their hashes before use."""

import hashlib
from pathlib import Path

import numpy as np

from unglass.runtime.errors import UnglassError, explained
from unglass.runtime.framing import Tensors
from unglass.runtime.manifest import FORMAT_VERSION, MANIFEST, Manifest, StoredTensor, Target
from unglass.runtime.versioned import read_record

SHIPPED_BUNDLE = Path(__file__).parents[1] / "shipped" / "bundle"


class Bundle:
    def __init__(self, folder: Path) -> None:
        if not (folder / MANIFEST).is_file():
            raise UnglassError(f"{folder} is not a bundle: it has no {MANIFEST}")
        self.folder = folder
        self.manifest = read_record(Manifest, folder / MANIFEST, FORMAT_VERSION)
        self._sound: set[str] = set()
        # Model caches and build tools make every file a link, the manifest too.
        self._homes = folder.resolve(), (folder / MANIFEST).resolve().parent

    def check_target(self, target: Target) -> None:
        if target not in self.manifest.targets:
            raise UnglassError(f"{self.folder} has no {target} graphs; export it with --target {target}")

    def graph_path(self, graph: str, target: Target) -> Path:
        """Checks the files around the graph too, where its weights may be."""
        self.check_target(target)
        if target not in self.manifest.graphs[graph].targets:
            raise UnglassError(f"{self.folder} has no {graph} graph; export it again without --only")
        path = self.manifest.graphs[graph].targets[target].path
        for name in self._graph_files(graph, target):
            self.checked(name)
        return self.checked(path) if target == "onnx" else self.folder / path

    def graph_bytes(self, graph: str, target: Target) -> int:
        return sum(self.checked(name).stat().st_size for name in self._graph_files(graph, target))

    def read_tensors(self, stored: dict[str, StoredTensor]) -> Tensors:
        with explained(f"the bundle {self.folder} is damaged", ValueError):
            return {name: np.fromfile(self.checked(t.path), "<f4").reshape(t.shape) for name, t in stored.items()}

    def check_all_files(self) -> None:
        for name in self.manifest.files:
            self.checked(name)

    def checked(self, name: str) -> Path:
        with explained(f"the bundle {self.folder} is damaged: {name}", OSError, RuntimeError):
            if not any(map((self.folder / name).resolve().is_relative_to, self._homes)):
                raise UnglassError(f"the bundle {self.folder} is refused: {name} is a link that leads out of it")
            if name not in self._sound and sha256(self.folder / name) != self.manifest.files.get(name):
                raise UnglassError(f"the bundle {self.folder} is damaged: {name} does not match its SHA-256")
        self._sound.add(name)
        return self.folder / name

    def _graph_files(self, graph: str, target: Target) -> list[str]:
        home = self.manifest.graphs[graph].targets[target].path.removesuffix("/model.onnx") + "/"
        return [name for name in self.manifest.files if name.startswith(home)]


def bundle_files(folder: Path) -> set[str] | None:
    try:
        return {MANIFEST, *Bundle(folder).manifest.files}
    except UnglassError:
        return None


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
