"""A recipe: the form that each layer takes in an export. A folder, of which recipe.json is meant to be read."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from unglass.export.integers import Grid
from unglass.model.checkpoint import read_tensors, write_tensors
from unglass.runtime.bundle import sha256
from unglass.runtime.errors import UnglassError, explained
from unglass.runtime.framing import Size
from unglass.runtime.versioned import Record, read_record

CHOICES, GRIDS, PLOT = "recipe.json", "grids.safetensors", "tradeoff.png"

Form = Literal["int4", "int8", "palette4", "palette6", "palette8", "float"]
Kind = Literal["int8", "int4", "mixed"]
LADDERS: dict[Kind, tuple[Form, ...]] = {
    "int8": ("int8", "float"),
    "int4": ("int4", "int8", "float"),
    "mixed": ("palette4", "palette6", "palette8", "float"),
}


class LayerChoice(Record):
    form: Form
    alone_db: float  # the graph's estimated PSNR with only this layer in its narrowest form
    weights: int
    multiply_adds: int


class GraphChoices(Record):
    measured_db: float  # of the exported graph, on the worst input that calibration had not seen
    bytes: int
    layers: dict[str, LayerChoice]


class Choices(Record):
    format_version: Literal[1]
    precision: Kind
    size: Size
    steps: int
    weights_sha256: str
    grids_sha256: str = ""
    graphs: dict[str, GraphChoices]


class LayerPlan(NamedTuple):
    form: Form
    grid: Grid


Plan = Mapping[str, LayerPlan]  # of one graph, by layer


@dataclass(frozen=True)
class PrecisionRecipe:
    choices: Choices
    grids: dict[str, dict[str, Grid]]  # by graph, then layer

    def plan(self, graph: str) -> Plan:
        if graph not in self.choices.graphs:
            raise UnglassError(f"the recipe has no graph {graph}; calibrate again without --only")
        layers = self.choices.graphs[graph].layers
        return {name: LayerPlan(layer.form, self.grids[graph][name]) for name, layer in layers.items()}

    def write(self, folder: Path) -> None:
        tensors = {
            f"{graph}/{layer}/{field}": value
            for graph, layers in self.grids.items()
            for layer, grid in layers.items()
            for field, value in grid._asdict().items()
        }
        write_tensors(tensors, folder / GRIDS)
        self.choices.model_copy(update={"grids_sha256": sha256(folder / GRIDS)}).write(folder / CHOICES)


def read_recipe(path: Path) -> PrecisionRecipe:
    """`path` is the folder, or its recipe.json under any name."""
    file = path / CHOICES if path.is_dir() else path
    choices, stored = read_record(Choices, file, newest_version=1), file.parent / GRIDS
    with explained(f"cannot read {stored}", OSError):
        if sha256(stored) != choices.grids_sha256:
            raise UnglassError(f"{stored} is damaged, or belongs to another recipe")
    tensors, ladder = read_tensors(stored), LADDERS[choices.precision]

    def grid(graph: str, layer: str) -> Grid:
        if (form := choices.graphs[graph].layers[layer].form) not in ladder:
            raise UnglassError(f"{file}: {layer} is {form}, and this recipe's forms are {', '.join(ladder)}")
        if f"{graph}/{layer}/input_step" not in tensors:
            raise UnglassError(f"{file}: {graph} has no layer {layer}")
        return Grid(*(tensors[f"{graph}/{layer}/{field}"] for field in Grid._fields))

    grids = {graph: {layer: grid(graph, layer) for layer in own.layers} for graph, own in choices.graphs.items()}
    return PrecisionRecipe(choices, grids)


def recipe_files(folder: Path) -> set[str] | None:
    return {CHOICES, GRIDS, PLOT} if (folder / CHOICES).is_file() and (folder / GRIDS).is_file() else None
