"""Files as phones write them, through `Remover`, read back with other libraries where there is one."""

import io
import struct
import zlib
from dataclasses import replace

import av
import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import ExifTags, Image, ImageCms, ImageOps

from unglass import UnglassError
from unglass.parity.metrics import psnr
from unglass.runtime.photos import load_photo, second_view_in

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
GAIN_MAP_XMP = b'<x:xmpmeta xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/" hdrgm:Version="1.0"/>'
P3 = {"color_primaries": 12, "transfer_characteristics": 13, "matrix_coefficients": 6, "full_range_flag": 1}


def exif(tag=1):
    tags = Image.Exif()
    tags.update({ExifTags.Base.Make: "Phone", ExifTags.Base.Orientation: tag, ExifTags.IFD.Exif: {41989: 26}})
    return tags


def write_heic(path, *frames, **options):
    heif = pillow_heif.HeifFile()
    for frame in map(np.asarray, frames):
        mode = "RGB;16" if frame.dtype == np.uint16 else "RGB"
        heif.add_frombytes(mode, frame.shape[1::-1], frame.tobytes())
    heif.save(path, quality=90, enc_params={"preset": "ultrafast"}, **options)
    return path


def write_avif(path, pixels, **options):
    path.write_bytes(imagecodecs.avif_encode(pixels >> 6, 95, speed=10, bitspersample=10, **options))
    return path


def write_deep(path, pixels, tag=1):
    if path.suffix == ".tif":
        tags = [(274, "H", 1, tag), (271, "s", 0, "Phone")]
        alpha = {"extrasamples": [2]} if pixels.shape[2] == 4 else {}
        tifffile.imwrite(
            path, pixels, photometric="rgb", compression="zlib", iccprofile=PROFILE, extratags=tags, **alpha
        )
        return path
    png = cv2.imencode(".png", pixels[..., [2, 1, 0, 3][: pixels.shape[2]]])[1].tobytes()
    extras = chunk(b"iCCP", b"p\0\0" + zlib.compress(PROFILE)) + chunk(b"eXIf", exif(tag).tobytes()[6:])
    path.write_bytes(png[:33] + extras + png[33:])
    return path


def chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def read_deep(path):
    if path.suffix == ".tif":
        return tifffile.imread(path)
    stored = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    return stored[..., [2, 1, 0, 3][: stored.shape[2]]] if stored.ndim == 3 else stored


@pytest.fixture(scope="module")
def pair(sample):
    return [view.pixels for view in sample.views]


@pytest.mark.parametrize("tag", range(1, 9))
@pytest.mark.parametrize("kind", ["jpg", "png", "webp", "tif", "heic", "avif", "16.png", "16.tif"])
def test_every_orientation_is_read_upright(tmp_path, pair, kind, tag):
    stored, path = pair[0].resize((96, 64)), tmp_path / f"in.{kind}"
    if kind == "heic":
        write_heic(path, stored, exif=exif(tag).tobytes())
    elif kind.startswith("16"):
        write_deep(path, np.asarray(stored).astype(np.uint16) * 257, tag)
    else:
        stored.save(path, exif=exif(tag).tobytes(), **({} if kind == "tif" else {"quality": 95}))
    stored.info["exif"] = exif(tag).tobytes()
    photo, expected = load_photo(path), np.asarray(ImageOps.exif_transpose(stored), float)
    assert psnr(np.asarray(photo.pixels), expected, 255) > 28 and ExifTags.Base.Orientation not in photo.exif
    assert not kind.startswith("16") or np.array_equal(photo.deep, expected * 257)


@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize(("given", "wanted"), [("png", "png"), ("png", "tif"), ("tif", "tif"), ("tif", "png")])
def test_16_bits_survive_with_alpha_profile_and_exif(remover, pair, tmp_path, given, wanted, channels):
    low = np.random.default_rng(0).integers(0, 256, (384, 512, channels), np.uint16)
    pixels = np.asarray(pair[0].convert("RGBA"), np.uint16)[..., :channels] * 256 + low
    path, out = write_deep(tmp_path / f"in.{given}", pixels), tmp_path / f"out.{wanted}"
    remover.remove(path, pair[1], strength=0).save(out)
    assert np.array_equal(read_deep(out), pixels)
    result = remover.remove(path, pair[1])
    result.save(out)
    written = Image.open(out)
    assert written.info["icc_profile"] == PROFILE and written.getexif()[ExifTags.Base.Make] == "Phone"
    assert np.array_equal(read_deep(out), np.dstack([result.array, pixels[..., 3:]]))
    assert np.abs(result.array / 257 - result.image).max() < 0.51 < np.abs(pixels[..., :3] / 257 - result.image).mean()
    result.save(tmp_path / "out.webp")
    assert Image.open(tmp_path / "out.webp").size == (512, 384)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_grey_stays_grey_at_its_depth(remover, pair, tmp_path, suffix):
    first, second = (view.convert("L") for view in pair)
    for view, mode in ((first, "L"), (first.convert("LA"), "LA"), (np.asarray(first, np.uint16) * 257, "I;16")):
        result = remover.remove(view, second)
        result.save(out := tmp_path / f"out.{suffix}")
        assert Image.open(out).mode.rstrip("B") == mode and np.ptp(result.array, axis=2).max() == 0
        assert np.array_equal(np.atleast_3d(Image.open(out))[..., 0], result.array[..., 0])


def test_a_10_bit_display_p3_heic_stays_so_and_its_jpeg_gets_the_profile(remover, pair, tmp_path):
    deep = np.asarray(pair[0], np.uint16) * 257
    result = remover.remove(write_heic(tmp_path / "in.heic", deep, exif=exif().tobytes(), **P3), pair[1])
    result.save(tmp_path / "out.HEIC")
    written = pillow_heif.open_heif(tmp_path / "out.HEIC", convert_hdr_to_8bit=False)
    assert (written.info["bit_depth"], written.info["nclx_profile"]["color_primaries"]) == (10, 12)
    assert b"Phone" in written.info["exif"] and psnr(np.asarray(written), result.array, 65535) > 40
    result.save(tmp_path / "out.jpg")
    profile = ImageCms.ImageCmsProfile(io.BytesIO(Image.open(tmp_path / "out.jpg").info["icc_profile"]))
    # sRGB's pure red is (0.917, 0.200, 0.139) in Display P3.
    red = ImageCms.profileToProfile(Image.new("RGB", (1, 1), "red"), ImageCms.createProfile("sRGB"), profile)
    assert red.getpixel((0, 0)) == pytest.approx((234, 51, 35), abs=1) and "P3" in profile.profile.profile_description


def test_a_heics_own_profile_is_kept_and_hdr_colours_are_not_passed_off_as_srgb(remover, pair, tmp_path):
    result = remover.remove(write_heic(tmp_path / "in.heic", pair[0], icc_profile=PROFILE), pair[1])
    result.save(tmp_path / "out.heic")
    assert pillow_heif.open_heif(tmp_path / "out.heic").info["icc_profile"] == PROFILE
    hdr = write_heic(tmp_path / "hdr.heic", pair[0], **P3 | {"transfer_characteristics": 16})
    with pytest.raises(UnglassError, match="HDR"):
        remover.remove(hdr).save(tmp_path / "out.jpg")


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize("layout", [{}, {"tile": (16, 16)}, {"byteorder": ">"}, {"bigtiff": True}], ids=str)
@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("channel_count", [2, 3, 4])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_every_tiff_layout_is_read_exactly(tmp_path, dtype, channel_count, planar, layout, compression):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (37, 50, channel_count), dtype)
    tifffile.imwrite(
        tmp_path / "in.tif",
        np.moveaxis(pixels, 2, 0) if planar else pixels,
        photometric="rgb" if channel_count > 2 else "minisblack",
        planarconfig="separate" if planar else "contig",
        extrasamples=[] if channel_count == 3 else [2],
        compression=compression,
        **layout,
    )
    replace(load_photo(tmp_path / "in.tif")).save(tmp_path / "out.tif")  # `replace` forces re-encoding
    assert np.array_equal(tifffile.imread(tmp_path / "out.tif"), pixels)


def test_16_bit_tiffs_with_inverted_or_premultiplied_samples_are_converted(tmp_path):
    tifffile.imwrite(tmp_path / "inverted.tif", np.full((8, 8), 1000, np.uint16), photometric="miniswhite")
    assert (load_photo(tmp_path / "inverted.tif").deep == 64535).all()
    pixels = np.full((8, 8, 4), (1000, 2000, 3000, 13107), np.uint16)
    tifffile.imwrite(tmp_path / "premultiplied.tif", pixels, photometric="rgb", extrasamples=[1])
    assert (load_photo(tmp_path / "premultiplied.tif").deep == (5000, 10000, 15000)).all()


@pytest.mark.parametrize("dtype", ["int16", "float16", "float32"])
def test_tiff_samples_with_an_unknown_range_are_refused(tmp_path, dtype):
    tifffile.imwrite(tmp_path / "in.tif", np.ones((8, 8, 3), dtype), photometric="rgb")
    with pytest.raises(UnglassError, match="range is unknown"):
        load_photo(tmp_path / "in.tif")


@pytest.mark.parametrize(
    ("name", "is_dng", "photometric", "expected"),
    [
        ("in.dng", True, "cfa", "raw file (DNG)"),
        ("renamed.tif", True, "cfa", "raw file (DNG)"),
        ("in.NEF", False, "cfa", "raw file (NEF)"),
        ("renamed.tif", False, "cfa", "raw file (TIFF-based)"),
        ("in.tif", False, "minisblack", "only a thumbnail"),
    ],
)
def test_a_raw_file_is_refused_by_name_and_its_thumbnail_is_not_cleaned(
    refused, tmp_path, name, is_dng, photometric, expected
):
    with tifffile.TiffWriter(tmp_path / name) as writer:
        tags = [(50706, "B", 4, (1, 4, 0, 0))] if is_dng else []
        writer.write(np.zeros((171, 256, 3), np.uint8), subfiletype=1, subifds=1, extratags=tags)
        writer.write(np.zeros((342, 512), np.uint16), photometric=photometric)
    assert expected in refused("run", tmp_path / name, "--out", tmp_path / "out.jpg")
    assert not (tmp_path / "out.jpg").exists()


@pytest.mark.parametrize(
    ("name", "signature"),
    [
        ("CR2", b"II*\0\x10\0\0\0CR\x02\0"),
        ("CR3", b"\0\0\0\x18ftypcrx \0\0\0\x01crx isom"),
        ("ORF", b"IIRO\x08\0\0\0"),
        ("RAF", b"FUJIFILMCCD-RAW 0201"),
        ("RW2", b"IIU\0\x18\0\0\0"),
    ],
)
def test_a_raw_format_with_its_own_signature_is_named(tmp_path, name, signature):
    (tmp_path / "in.tif").write_bytes(signature + bytes(200))
    with pytest.raises(UnglassError, match=rf"raw file \({name}\)"):
        load_photo(tmp_path / "in.tif")


@pytest.mark.parametrize("output_suffix", ["png", "avif", "heic"])
@pytest.mark.parametrize("input_suffix", ["png", "avif", "heic"])
def test_pq_colour_codes_and_depth_survive(remover, pair, tmp_path, input_suffix, output_suffix):
    path, out = tmp_path / f"in.{input_suffix}", tmp_path / f"out.{output_suffix}"
    deep, cicp = np.asarray(pair[0], np.uint16) * 257, chunk(b"cICP", bytes([9, 16, 0, 1]))
    if input_suffix == "png":
        content = cv2.imencode(".png", deep[..., ::-1])[1].tobytes()
        path.write_bytes(content[:33] + cicp + content[33:])
    elif input_suffix == "avif":
        write_avif(path, deep, primaries=9, transfer=16, matrix=9)
    else:
        write_heic(path, deep, color_primaries=9, transfer_characteristics=16, matrix_coefficients=9)
    assert psnr(load_photo(path).deep.astype(float), deep, 65535) > 38
    result = remover.remove(path, pair[1])
    result.save(out)
    if output_suffix == "png":
        assert out.read_bytes().count(cicp) == 1 and "icc_profile" not in Image.open(out).info
        assert np.array_equal(read_deep(out), result.array)
    else:
        with av.open(out) as container:
            frame = next(container.decode(video=0))
        assert (frame.color_primaries, frame.color_trc) == (9, 16)
        assert frame.format.components[0].bits == (12 if input_suffix == "png" else 10)
        assert psnr(frame.to_ndarray(format="rgb48le").astype(float), result.array, 65535) > 36
    with pytest.raises(UnglassError, match="PQ or HLG"):
        result.save(tmp_path / "out.tif")


@pytest.mark.parametrize("suffix", ["png", "tif", "avif", "heic"])
@pytest.mark.parametrize("channel_count", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_every_channel_layout_is_read_back_at_an_odd_size(tmp_path, pair, dtype, channel_count, suffix):
    scale = np.iinfo(dtype).max // 255
    rgb = np.asarray(pair[0].crop((0, 0, 101, 75)), dtype) * scale
    photo = load_photo(np.dstack([rgb, rgb[..., 0]])[..., :channel_count])
    photo.save(out := tmp_path / f"out.{suffix}")
    written = load_photo(out)
    assert (written.grey, written.deep is None) == (channel_count < 3, dtype is np.uint8)
    assert psnr(np.asarray(written.pixels, float), np.asarray(photo.pixels), 255) > 36
    if channel_count % 2 == 0:
        assert psnr(written.alpha / scale, photo.alpha / scale, 255) > 36


def test_no_preview_of_the_uncleaned_photo_is_left(remover, pair, tmp_path):
    pair[0].resize((64, 48)).save(preview := io.BytesIO(), "JPEG")
    small = preview.getvalue()
    # IFD0 holds the maker and points to IFD1, which holds the thumbnail.
    ifd0 = struct.pack("<HHHI4sI", 1, 271, 2, 4, b"Pho\0", 26)
    ifd1 = struct.pack("<H" + "HHII" * 2 + "I", 2, 513, 4, 1, 56, 514, 4, 1, len(small), 0)
    in_note = exif()
    in_note[ExifTags.IFD.Exif] = {ExifTags.Base.MakerNote: b"maker" + small}
    for tags in (b"Exif\0\0II*\0\x08\0\0\0" + ifd0 + ifd1 + small, in_note):
        pair[0].save(tmp_path / "in.jpg", exif=tags)
        assert small in (tmp_path / "in.jpg").read_bytes()
        remover.remove(tmp_path / "in.jpg", pair[1]).save(tmp_path / "out.jpg")
        written = (tmp_path / "out.jpg").read_bytes()
        assert small not in written and b"Pho" in written


@pytest.mark.parametrize("kind", ["mpo", "heic", "spatial.heic"])
def test_a_stereo_file_is_a_pair(cli, remover, pair, tmp_path, kind):
    path = tmp_path / f"in.{kind}"
    if kind == "mpo":
        pair[0].save(path, save_all=True, append_images=pair[1:], quality=95)
    else:
        write_heic(path, *([pair[0], *(view.resize((256, 192)) for view in pair)] if "spatial" in kind else pair))
    cli("run", path, "--out", tmp_path / "out.png", "--out2", tmp_path / "out2.png")
    expected = np.asarray(remover.remove(*pair).image, float)
    assert psnr(np.asarray(Image.open(tmp_path / "out.png")), expected) > psnr(np.asarray(pair[0]), expected) + 4


@pytest.mark.parametrize("extra", ["thumbnail", "gain map", "full-size gain map"])
def test_a_thumbnail_or_gain_map_is_no_second_view_and_an_unreadable_map_is_reported(cli, pair, views, tmp_path, extra):
    frame = pair[0].copy() if "full" in extra else pair[0].resize((256, 192))
    frame.encoderinfo = {"xmp": GAIN_MAP_XMP} if "gain" in extra else {}
    pair[0].save(path := tmp_path / "in.jpg", "MPO", save_all=True, append_images=[frame])
    assert Image.open(path).n_frames == 2 and second_view_in(load_photo(path)) is None
    assert ("unreadable HDR gain map" in cli("run", path, views[1], "--out", tmp_path / "out.jpg")) == ("gain" in extra)
    assert Image.open(tmp_path / "out.jpg").format == "JPEG" and b"gain-map" not in (tmp_path / "out.jpg").read_bytes()


@pytest.mark.parametrize("size", [(1, 1), (16, 12), (3000, 40), (40, 3000), (500, 500)])
def test_odd_sizes_come_back_at_their_size(remover, pair, size):
    assert remover.remove(pair[0].resize(size), pair[1]).image.size == size


def test_the_header_alone_decides_on_size_and_pillows_own_limit_stays(tmp_path):
    limit = Image.MAX_IMAGE_PIXELS
    for size, cause in (((16384, 12288), "truncated|cannot load"), ((20000, 15000), "20000x15000")):
        header = chunk(b"IHDR", struct.pack(">IIBBBBB", *size, 8, 0, 0, 0, 0))
        (tmp_path / "large.png").write_bytes(
            b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(b"\0" * 99)[:-6])
        )
        with pytest.raises(UnglassError, match=cause):
            load_photo(tmp_path / "large.png")
    assert limit == Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize("kind", ["heic", "avif", "png", "tif"])
def test_a_cut_file_gets_one_line(refused, pair, tmp_path, kind, capfd):
    write = {"heic": write_heic, "avif": write_avif}.get(kind, write_deep)
    path = write(tmp_path / f"in.{kind}", np.asarray(pair[0], np.uint16) * 257)
    path.write_bytes(path.read_bytes()[:3000])
    assert "cannot read the photo" in refused("run", path, "--out", tmp_path / "out.png")
    assert not capfd.readouterr().err
