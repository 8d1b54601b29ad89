"""The vectors that hold the Kotlin and Swift libraries to the Python runtime: `python tests/mobile_vectors.py FOLDER`.

Each JSON file is a list of cases, and every case has a `name`. Paths are relative to the folder.

    photo   {"path", "width", "height", "focal_35mm": number or null}: upright 8-bit RGB, row by row, 3 bytes a pixel
    tensor  {"path", "shape"}: little-endian float32, row-major
    pose    {"direction": [x, y, z], "rotation_wxyz": [w, x, y, z]}

attitudes.json       `first`, `second`: device-to-world quaternions as {"x", "y", "z", "w"}; `orientations`: how the
                     phone was held for each, as EXIF tags; `front`; `pose`, or null if the case must be refused.
streams.json         `samples`: [{"seconds", "attitude"}]; `shutters`: two times, between which to interpolate;
                     `orientations`, `front` and `pose` as above.
ios_extrinsics.json  `columns`: four of three numbers; `orientations`; `pose`.
android_lenses.json  `lenses`: two of {"rotation": quaternion, "translation": [x, y, z]}; `orientations`; `front`;
                     `pose`.
captures.json        `capture`: the content of a capture.json; `pose`, or null if it records none.
manifests.json       `folder`: a bundle with both targets, whose graph files hold no model; `refused`: null, or why it
                     must be refused by the time that one target's graphs and the constants have been checked:
                     "version", "hash", "missing", "path", "wiring" or "syntax".
inputs.json          `size`: the working [width, height]; `view1`: a photo; `view2`: a photo or null; `pose`: a pose or
                     null; `inputs`: the five tensors by name; `same_photo`: whether two given views count as one.
                     Pillow rounds to 8 bits after each axis, the photo's horizontal first: allow one level.
corrections.json     `photo`; `view1`, `correction`, `detail`: tensors; `strength`; `expected`: a photo, to one level.
orientations.json    `stored`: a photo that the EXIF tag `orientation` makes into the photo `upright`.

Poses agree to 1e-6.
"""

import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps
from scipy.spatial.transform import Rotation

from unglass import Pose, PoseStream, UnglassError, pose_between, pose_from_android_lenses, pose_from_ios_extrinsics
from unglass.runtime.atomic import files_in
from unglass.runtime.bundle import sha256
from unglass.runtime.framing import Size, bundle_inputs
from unglass.runtime.manifest import input_shapes
from unglass.runtime.motion.capture import Capture
from unglass.runtime.photos import Photo
from unglass.runtime.remover import _same_photo
from unglass.runtime.retouch import apply_correction

Case = dict[str, Any]
WAYS_HELD = [*((tag, tag) for tag in range(1, 9)), (6, 1), (3, 8)]
LANDSCAPE, PORTRAIT, SQUARE = Size(32, 24), Size(24, 32), Size(28, 28)


def write_vectors(folder: Path) -> Path:
    (folder / "data").mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    for name, cases in {
        "attitudes": _attitudes(rng),
        "streams": _streams(rng),
        "ios_extrinsics": _ios_extrinsics(rng),
        "android_lenses": _android_lenses(rng),
        "captures": _captures(rng),
        "manifests": _manifests(folder),
        "inputs": _inputs(folder, rng),
        "corrections": _corrections(folder, rng),
        "orientations": _orientations(folder, rng),
    }.items():
        (folder / f"{name}.json").write_text(json.dumps(list(cases)))
    return folder


def store_photo(folder: Path, name: str, photo: Photo) -> Case:
    path, (width, height) = f"data/{name}.rgb", photo.pixels.size
    (folder / path).write_bytes(photo.pixels.tobytes())
    return {"path": path, "width": width, "height": height, "focal_35mm": photo.focal_35mm}


def _store_tensor(folder: Path, name: str, values: np.ndarray) -> Case:
    values.astype("<f4").tofile(folder / f"data/{name}.bin")
    return {"path": f"data/{name}.bin", "shape": values.shape}


def _keyed(xyzw: np.ndarray) -> Case:
    return dict(zip("xyzw", xyzw.tolist(), strict=True))


def _tilt(rng: np.random.Generator, degrees: float = 4) -> Rotation:
    return Rotation.from_rotvec(rng.normal(0, degrees, 3), degrees=True)


def _pose_unless_refused(find: Callable[..., Pose], *arguments: Any, **options: Any) -> Case | None:
    try:
        return asdict(find(*arguments, **options))
    except UnglassError:
        return None


def _attitudes(rng: np.random.Generator) -> Iterator[Case]:
    def case(name: str, held: tuple[int, int], front: bool = False, scale: float = 1) -> Case:
        start = _tilt(rng, 90)
        first, second = start.as_quat(), (start * _tilt(rng)).as_quat() * scale
        pose = _pose_unless_refused(
            pose_between, first, second, axes="device", order="xyzw", orientation=held, front=front
        )
        given = {"first": _keyed(first), "second": _keyed(second), "orientations": held, "front": front}
        return {"name": name, **given, "pose": pose}

    for held in WAYS_HELD:
        yield case(f"rear {held}", held)
        yield case(f"front {held}", held, front=True)
    yield case("a negated quaternion", (6, 6), scale=-1)
    yield case("nearly of unit length", (6, 6), scale=1.01)
    yield case("not of unit length", (6, 6), scale=1.1)
    yield case("one photo mirrored", (6, 5))
    yield case("no EXIF tag", (9, 9))


def _streams(rng: np.random.Generator) -> Iterator[Case]:
    steady = 5000 + np.arange(100) / 50 + rng.uniform(0, 0.004, 100)
    gapped = np.delete(steady, slice(40, 70))
    for name, seconds, shutters, held, front in (
        *((f"held {held}", steady, (5000.313, 5001.507), held, False) for held in WAYS_HELD),
        ("front", steady, (5000.313, 5001.507), (6, 6), True),
        ("on the first and last samples", steady, (steady[0], steady[-1]), (6, 6), False),
        ("the later shutter first", steady, (5001.507, 5000.313), (6, 6), False),
        ("a gap between the shutters", gapped, (5000.313, 5001.507), (6, 6), False),
        ("a gap at a shutter", gapped, (5000.313, 5001.1), (6, 6), False),
        ("before the samples", steady, (4999.0, 5001.507), (6, 6), False),
        ("after the samples", steady, (5000.313, 5003.0), (6, 6), False),
    ):
        stream, attitude, samples = PoseStream(axes="device", order="xyzw"), _tilt(rng, 90), []
        for time in seconds.tolist():
            attitude = attitude * _tilt(rng, 0.7)
            quaternion = attitude.as_quat() * rng.choice([-1, 1])  # sensors give either sign
            stream.add(time, quaternion)
            samples.append({"seconds": time, "attitude": _keyed(quaternion)})
        pose = _pose_unless_refused(stream.pose, *shutters, orientation=held, front=front)
        given = {"samples": samples, "shutters": shutters, "orientations": held, "front": front}
        yield {"name": name, **given, "pose": pose}


def _extrinsic_columns(rng: np.random.Generator) -> list[list[float]]:
    return [*_tilt(rng, 1).as_matrix().T.tolist(), rng.normal(0, 10, 3).tolist()]


def _ios_extrinsics(rng: np.random.Generator) -> Iterator[Case]:
    cases = [(f"held {held}", _extrinsic_columns(rng), held) for held in WAYS_HELD]
    for name, columns, held in [*cases, ("no rotation matrix", [[0.0] * 3] * 4, (6, 6))]:
        pose = _pose_unless_refused(pose_from_ios_extrinsics, columns, orientation=held)
        yield {"name": name, "columns": columns, "orientations": held, "pose": pose}


def _lens(rng: np.random.Generator, front: bool = False) -> Case:
    mounting = Rotation.from_euler("xz", [0 if front else 180, 90 * rng.integers(4)], degrees=True)
    return {"rotation": _keyed((mounting * _tilt(rng, 1)).as_quat()), "translation": rng.normal(0, 0.01, 3).tolist()}


def _android_lenses(rng: np.random.Generator) -> Iterator[Case]:
    for held in WAYS_HELD:
        for front in (False, True):
            lenses = _lens(rng, front), _lens(rng, front)
            rotations = [*lenses[0]["rotation"].values()], [*lenses[1]["rotation"].values()]
            translations = lenses[0]["translation"], lenses[1]["translation"]
            pose = pose_from_android_lenses(rotations, translations, orientation=held, front=front)
            given = {"lenses": lenses, "orientations": held, "front": front}
            yield {"name": f"{'front' if front else 'rear'} {held}", **given, "pose": asdict(pose)}


def _captures(rng: np.random.Generator) -> Iterator[Case]:
    def case(name: str, first: Case, second: Case, **more: Any) -> Case:
        capture = {"format_version": 1, "shots": [{"orientation": 6} | first, {"orientation": 6} | second], **more}
        pose = Capture.model_validate(capture).pose()
        return {"name": name, "capture": capture, "pose": pose and asdict(pose)}

    one, two = ({"attitude": _keyed(_tilt(rng).as_quat())} for _ in range(2))
    left, right = ({"lens_pose": _lens(rng)} for _ in range(2))
    yield case("attitudes", one, two)
    yield case("attitudes, turned between the shots", one, two | {"orientation": 1})
    yield case("attitudes, front", one, two, front=True)
    yield case("one attitude", one, {})
    yield case("no sensor", {}, {})
    yield case("ios extrinsics win over attitudes", one, two, extrinsic_matrix=_extrinsic_columns(rng))
    yield case("android lenses win over attitudes", one | left, two | right)
    yield case("android placeholders give way to attitudes", one | left, two | left)


def _write_bundle(folder: Path) -> Case:
    """Two graphs joined by a tensor of rank 5. Gives the manifest."""
    inputs, outputs = input_shapes(Size(8, 4)), {"correction": [1, 3, 4, 8], "detail": [1, 1, 4, 8]}
    middle = [1, 2, 3, 4, 8]
    ports = {
        "first": {"inputs": {"image": inputs["view1"], "noise": [2]}, "outputs": {"out": middle}},
        "second": {"inputs": {"in": middle}, "outputs": outputs},
    }
    contents, graphs = {"constants/noise.bin": np.array([0.5, -2], "<f4").tobytes()}, {}
    for name, graph in ports.items():
        onnx, coreml = f"onnx/{name}/model.onnx", f"coreml/{name}.mlpackage"
        targets = {"onnx": {"path": onnx, "precision": "int8"}, "coreml": {"path": coreml, "precision": "fp16"}}
        graphs[name] = graph | {"targets": targets}
        for path in (onnx, f"{onnx}.data", f"{coreml}/Manifest.json", f"{coreml}/Data/weights/weight.bin"):
            contents[path] = path.encode()
    for path, content in contents.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    manifest = {
        "format_version": 1,
        "size": [8, 4],
        "inputs": inputs,
        "outputs": outputs,
        "min_confidence": 0.5,
        "graphs": graphs,
        "stages": [
            {"graph": "first", "inputs": {"image": "view1", "noise": "noise"}, "outputs": {"out": "middle"}},
            {"graph": "second", "inputs": {"in": "middle"}, "outputs": {name: name for name in outputs}},
        ],
        "constants": {"noise": {"path": "constants/noise.bin", "shape": [2]}},
        **{key: {} for key in ("golden", "probes", "layers", "requires", "provenance")},
        "files": {name: sha256(folder / name) for name in files_in(folder) if name != "manifest.json"},
    }
    return json.loads(json.dumps(manifest))  # so that no two places share a shape


def _manifests(folder: Path) -> Iterator[Case]:
    def weights(manifest: Case) -> list[str]:
        return [name for name in manifest["files"] if name.endswith((".data", "weight.bin"))]

    def leave_by_graph(manifest: Case, _: Path) -> None:
        for file in manifest["graphs"]["first"]["targets"].values():
            file["path"] = f"../good/{file['path']}"

    changes: dict[str, tuple[str | None, Callable[[Case, Path], object]]] = {
        "good": (None, lambda m, _: None),
        "unknown_keys": (None, lambda m, _: [part.update(later=[1]) for part in (m, m["stages"][0])]),
        "newer_version": ("version", lambda m, _: m.update(format_version=2, stages="laid out anew")),
        "changed_constant": ("hash", lambda _, at: (at / "constants/noise.bin").write_bytes(bytes(8))),
        "changed_weights": ("hash", lambda m, at: [(at / name).write_text("other") for name in weights(m)]),
        "unlisted_constant": ("hash", lambda m, _: m["files"].pop("constants/noise.bin")),
        "missing_weights": ("missing", lambda m, at: [(at / name).unlink() for name in weights(m)]),
        "graph_outside": ("path", leave_by_graph),
        "constant_outside": ("path", lambda m, _: m["constants"]["noise"].update(path="../good/constants/noise.bin")),
        "absolute_file": ("path", lambda m, _: m["files"].update({"/noise.bin": "0" * 64})),
        "unknown_graph": ("wiring", lambda m, _: m["stages"][1].update(graph="third")),
        "unknown_tensor": ("wiring", lambda m, _: m["stages"][1]["inputs"].update({"in": "absent"})),
        "wrong_shape": ("wiring", lambda m, _: m["stages"][0]["inputs"].update(image="pose")),
        "unfed_port": ("wiring", lambda m, _: m["stages"][0]["inputs"].pop("noise")),
        "unknown_port": ("wiring", lambda m, _: m["stages"][0]["outputs"].update(more="more")),
        "stages_swapped": ("wiring", lambda m, _: m["stages"].reverse()),
        "outputs_not_given": ("wiring", lambda m, _: m["stages"].pop()),
        "another_size": ("wiring", lambda m, _: m.update(size=[4, 8])),
        "no_stages_key": ("syntax", lambda m, _: m.pop("stages")),
        "cut_short": ("syntax", lambda m, _: None),
    }
    for name, (refused, change) in changes.items():
        bundle = folder / "bundles" / name
        manifest = _write_bundle(bundle)
        change(manifest, bundle)
        (bundle / "manifest.json").write_text(json.dumps(manifest)[: 200 if name == "cut_short" else None])
        yield {"name": name, "folder": f"bundles/{name}", "refused": refused}


def _photo(rng: np.random.Generator, size: tuple[int, int], focal_35mm: int | None = None) -> Photo:
    """Blotches and grain, so that a filter that is shifted or too narrow shows."""
    blotches = Image.fromarray(rng.integers(0, 256, (9, 11, 3), np.uint8)).resize(size, Image.Resampling.NEAREST)
    pixels = (np.asarray(blotches) + rng.integers(-60, 60, (*size[::-1], 3))).clip(0, 255).astype(np.uint8)
    exif = Image.Exif()
    if focal_35mm:
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.FocalLengthIn35mmFilm: focal_35mm}
        exif.load(exif.tobytes())
    return Photo(Image.fromarray(pixels), exif=exif)


def _inputs(folder: Path, rng: np.random.Generator) -> Iterator[Case]:
    def brightened(photo: Photo, green: int, blue: int) -> Photo:
        return Photo(Image.fromarray((np.asarray(photo.pixels) + np.array([0, green, blue])).clip(0, 255).astype("u1")))

    pose, plain = Pose((0.6, -0.3, 0.1), _tilt(rng).as_quat(scalar_first=True)), _photo(rng, (203, 151))
    for name, size, first, second, given in (
        ("landscape", LANDSCAPE, plain, _photo(rng, (203, 151)), pose),
        ("portrait_is_turned", LANDSCAPE, _photo(rng, (113, 201), 24), _photo(rng, (113, 201), 24), pose),
        ("landscape_is_turned", PORTRAIT, plain, _photo(rng, (203, 151)), pose),
        ("square_photo", LANDSCAPE, _photo(rng, (90, 90)), _photo(rng, (90, 90)), pose),
        ("square_working_size", SQUARE, _photo(rng, (75, 100)), _photo(rng, (75, 100)), pose),
        ("two_lenses", LANDSCAPE, _photo(rng, (120, 160), 26), _photo(rng, (99, 177), 13), pose),
        ("one_focal_length", LANDSCAPE, plain, _photo(rng, (160, 120), 52), pose),
        ("unknown_pose", LANDSCAPE, _photo(rng, (96, 128)), _photo(rng, (96, 128)), None),
        ("lone_photo", LANDSCAPE, _photo(rng, (96, 128), 77), None, None),
        ("enlarged", LANDSCAPE, _photo(rng, (19, 13)), _photo(rng, (50, 11)), pose),
        ("already_at_size", LANDSCAPE, _photo(rng, LANDSCAPE), _photo(rng, LANDSCAPE), pose),
        ("same_photo", LANDSCAPE, plain, plain, None),
        ("same_luma", LANDSCAPE, plain, brightened(plain, 0, 4), None),
        ("just_different", LANDSCAPE, plain, brightened(plain, 2, 0), None),
    ):
        inputs = bundle_inputs(first, second, given, size)
        yield {
            "name": name,
            "size": size,
            "view1": store_photo(folder, f"{name}.photo1", first),
            "view2": second and store_photo(folder, f"{name}.photo2", second),
            "pose": given and asdict(given),
            "inputs": {key: _store_tensor(folder, f"{name}.{key}", values) for key, values in inputs.items()},
            "same_photo": second is not None and _same_photo(inputs["view1"], inputs["view2"]),
        }


def _corrections(folder: Path, rng: np.random.Generator) -> Iterator[Case]:
    for name, size, photo_size, strength in (
        ("enlarged", LANDSCAPE, (203, 151), 1.0),
        ("turned", LANDSCAPE, (113, 201), 1.0),
        ("turned_to_portrait", PORTRAIT, (201, 113), 1.0),
        ("square", SQUARE, (75, 100), 1.0),
        ("at_working_size", LANDSCAPE, LANDSCAPE, 1.0),
        ("reduced", LANDSCAPE, (19, 13), 1.0),
        ("wider_and_lower", LANDSCAPE, (70, 11), 1.0),
        ("half_strength", LANDSCAPE, (120, 90), 0.5),
        ("clamped", LANDSCAPE, (120, 90), 2.0),
    ):
        photo = _photo(rng, photo_size)
        view = bundle_inputs(photo, None, None, size)["view1"]
        correction = rng.uniform(-0.3, 0.2, view.shape).astype(np.float32)
        detail = rng.uniform(-1, 0.2, view[:, :1].shape).astype(np.float32)
        expected = apply_correction(photo, view, correction * np.float32(strength), detail * np.float32(strength))
        tensors = {"view1": view, "correction": correction, "detail": detail}
        yield {
            "name": name,
            "photo": store_photo(folder, f"correction.{name}.before", photo),
            **{key: _store_tensor(folder, f"correction.{name}.{key}", values) for key, values in tensors.items()},
            "strength": strength,
            "expected": store_photo(folder, f"correction.{name}.after", expected),
        }


def _orientations(folder: Path, rng: np.random.Generator) -> Iterator[Case]:
    stored = _photo(rng, (75, 50))
    for tag in range(1, 9):
        tagged = stored.pixels.copy()
        tagged.getexif()[ExifTags.Base.Orientation] = tag
        yield {
            "name": f"tag {tag}",
            "orientation": tag,
            "stored": store_photo(folder, "stored", stored),
            "upright": store_photo(folder, f"upright{tag}", Photo(ImageOps.exif_transpose(tagged))),
        }


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python tests/mobile_vectors.py FOLDER")
    write_vectors(Path(sys.argv[1]))
