"""manifest.json: a bundle's program, as data. docs/bundle-format.md describes it."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, StringConstraints, model_validator

from unglass.runtime.framing import Size
from unglass.runtime.precision import Precision
from unglass.runtime.versioned import Record

FORMAT_VERSION = 1
MANIFEST = "manifest.json"

Target = Literal["onnx", "coreml"]
Shapes = dict[str, tuple[PositiveInt, ...]]  # every tensor that crosses a graph's edge is float32
# No part starts with a dot, so a path cannot leave the bundle.
InnerPath = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$")]


class GraphFile(Record):
    path: InnerPath
    precision: Precision


class Graph(Record):
    inputs: Shapes
    outputs: Shapes
    targets: dict[Target, GraphFile]  # empty for a graph that was left out of the export


class Stage(Record):
    """One call of a graph. Each mapping goes from the graph's own name to the bundle's name for a tensor."""

    graph: str
    inputs: dict[str, str]
    outputs: dict[str, str]


class BurstProgram(Record):
    """The first stages run once for each further view, and the rest once, on the sums of some of their results."""

    view_stage_count: PositiveInt
    summed: list[str] = Field(min_length=1)


class StoredTensor(Record):
    path: InnerPath  # little-endian float32, row-major
    shape: tuple[PositiveInt, ...]


class Manifest(Record):
    format_version: Literal[1]
    size: Size
    inputs: Shapes
    outputs: Shapes
    min_confidence: float  # below this, the photo is left as it is
    graphs: dict[str, Graph]
    stages: list[Stage] = Field(min_length=1)
    burst: BurstProgram | None = None  # without it, the bundle takes two views at most
    constants: dict[str, StoredTensor]
    golden: dict[str, StoredTensor]
    probes: dict[str, dict[str, StoredTensor]]
    layers: dict[str, InnerPath]
    requires: dict[str, str]
    provenance: dict[str, str]
    files: dict[InnerPath, str]  # SHA-256

    @property
    def targets(self) -> list[Target]:
        return sorted({target for graph in self.graphs.values() for target in graph.targets})

    @property
    def exported_graphs(self) -> list[str]:
        return [name for name, graph in self.graphs.items() if graph.targets]

    @model_validator(mode="after")
    def _check_wiring(self) -> Self:
        outputs = {"correction": (1, 3, *self.size[::-1]), "detail": (1, 1, *self.size[::-1])}
        if self.inputs != input_shapes(self.size) or not outputs.items() <= self.outputs.items():
            raise ValueError(f"the inputs and outputs are not those of a bundle of size {self.size}")
        known = self.inputs | {name: stored.shape for name, stored in self.constants.items()}
        for number, stage in enumerate(self.stages, 1):
            graph = self.graphs.get(stage.graph)
            if (
                graph is None
                or sorted(graph.targets) not in ([], self.targets)
                or stage.outputs.keys() != graph.outputs.keys()
            ):
                raise ValueError(f"stage {number} does not match a graph named {stage.graph}")
            if {port: known.get(name) for port, name in stage.inputs.items()} != graph.inputs:
                raise ValueError(f"stage {number} does not get the inputs that {stage.graph} needs")
            known |= {name: graph.outputs[port] for port, name in stage.outputs.items()}
        if any(known.get(name) != shape for name, shape in self.outputs.items()):
            raise ValueError("the stages do not give the outputs")
        if self.burst:
            if self.burst.view_stage_count >= len(self.stages):
                raise ValueError(f"burst's view_stage_count must be below the stage count, {len(self.stages)}")
            view_stages = self.stages[: self.burst.view_stage_count]
            if missing := set(self.burst.summed).difference(*(stage.outputs.values() for stage in view_stages)):
                raise ValueError(f"burst sums {min(missing)}, which its first {len(view_stages)} stages do not give")
        if self.golden and {name: stored.shape for name, stored in (self.golden | self.constants).items()} != known:
            raise ValueError("the golden tensors are not those of the stages")
        for name, probe in self.probes.items():
            if "correction" not in probe or any(known.get(key) != stored.shape for key, stored in probe.items()):
                raise ValueError(f"the probe {name} is not changed inputs and their correction")
        return self


def input_shapes(size: Size) -> Shapes:
    view = (1, 3, size.height, size.width)
    return {"view1": view, "view2": view, "pose": (1, 7), "pose_known": (1, 1), "focal": (1, 4)}
