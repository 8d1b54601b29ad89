"""HDR gain maps, read back with libultrahdr (JPEG), libheif (Apple's HEIC) and FFmpeg (`tmap` items)."""

import io
import struct
from dataclasses import replace
from pathlib import Path

import av
import imagecodecs
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image

from unglass.runtime.photos import load_photo, second_view_in
from unglass.runtime.photos.heif_container import Property, parse_container, serialize_container
from unglass.runtime.retouch import apply_correction

PHONE_FILES = Path(__file__).parents[2] / "shared/data/phone-files"
APPLE_TYPE = "urn:com:apple:photo:2020:aux:hdrgainmap"
APPLE_XMP = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:apdi="http://ns.apple.com/pixeldatainfo/1.0/" xmlns:HDRGainMap="http://ns.apple.com/HDRGainMap/1.0/">
<apdi:AuxiliaryImageType>{APPLE_TYPE}</apdi:AuxiliaryImageType>
<HDRGainMap:HDRGainMapVersion>131072</HDRGainMap:HDRGainMapVersion>
<HDRGainMap:HDRGainMapHeadroom>4</HDRGainMap:HDRGainMapHeadroom></rdf:Description></rdf:RDF></x:xmpmeta>""".encode()
WIDTH, HEIGHT = 256, 192
REFLECTION, LAMP = np.s_[48:96, 64:128], np.s_[128:160, 176:224]
SCENE_GAIN, LAMP_GAIN, REFLECTION_GAIN = 60, 240, 200


def create_plane(scene, lamp, reflection):
    plane = np.full((HEIGHT, WIDTH), scene, np.uint8)
    plane[LAMP], plane[REFLECTION] = lamp, reflection
    return plane


BASE = np.dstack([create_plane(90, 250, 190)] * 3)
GAIN = create_plane(SCENE_GAIN, LAMP_GAIN, REFLECTION_GAIN)[::2, ::2]
CLEAN_GAIN = create_plane(SCENE_GAIN, LAMP_GAIN, SCENE_GAIN)[::2, ::2]


def encode_jpeg(pixels, **options):
    Image.fromarray(pixels).save(encoded := io.BytesIO(), "JPEG", quality=100, **options)
    return encoded.getvalue()


def write_ultra_hdr(path, gain=GAIN, **parameters):
    parameters = {"boostmin": 1.0, "boostmax": 4.0, "hdr_capacity_max": 4.0, "gamut": 0} | parameters
    path.write_bytes(imagecodecs.ultrahdr_encode_jpeg(encode_jpeg(BASE), encode_jpeg(gain), **parameters))
    return path


def write_apple_jpeg(path, orientation=1, xmp=APPLE_XMP):
    gain_map, exif = Image.fromarray(GAIN), Image.Exif()
    gain_map.encoderinfo, exif[ExifTags.Base.Orientation] = {"xmp": xmp}, orientation
    Image.fromarray(BASE).save(path, "MPO", save_all=True, append_images=[gain_map], quality=100, exif=exif)
    return path


def write_apple_heic(path, orientation=1):
    """libheif writes two tiled images, as an iPhone does; the second is then marked as the gain map."""
    heif, exif = pillow_heif.HeifFile(), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    heif.add_frombytes("RGB", (WIDTH, HEIGHT), BASE.tobytes()).info["exif"] = exif.tobytes()
    heif.add_frombytes("L", GAIN.shape[::-1], GAIN.tobytes()).info.update(xmp=APPLE_XMP, exif=exif.tobytes())
    heif.save(encoded := io.BytesIO(), quality=95, tile_size=64, enc_params={"preset": "ultrafast"})
    container = parse_container(encoded.getvalue())
    gain_map = [item for item in container.items.values() if item.type == b"grid"][1]
    gain_map.references[b"auxl"] = [container.primary_id]
    gain_map.properties.insert(0, Property(b"auxC", bytes(4) + APPLE_TYPE.encode() + b"\0", True))
    path.write_bytes(serialize_container(container))
    return path


def remove_reflection(path):
    correction = np.zeros((1, 3, HEIGHT, WIDTH), np.float32)
    correction[0, :, *REFLECTION] = -100 / 255
    return apply_correction(load_photo(path), correction * 0, correction, correction[:, :1] * 0)


def read_gain_samples(path):
    content = path.read_bytes()
    if path.suffix == ".jpg":
        return np.asarray(Image.open(io.BytesIO(imagecodecs.ultrahdr_decode_jpeg(content)[1])), float)
    if APPLE_TYPE.encode() in content:
        heic = pillow_heif.open_heif(path)
        return np.asarray(heic.get_aux_image(*heic.info["aux"][APPLE_TYPE]), float)
    with av.open(path) as container:
        frame = next(container.decode(container.streams.video[1]))
        return frame.to_ndarray(format="gray" if "gray" in frame.format.name else "rgb24").astype(float)


def read_tone_map_values(path):
    """The headrooms, minimum, maximum, gamma and offsets of a single-channel `tmap` item."""
    content = path.read_bytes()
    assert b"tmap" in content[:40] and b"altr" in content
    integers = struct.unpack_from(">14i", content, content.index(b"\0\0\0\0\0\x40", content.index(b"mdat")) + 6)
    return [numerator / denominator for numerator, denominator in zip(integers[::2], integers[1::2], strict=True)]


def render_hdr(path):
    return imagecodecs.ultrahdr_decode(path.read_bytes())[..., :3].astype(float)


def get_phone_file(name):
    if not (path := PHONE_FILES / name).exists():
        pytest.skip(f"{path} is absent")
    return path


def test_the_reflection_is_gone_from_the_hdr_rendition_and_the_scene_keeps_its_gain(tmp_path):
    path = write_ultra_hdr(tmp_path / "in.jpg")
    assert remove_reflection(path).save(tmp_path / "out.jpg") == []
    before, after = render_hdr(path), render_hdr(tmp_path / "out.jpg")
    scene = before[8, 8, 1]
    assert before[REFLECTION].mean() > 8 * scene and before[LAMP].mean() > 3
    assert after[40:104, 56:136] == pytest.approx(scene, rel=0.06)  # including the reflection's edges
    assert after[LAMP] == pytest.approx(before[LAMP], rel=0.03)


@pytest.mark.parametrize("suffix", ["jpg", "heic", "avif"])
@pytest.mark.parametrize("source", ["ultra_hdr.jpg", "iso.heic", "iso.avif", "apple.jpg", "apple.heic"])
def test_every_kind_of_gain_map_is_attenuated_in_every_format_that_holds_one(tmp_path, source, suffix):
    path, out, expected = tmp_path / source, tmp_path / f"out.{suffix}", CLEAN_GAIN
    if source.startswith("iso"):
        load_photo(write_ultra_hdr(tmp_path / "in.jpg")).save(path)
    else:
        {"ultra_hdr.jpg": write_ultra_hdr, "apple.jpg": write_apple_jpeg, "apple.heic": write_apple_heic}[source](path)
    assert np.abs(read_gain_samples(path) - GAIN).mean() < 1 and second_view_in(load_photo(path)) is None
    assert remove_reflection(path).save(out) == []
    if source.startswith("apple") and suffix == "avif":
        linear = ((CLEAN_GAIN / 255 + 0.099) / 1.099) ** (1 / 0.45)
        expected = np.log2(1 + 3 * linear) / 2 * 255
    assert np.percentile(np.abs(read_gain_samples(out) - expected), 99) < 4
    if source.startswith("apple") and suffix != "avif":
        assert b"HDRGainMapHeadroom>4<" in out.read_bytes()
    elif suffix != "jpg":
        assert read_tone_map_values(out)[:5] == [0, 2, 0, 2, 1]


@pytest.mark.parametrize("suffix", ["jpg", "heic", "avif"])
@pytest.mark.parametrize("encoding", ["iso", "xmp"])
def test_per_channel_parameters_survive(tmp_path, suffix, encoding):
    parameters = {"boostmin": (0.5, 1, 1), "boostmax": (3, 4, 5), "gainmap_gamma": (1, 2, 1), "offset_sdr": 0.02}
    gain = np.dstack([GAIN, GAIN // 2, GAIN // 3])
    path, out = write_ultra_hdr(tmp_path / "in.jpg", gain, **parameters), tmp_path / "out.jpg"
    expected = imagecodecs.ultrahdr_decode_jpeg(path.read_bytes())[2]
    replace(load_photo(path)).save(between := tmp_path / f"between.{suffix}")
    replace(load_photo(between)).save(out)
    if encoding == "xmp":  # disable the ISO segments, which take precedence
        (tmp_path / "xmp.jpg").write_bytes(out.read_bytes().replace(b"urn:iso:std", b"xxx:iso:std"))
        replace(load_photo(tmp_path / "xmp.jpg")).save(out)
    actual = imagecodecs.ultrahdr_decode_jpeg(out.read_bytes())[2]
    assert all(actual[key] == pytest.approx(value, abs=1e-4) for key, value in expected.items() if key != "use_base_cg")
    assert np.abs(read_gain_samples(out) - read_gain_samples(path)).mean() < 1.5


@pytest.mark.parametrize("write", [write_apple_jpeg, write_apple_heic])
def test_the_gain_map_is_rotated_with_the_photo(tmp_path, write):
    replace(load_photo(write(tmp_path / "in.photo", orientation=6))).save(out := tmp_path / "out.jpg")
    assert Image.open(out).size == (HEIGHT, WIDTH)
    assert np.abs(read_gain_samples(out) - np.rot90(GAIN, -1)).mean() < 1


def test_the_gain_map_is_unchanged_outside_a_mask(tmp_path):
    photo, mask = load_photo(write_ultra_hdr(tmp_path / "in.jpg")), np.zeros((HEIGHT, WIDTH), np.uint8)
    mask[REFLECTION] = 255
    correction = np.full((1, 3, HEIGHT, WIDTH), -100 / 255, np.float32)
    cleaned = apply_correction(photo, correction * 0, correction, correction[:, :1] * 0, Image.fromarray(mask))
    changed = (cleaned.gain_map.samples != photo.gain_map.samples).any(2)
    is_selected = np.asarray(Image.fromarray(mask).resize(changed.shape[::-1], Image.Resampling.BOX)) > 0
    assert changed[is_selected].any() and not changed[~is_selected].any()


def test_notes_name_a_gain_map_only_when_the_saved_file_lacks_it(cli, remover, tmp_path):
    path = write_ultra_hdr(tmp_path / "in.jpg")
    result = remover.remove(path, path)
    for suffix, is_kept in {"png": False, "heic": True, "tif": False, "jpg": True, "webp": False}.items():
        result.save(tmp_path / f"out.{suffix}")
        assert any("HDR gain map" in note for note in result.notes) != is_kept
    assert "left out: its HDR gain map" in cli("run", path, path, "--out", tmp_path / "cli.png")
    result.save_reflection(tmp_path / "reflection.jpg")
    assert b"MPF" not in (tmp_path / "reflection.jpg").read_bytes()


def test_a_gain_map_that_cannot_be_kept_is_reported_and_no_longer_declared(tmp_path):
    load_photo(write_ultra_hdr(tmp_path / "in.jpg")).save(tmp_path / "in.heic")
    load_photo(tmp_path / "in.heic").save(path := tmp_path / "complete.jpg")
    (tmp_path / "truncated.jpg").write_bytes(path.read_bytes()[:-300])
    for view in (tmp_path / "truncated.jpg", Image.open(path)):
        assert "HDR gain map" in remove_reflection(view).save(out := tmp_path / "out.jpg")[0]
        assert b"hdr-gain-map" not in out.read_bytes() and b"GainMap" not in out.read_bytes()
    no_headroom = write_apple_jpeg(tmp_path / "apple.jpg", xmp=APPLE_XMP.replace(b"MapHeadroom", b"MapUnknown"))
    assert "needs a headroom" in load_photo(no_headroom).save(tmp_path / "out.avif")[0]


@pytest.mark.parametrize("name", ["apple_gain_map.jpg", "ultra_hdr.jpg"])
def test_a_phones_gain_map_changes_only_where_light_was_removed(tmp_path, name):
    path, out = get_phone_file(name), tmp_path / "out.jpg"
    correction = np.zeros((1, 3, 64, 48), np.float32)
    correction[..., :30, :] = -0.25
    assert apply_correction(load_photo(path), correction * 0, correction, correction[:, :1] * 0).save(out) == []
    before, after = read_gain_samples(path), read_gain_samples(out)
    middle = len(before) // 2
    assert np.abs(after - before)[middle:].mean() < 1 and (before - after)[:middle].mean() > 3
    parameters = [imagecodecs.ultrahdr_decode_jpeg(file.read_bytes())[2] for file in (path, out)]
    assert parameters[1] == pytest.approx(parameters[0])


def test_apples_headroom_is_derived_from_the_maker_note_when_xmp_lacks_it(tmp_path):
    content = get_phone_file("apple_gain_map.jpg").read_bytes()
    (tmp_path / "older.jpg").write_bytes(content.replace(b"HDRGainMapHeadroom", b"HDRGainMapXxxxxxxx"))
    assert load_photo(tmp_path / "older.jpg").save(tmp_path / "out.avif") == []
    assert read_tone_map_values(tmp_path / "out.avif")[1] == 3  # Apple's formula, for tag 33 = 1.52 and tag 48 = 0
