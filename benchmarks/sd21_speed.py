"""The full-size graphs beside their peers: sd21_speed.py CHECKPOINT RECIPE SEEN UNSEEN WORK OPTIMUM_PYTHON

SEEN holds the photos that the recipe was calibrated on, which calibrate the peers too; UNSEEN holds those to measure
on. The graphs that the recipe has are timed. Exports are kept in WORK, and a last argument --prepare makes them and
times nothing. OPTIMUM_PYTHON is the Python of an environment with optimum-onnx[onnxruntime] 0.1.0, diffusers 0.36,
transformers 4.57 and torch 2.13. Exits with 1 on a miss.
"""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median

import numpy as np
import torch
from PIL import ImageOps
from stock_peers import QUANTIZERS, plain_export, quantize

from unglass.export.graph_writer import GraphWriter
from unglass.export.program import Program
from unglass.export.recipe import read_recipe
from unglass.model.checkpoint import load_checkpoint
from unglass.parity.metrics import psnr
from unglass.runtime.folders import find_photos
from unglass.runtime.framing import Size, Tensors, to_working_size
from unglass.runtime.onnx_engine import open_session
from unglass.runtime.photos import load_photo

CASES = {"vae_encoder": (256, 512), "vae_decoder": (256, 512), "unet": (512, 768)}
FLOOR_DB, SPEED_UP = 35, 2
INPUTS = 3  # each engine's figures are its median time and its worst result
WARM_UPS = 2  # ONNX Runtime takes fresh memory in its first two calls, which can double their time
CALIBRATION_PHOTOS = 6
FINAL_TURNS = 7  # more for ours and the fastest stock export that is right, as their ratio is the headline
Timed = tuple[list[np.ndarray], list[float]]


@dataclass
class Case:
    name: str
    program: Program
    photos: list[Path]
    calibration: list[Path]
    work: Path

    def path(self, engine: str, sized: bool = True) -> Path:
        return self.work / f"{self.name} {engine}{f' {self.program.size}' * sized}" / "model.onnx"

    def inputs_of(self, photos: list[Path]) -> list[Tensors]:
        size, constants = self.program.size, self.program.constants
        images = [{"image": to_working_size(ImageOps.fit(load_photo(p).pixels, size), size, False)} for p in photos]
        if self.name == "vae_encoder":
            return images
        latents = [self._latent(photo, image) for photo, image in zip(photos, images, strict=True)]
        if self.name == "vae_decoder":
            return [{"latent_sample": latent} for latent in latents]
        pose = self.program.engine("pose_mlp", {"pose": np.eye(1, 7, 3, dtype="f"), "known": np.ones((1, 1), "f")})
        return [
            {"noisy": constants["noisy_0"], "latent1": z, "latent2": z, "time": constants["time_0"], **pose}
            for z in latents
        ]

    @cached_property
    def inputs(self) -> list[Tensors]:
        return self.inputs_of(self.photos)

    def _latent(self, photo: Path, image: Tensors) -> np.ndarray:
        kept = self.work / f"latent {(self.photos + self.calibration).index(photo)} {self.program.size}.npy"
        if not kept.exists():
            np.save(kept, self.program.engine("vae_encoder", image)["latent"])
        return np.load(kept)


def prepare(case: Case, recipe: Path, optimum: list[str]) -> dict[str, Path]:
    """Each ONNX engine's file. The stock autoencoder is exported for any size, and calibrated at the first."""
    sized, inputs = case.name == "unet", case.inputs

    def kept(path: Path, write: Callable[[Path], object]) -> Path:
        if not path.exists():
            print(f"making {path.parent.name}", file=sys.stderr, flush=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            write(path)
        return path

    def ours(path: Path) -> None:
        writer = GraphWriter(case.program.lean_graphs[case.name], inputs[0])
        writer.write(path, "onnx", "int8", read_recipe(recipe).plan(case.name))

    kept(case.path("Optimum", False), lambda path: subprocess.run([*optimum, case.name, path.parent], check=True))
    graph = case.program.graphs[case.name]
    stock = kept(case.path("stock fp32", sized), lambda path: plain_export(graph, inputs[0], path, not sized))
    files = {"stock fp32": stock}
    for how in () if sized else QUANTIZERS:
        files[f"stock {how}"] = kept(
            case.path(how, False),
            lambda path, how=how: quantize(stock, path, how, case.inputs_of(case.calibration)),
        )
    return files | {"unglass int8": kept(case.path("unglass"), ours)}


def timed(call: Callable[[Tensors], np.ndarray], inputs: list[Tensors]) -> Timed:
    results, seconds = [], []
    for given in inputs:
        start = time.perf_counter()
        results.append(call(given))
        seconds.append(time.perf_counter() - start)
    return results, seconds


@torch.no_grad()
def run_engines(case: Case, files: dict[str, Path], optimum: list[str]) -> Iterator[tuple[str, Timed]]:
    graph, inputs = case.program.graphs[case.name], case.inputs[:WARM_UPS] + case.inputs

    def in_torch(given: Tensors) -> np.ndarray:
        return graph(*map(torch.from_numpy, given.values()))[0].float().numpy()

    yield "PyTorch fp32", timed(in_torch, case.inputs)
    graph.to(memory_format=torch.channels_last)
    with torch.autocast("cpu", torch.bfloat16):  # it keeps the weights that the first call casts
        graph.requires_grad_(True)
        in_bf16 = timed(in_torch, inputs)
    graph.to(memory_format=torch.contiguous_format)
    yield "PyTorch bf16", in_bf16

    given, found = case.work / "in.npy", case.work / "out.npz"
    np.save(given, [np.concatenate([v for v in one.values() if v.ndim == 4], 1) for one in inputs])
    subprocess.run([*optimum, case.name, case.path("Optimum", False).parent, given, found], check=True)
    yield "Optimum", (list(np.load(found)["results"]), list(np.load(found)["seconds"]))
    yield from in_turns(files, inputs).items()


def in_turns(files: dict[str, Path], inputs: list[Tensors]) -> dict[str, Timed]:
    """So that a machine whose speed drifts slows each alike."""
    sessions = {engine: open_session(path) for engine, path in files.items()}
    turns = {engine: ([], []) for engine in files}
    for given in inputs:
        for engine, session in sessions.items():
            results, seconds = timed(lambda one, session=session: session.run(None, one)[0], [given])
            turns[engine][0].extend(results)
            turns[engine][1].extend(seconds)
    return turns


def compare(case: Case, files: dict[str, Path], optimum: list[str]) -> bool:
    print(f"{case.name} at {case.program.size}")
    seconds, dbs, pictures, expected = {}, {}, {}, []
    for engine, calls in run_engines(case, files, optimum):
        results, times = (part[-INPUTS:] for part in calls)
        expected = expected or results
        seconds[engine], dbs[engine] = median(times), min(map(psnr, results, expected, strict=True))
        fidelity = "another attention" if (case.name, engine) == ("unet", "Optimum") else f"{dbs[engine]:.1f} dB"
        if (case.name, case.program.size.width) == ("vae_encoder", 256):
            pictures[engine] = [case.program.engine("vae_decoder", {"latent_sample": z})["sample"] for z in results]
            worst = min(psnr(*both, peak=2) for both in zip(pictures[engine], pictures["PyTorch fp32"], strict=True))
            fidelity += f", decoded {worst:.1f} dB"
        print(f"  {engine:<34}{seconds[engine]:7.2f} s  {fidelity}", flush=True)
    ours = seconds.pop("unglass int8")
    right = {engine for engine in seconds if dbs[engine] >= FLOOR_DB}
    stock = min(files.keys() & right, key=seconds.__getitem__)
    finalists = {engine: files[engine] for engine in (stock, "unglass int8")}
    final = in_turns(finalists, (case.inputs * FINAL_TURNS)[: WARM_UPS + FINAL_TURNS])
    theirs, own = (times[WARM_UPS:] for _, times in final.values())
    turns = np.divide(theirs, own)
    print(
        f"  {FINAL_TURNS} turns: {median(theirs):.2f} and {median(own):.2f} s, {min(turns):.2f}x to {max(turns):.2f}x"
    )
    ratios = {stock: median(turns)} | {peer: seconds[peer] / ours for peer in ("Optimum", "PyTorch bf16")}
    fast = min(ratios[stock], ratios["Optimum"]) >= SPEED_UP and ratios["PyTorch bf16"] > 1
    met = fast and dbs["unglass int8"] >= FLOOR_DB
    listed = ", ".join(f"{ratio:.2f}x {peer}" for peer, ratio in ratios.items())
    print(f"  {listed}: {'ok' if met else 'MISSED'}", flush=True)
    return met


def some_of(folder: Path, count: int) -> list[Path]:
    found = find_photos(folder)
    return found[:: max(len(found) // count, 1)][:count]


def main() -> None:
    if len(sys.argv) < 7:
        sys.exit(__doc__)
    checkpoint, recipe, seen, unseen, work = map(Path, sys.argv[1:6])
    optimum = [sys.argv[6], str(Path(__file__).with_name("optimum_peer.py")), str(checkpoint)]
    work.mkdir(parents=True, exist_ok=True)
    model, verdicts = load_checkpoint(checkpoint), []
    photos, calibration = some_of(unseen, INPUTS), some_of(seen, CALIBRATION_PHOTOS)
    for name in (name for name in CASES if name in read_recipe(recipe).choices.graphs):
        for side in CASES[name]:
            case = Case(name, Program(model, Size(side, side), 1), photos, calibration, work)
            files = prepare(case, recipe, optimum)
            verdicts.append("--prepare" in sys.argv or compare(case, files, optimum))
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
