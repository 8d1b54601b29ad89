"""Fitting either detector's combination to rendered clips."""

import warnings
from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np
from sklearn.exceptions import ConvergenceWarning  # type: ignore[import-untyped]
from sklearn.neural_network import MLPClassifier  # type: ignore[import-untyped]
from sklearn.preprocessing import StandardScaler  # type: ignore[import-untyped]

from unglass.detection.bird import boosting
from unglass.detection.bird.combination import Boosted
from unglass.detection.bird.measures import measure
from unglass.detection.context import over_space
from unglass.detection.evidence import Evidence, gather
from unglass.detection.examples import SIZES, training_clips
from unglass.detection.network import Layer, Network
from unglass.detection.two_motions import TwoMotions, pool
from unglass.runtime.errors import UnglassError
from unglass.runtime.framing import Size
from unglass.runtime.progress import Report, silent

BIRD_SIZE = Size(720, 576)
CELLS_PER_FRAME = 100  # neighbouring cells say much the same
FRAMES_PER_CLIP = 3  # and so do neighbouring frames, once pooled
JUDGE_WIDTHS, REVISER_WIDTHS, REVISERS = (96, 32), (48, 24), 2
LEARNING_RATES = np.geomspace(3e-3, 1e-4, 5)  # one for each epoch
Example = tuple[list[Evidence], list[np.ndarray]]  # and, for each frame, which cells are glass


def train_two_motions(photos: Sequence[np.ndarray], clips: int, seed: int, report: Report = silent) -> TwoMotions:
    examples: list[Example] = []
    for clip in training_clips(photos, clips, seed, SIZES):
        report("measuring rendered clips", len(examples), clips)
        examples.append(_example(clip.frames, clip.masks))
    return fit_two_motions(examples, seed, report)


def fit_two_motions(examples: list[Example], seed: int, report: Report = silent) -> TwoMotions:
    rng = np.random.default_rng(seed)
    report("fitting", 0, REVISERS + 1)
    frames = (pair for example in examples for pair in zip(*example, strict=True))
    cues = ((one.values, truth) for one, truth in frames if one.values is not None)
    judge = fit_network(*_some_cells(cues, rng), JUDGE_WIDTHS, seed)
    pooled, truths = zip(*_some_pooled(judge, examples, rng), strict=True)
    revisers: list[Network] = []
    estimates: list[np.ndarray | None] = [None] * len(pooled)
    for done in range(REVISERS):
        report("fitting", done + 1, REVISERS + 1)
        if revisers:
            estimates = list(map(revisers[-1].log_odds, map(over_space, pooled, estimates, strict=True)))
        contexts = zip(map(over_space, pooled, estimates, strict=True), truths, strict=True)
        revisers.append(fit_network(*_some_cells(contexts, rng), REVISER_WIDTHS, seed))
    return TwoMotions(judge=judge, revisers=revisers)


def train_bird(photos: Sequence[np.ndarray], clips: int, seed: int, report: Report = silent) -> Boosted:
    values, is_glass = [], []
    for done, clip in enumerate(training_clips(photos, clips, seed, [BIRD_SIZE])):
        report("measuring rendered clips", done, clips)
        points, measured = measure(clip.frames)
        x, y = points.place.astype(int).T
        values.append(measured)
        is_glass.append(np.array(clip.masks)[points.frame, y, x])
    if len(np.unique(np.concatenate(is_glass))) < 2:
        raise UnglassError("the rendered clips have too few tracks to learn from; use more clips or sharper photos")
    return boosting.fit(np.concatenate(values), np.concatenate(is_glass), seed)


def fit_network(inputs: np.ndarray, is_glass: np.ndarray, widths: tuple[int, ...], seed: int) -> Network:
    """Overwrites `inputs`, which may be large."""
    scaler = StandardScaler(copy=False)
    inputs = scaler.fit_transform(inputs)
    model = MLPClassifier(widths, alpha=0.05, batch_size=min(512, len(inputs)), max_iter=1, warm_start=True)
    model.set_params(random_state=np.random.RandomState(seed))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for rate in LEARNING_RATES:
            model.set_params(learning_rate_init=float(rate)).fit(inputs, is_glass)
    return as_network(model, scaler)


def as_network(model: MLPClassifier, scaler: StandardScaler) -> Network:
    """The scaling is folded into the first layer. Five decimals keep the file small."""
    first = model.coefs_[0] / scaler.scale_[:, None]
    layers = zip(
        [first, *model.coefs_[1:]], [model.intercepts_[0] - scaler.mean_ @ first, *model.intercepts_[1:]], strict=True
    )
    rounded = ([part.astype(float).round(5).tolist() for part in layer] for layer in layers)
    return Network(layers=[Layer(weights=weights, biases=biases) for weights, biases in rounded])


def _example(frames: list[np.ndarray], masks: list[np.ndarray]) -> Example:
    halved = [one if one.values is None else one._replace(values=one.values.astype("f2")) for one in gather(frames)]
    assert halved[1].values is not None
    cells = halved[1].values.shape[1::-1]
    return halved, [cv2.resize(mask.astype(np.float32), cells, interpolation=cv2.INTER_AREA) > 0.5 for mask in masks]


def _some_pooled(
    judge: Network, examples: list[Example], rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for evidence, truths in examples:
        pooled = list(pool(judge, evidence))
        yield from ((pooled[i][0], truths[i]) for i in rng.choice(len(truths), FRAMES_PER_CLIP, replace=False))


def _some_cells(
    frames: Iterable[tuple[np.ndarray, np.ndarray]], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    inputs, is_glass = [], []
    for values, truth in frames:
        chosen = rng.choice(truth.size, CELLS_PER_FRAME, replace=False)
        inputs.append(values.reshape(truth.size, -1)[chosen])
        is_glass.append(truth.ravel()[chosen])
    return np.concatenate(inputs, dtype=np.float32), np.concatenate(is_glass)
