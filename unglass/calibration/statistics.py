"""What each convolution of a graph sees, and how much its errors matter: a few numbers a channel."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import Tensor, nn

from unglass.export.graphs import StageGraph
from unglass.runtime.framing import Tensors


class Channels:
    """Of a layer's input or output. Zero is always within the range."""

    def __init__(self, count: int) -> None:
        self.low, self.high, self._sum, self._squares, self._gradients = torch.zeros(5, count).unbind()
        self._calls = self._weighings = 0

    @property
    def mean(self) -> Tensor:
        return self._sum / self._calls

    @property
    def power(self) -> Tensor:
        return self._squares / self._calls

    @property
    def influence(self) -> Tensor:
        """The graph's relative squared error, if this channel gets noise of unit variance."""
        return self._gradients / self._weighings

    def see(self, tensor: Tensor) -> None:
        rows = tensor.detach()[0].flatten(1)
        self.low, self.high = self.low.minimum(rows.amin(1)), self.high.maximum(rows.amax(1))
        self._sum = self._sum + rows.mean(1)
        self._squares = self._squares + torch.linalg.vector_norm(rows, dim=1).square() / rows.shape[1]
        self._calls += 1
        if tensor.requires_grad:
            tensor.register_hook(self._weigh)

    def _weigh(self, gradient: Tensor) -> None:
        self._gradients = self._gradients + torch.linalg.vector_norm(gradient[0].flatten(1), dim=1).square()
        self._weighings += 1


class LayerStatistics:
    def __init__(self, layer: nn.Conv2d) -> None:
        self.weight = layer.weight
        self.input, self.output = Channels(layer.in_channels), Channels(layer.out_channels)
        self.multiply_adds = 0  # in the largest call


class GraphStatistics:
    def __init__(self, graph: StageGraph) -> None:
        self._graph, self._random = graph, torch.Generator().manual_seed(0)
        self.layers: dict[str, LayerStatistics] = {}  # in the order in which they run

    def observe(self, inputs: Tensors, weigh: bool) -> Tensors:
        """Run the graph. To `weigh`, one backward pass from random signs measures all layers (Hutchinson, 1989)."""
        with self._watching(), torch.set_grad_enabled(weigh):
            results = self._graph(*(torch.tensor(inputs[port], requires_grad=weigh) for port in self._graph.inputs))
            if weigh:
                torch.autograd.backward(results, [self._probe(result.detach()) for result in results])
        return self._graph.named(results)

    def _probe(self, result: Tensor) -> Tensor:
        span = result.max().clamp(min=0) - result.min().clamp(max=0)
        signs = torch.randint(2, result.shape, generator=self._random) * 2.0 - 1
        return signs / (span.clamp(min=1e-6) * result.numel() ** 0.5)

    @contextmanager
    def _watching(self) -> Iterator[None]:
        with ExitStack() as hooks:
            for _, name, layer in self._graph.convolutions():
                # A view, so that the gradient holds this layer's share alone where others read the same tensor.
                hooks.enter_context(layer.register_forward_pre_hook(lambda _, given: given[0].view_as(given[0])))
                hooks.enter_context(layer.register_forward_hook(partial(self._see, name)))
            yield

    def _see(self, name: str, layer: nn.Conv2d, given: tuple[Tensor], result: Tensor) -> None:
        if name not in self.layers:
            self.layers[name] = LayerStatistics(layer)
        found = self.layers[name]
        found.input.see(given[0])
        found.output.see(result)
        found.multiply_adds = max(found.multiply_adds, layer.weight.numel() * result[0, 0].numel())
