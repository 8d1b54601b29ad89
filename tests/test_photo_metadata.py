"""Pixels and metadata before and after cleaning, for every pair of formats. Exiv2 writes and reads the metadata."""

import base64
import io
import struct
from dataclasses import replace
from pathlib import Path

import cv2
import exiv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, PngImagePlugin

from unglass import UnglassError
from unglass.parity.metrics import psnr
from unglass.runtime.photos import FORMATS, load_photo

PHONE_FILES = Path(__file__).parents[2] / "shared/data/phone-files"
SUFFIXES = list({name: suffix[1:] for suffix, name in reversed(FORMATS.items())}.values())
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
EXIF = {
    "Exif.Image.Make": "Phone",
    "Exif.Image.Artist": "Zoë",
    "Exif.Image.XResolution": "600/2",
    "Exif.Image.YResolution": "600/2",
    "Exif.Image.ResolutionUnit": "2",
    "Exif.Photo.ExposureBiasValue": "0/3",
    "Exif.Photo.BrightnessValue": "70769/9078",
    "Exif.Photo.SceneType": "1",
    "Exif.Photo.UserComment": "charset=Ascii through glass",
    "Exif.Photo.MakerNote": "1 2 3 4 5 6 7 8 9",
    "Exif.Photo.SubjectArea": "100 50 40 20",
    "Exif.GPSInfo.GPSLatitude": "48/1 51/1 2999/100",
    "Exif.GPSInfo.GPSAltitudeRef": "1",
    "Exif.Iop.InteroperabilityIndex": "R98",
}
IPTC = {"Iptc.Application2.City": "Lyon", "Iptc.Application2.Keywords": "shop window"}
XMP_PROPERTIES = """
<dc:subject><rdf:Bag><rdf:li>café</rdf:li><rdf:li>R&amp;D</rdf:li></rdf:Bag></dc:subject>
<dc:title><rdf:Alt><rdf:li xml:lang="x-default">Vitrine</rdf:li></rdf:Alt></dc:title>
<GPano:ProjectionType>equirectangular</GPano:ProjectionType>"""
NAMESPACES = {
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpGImg": "http://ns.adobe.com/xap/1.0/g/img/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "GPano": "http://ns.google.com/photos/1.0/panorama/",
    "GCamera": "http://ns.google.com/photos/1.0/camera/",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
}
# Offsets, the pixel layout, and the tags in which a TIFF stores the other kinds of metadata.
STRUCTURAL_TAGS = {254, 256, 257, 258, 259, 262, 273, 277, 278, 279, 284, 700, 33723, 34665, 34675, 34853, 40965}

exiv2.LogMsg.setLevel(exiv2.LogMsg.Level.mute)


def create_xmp(elements=XMP_PROPERTIES, attributes='xmp:Rating="4"'):
    declarations = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in NAMESPACES.items())
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description rdf:about="" {declarations} {attributes}>{elements}</rdf:Description></rdf:RDF></x:xmpmeta>'
    ).encode()


def write_metadata(path, exif, xmp, iptc):
    image = exiv2.ImageFactory.open(str(path))
    image.readMetadata()
    for data, values in ((image.exifData(), exif), (image.iptcData(), iptc)):
        for key, value in values.items():
            data[key] = value
    image.setXmpPacket(xmp.decode())
    image.writeMetadata()


def write_tagged_photo(path, pixels, exif=EXIF, xmp=None):
    xmp = xmp or create_xmp()
    if path.suffix in (".heic", ".avif"):  # Exiv2 cannot write these, so their EXIF is copied from a JPEG
        exif_block = Image.open(write_tagged_photo(path.with_suffix(".jpg"), pixels, exif)).info["exif"]
        options = {"exif": exif_block, "xmp": xmp, "icc_profile": PROFILE, "quality": 90}
        if path.suffix == ".avif":
            pixels.save(path, speed=10, **options)
        else:
            pillow_heif.encode(
                "RGB", pixels.size, pixels.tobytes(), path, enc_params={"preset": "ultrafast"}, **options
            )
    else:
        pixels.save(path, icc_profile=PROFILE, **({"dpi": (300, 300)} if path.suffix == ".tif" else {"quality": 95}))
        write_metadata(path, exif, xmp, {} if path.suffix == ".webp" else IPTC)
    return path


def read_metadata(path):
    """The type and value of every EXIF tag, maker note field, IPTC data set and XMP property."""
    image = exiv2.ImageFactory.open(str(path))
    image.readMetadata()
    exif = [one for one in image.exifData() if one.tag() not in STRUCTURAL_TAGS or not is_standard_group(one)]
    iptc = image.iptcData()
    if path.suffix == ".webp":  # Exiv2 decodes IPTC from WebP's EXIF only when it is given that block as a TIFF
        block = exiv2.ImageFactory.open(Image.open(path).info["exif"].removeprefix(b"Exif\0\0"))
        block.readMetadata()
        iptc = block.iptcData()
    return {one.key(): (one.typeName(), one.toString()) for one in (*exif, *iptc, *image.xmpData())}


def is_standard_group(datum):
    return datum.groupName() in ("Image", "Photo")


def read_pixels_and_profile(path):
    if path.suffix == ".heic":
        image = pillow_heif.open_heif(path)
        return np.asarray(image), image.info["icc_profile"]
    decode = {".tif": tifffile.imread, ".avif": Image.open}.get(path.suffix, lambda name: cv2.imread(name)[..., ::-1])
    return np.asarray(decode(str(path))), Image.open(path).info["icc_profile"]


def reencode_photo(path, out):
    return replace(load_photo(path)).save(out)


@pytest.fixture(scope="module")
def pixels(sample):
    return sample.views[0].pixels


@pytest.fixture(scope="module")
def preview(pixels):
    pixels.resize((32, 24)).save(encoded := io.BytesIO(), "JPEG")
    return encoded.getvalue()


@pytest.fixture(scope="module", params=SUFFIXES)
def cleaned(request, remover, sample, pixels, tmp_path_factory):
    path = write_tagged_photo(tmp_path_factory.mktemp("tagged") / f"in.{request.param}", pixels)
    return path, remover.remove(path, sample.views[1])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_pixels_and_all_metadata_survive(cleaned, pixels, tmp_path, suffix):
    path, result = cleaned
    result.save(out := tmp_path / f"out.{suffix}")
    expected, actual = read_metadata(path), read_metadata(out)
    assert expected.keys() >= {*EXIF, "Xmp.dc.subject", "Xmp.GPano.ProjectionType"}
    assert path.suffix in (".webp", ".heic", ".avif") or expected.keys() >= IPTC.keys()
    assert actual == expected and result.notes == []
    assert psnr(np.asarray(result.original, float), np.asarray(pixels), 255) > 36
    written, profile = read_pixels_and_profile(out)
    assert psnr(written.astype(float), result.array, 255) > 38 > psnr(written.astype(float), np.asarray(pixels), 255)
    assert profile == PROFILE
    reencode_photo(out, tmp_path / "again.jpg")
    assert read_metadata(tmp_path / "again.jpg") == expected


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("name", ["apple_gain_map.jpg", "pond_no_glass.mpo", "sea_burst/IMG_0658.JPG"])
def test_a_cameras_metadata_and_maker_note_survive(tmp_path, name, suffix):
    if not (path := PHONE_FILES / name).exists():
        pytest.skip(f"{path} is absent")
    photo = load_photo(path)
    replace(photo, pixels=photo.pixels.resize((64, 48))).save(out := tmp_path / f"out.{suffix}")
    expected = {key: value for key, value in read_metadata(path).items() if not key.startswith("Exif.Thumbnail.")}
    actual = read_metadata(out)
    expected.pop("Exif.Image.Orientation", None)
    if suffix == "heic":  # Exiv2 reports the gain map's XMP as the photo's
        actual = {key: value for key, value in actual.items() if not key.startswith(("Xmp.apdi", "Xmp.HDRGainMap"))}
    for key, size in (
        ("Exif.Photo.PixelXDimension", photo.pixels.width),
        ("Exif.Photo.PixelYDimension", photo.pixels.height),
    ):
        expected[key] = expected[key][0], str(size)
    if suffix != "jpg":  # the offset counts from the start of the file or of its EXIF block
        expected.pop("Exif.MakerNote.Offset", None), actual.pop("Exif.MakerNote.Offset", None)
    assert "Exif.Photo.MakerNote" in expected and actual == expected


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_maker_note_with_absolute_offsets_stays_readable(pixels, tmp_path, suffix):
    exif = {"Exif.Image.Make": "Canon", "Exif.Image.Orientation": "6", "Exif.Canon.OwnerName": "A long owner name"}
    reencode_photo(write_tagged_photo(tmp_path / "in.jpg", pixels, exif), out := tmp_path / f"out.{suffix}")
    assert read_metadata(out)["Exif.Canon.OwnerName"] == ("Ascii", "A long owner name")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_unchanged_photo_is_a_copy_of_the_bytes_that_were_read(remover, sample, pixels, tmp_path, suffix):
    path = write_tagged_photo(tmp_path / f"in.{suffix}", pixels)
    content = path.read_bytes()
    results = [remover.remove(path, path), remover.remove(path, sample.views[1], strength=0)]
    edited = replace(load_photo(path), pixels=pixels.rotate(180))
    path.write_bytes(b"changed since")
    for index, result in enumerate(results):
        result.save(out := tmp_path / f"out{index}.{suffix.upper()}")
        assert out.read_bytes() == content and result.notes == []
    edited.save(out := tmp_path / f"edited.{suffix}")
    assert psnr(read_pixels_and_profile(out)[0].astype(float), np.asarray(edited.pixels), 255) > 36


def test_sizes_and_regions_are_rotated_with_the_pixels(pixels, tmp_path):
    area = '<mwg-rs:Area stArea:x="0.25" stArea:y="0.1" stArea:w="0.2" stArea:h="0.05"/>'
    region_list = (
        f'<mwg-rs:RegionList><rdf:Bag><rdf:li rdf:parseType="Resource">{area}</rdf:li></rdf:Bag></mwg-rs:RegionList>'
    )
    regions = f'<mwg-rs:Regions rdf:parseType="Resource">{region_list}</mwg-rs:Regions>'
    xmp = create_xmp(regions, 'tiff:Orientation="6" exif:PixelXDimension="512"')
    exif = EXIF | {"Exif.Image.Orientation": "6", "Exif.Photo.PixelXDimension": "512"}
    reencode_photo(write_tagged_photo(tmp_path / "in.jpg", pixels, exif, xmp), tmp_path / "out.jpg")
    values = {key: value for key, (_, value) in read_metadata(tmp_path / "out.jpg").items()}
    assert not [key for key in values if "Orientation" in key]
    assert values["Exif.Photo.PixelXDimension"] == values["Xmp.exif.PixelXDimension"] == "384"
    assert values["Exif.Photo.SubjectArea"] == "334 100 20 40"
    prefix = "Xmp.mwg-rs.Regions/mwg-rs:RegionList[1]/mwg-rs:Area/stArea:"
    assert [float(values[prefix + name]) for name in "xywh"] == [0.9, 0.25, 0.05, 0.2]


def test_previews_and_references_to_dropped_data_are_removed(pixels, preview, tmp_path):
    image = (
        f'<rdf:li rdf:parseType="Resource"><xmpGImg:image>{base64.b64encode(preview).decode()}</xmpGImg:image></rdf:li>'
    )
    xmp = create_xmp(
        f"<xmp:Thumbnails><rdf:Alt>{image}</rdf:Alt></xmp:Thumbnails>", 'xmp:Rating="4" GCamera:MotionPhoto="1"'
    )
    resource = b"Photoshop 3.0\08BIM\x04\x0c\0\0" + struct.pack(">I", len(preview)) + preview
    segments = [(0xED, resource), (0xE5, preview), (0xE0, b"JFXX\0\x10" + preview), (0xEA, b"vendor data")]
    extra = b"".join(struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data for marker, data in segments)
    pixels.save(tmp_path / "in.jpg", xmp=xmp, extra=extra, comment="a comment", dpi=(300, 300))
    assert reencode_photo(tmp_path / "in.jpg", out := tmp_path / "out.jpg") == ["left out: its motion photo video"]
    assert read_metadata(out) == {"Xmp.xmp.Rating": ("XmpText", "4")}
    assert preview not in out.read_bytes() and b"vendor data" in out.read_bytes()
    assert (Image.open(out).info["comment"], Image.open(out).info["dpi"]) == (b"a comment", (300, 300))
    assert "left out: its JPEG comment" in reencode_photo(tmp_path / "in.jpg", tmp_path / "out.webp")


def test_a_heics_thumbnail_is_removed_and_its_light_levels_are_kept(pixels, tmp_path):
    levels = {"max_content_light_level": 1000, "max_pic_average_light_level": 200}
    options = {"thumbnails": [128], "content_light_level": levels, "tile_size": 256, "icc_profile": PROFILE}
    pillow_heif.encode(
        "RGB", pixels.size, pixels.tobytes(), tmp_path / "in.heic", enc_params={"preset": "ultrafast"}, **options
    )
    assert reencode_photo(tmp_path / "in.heic", tmp_path / "out.heic") == []
    before, after = (pillow_heif.open_heif(tmp_path / name).info for name in ("in.heic", "out.heic"))
    assert before["thumbnails"] and not after["thumbnails"]
    assert (after["content_light_level"], after["icc_profile"]) == (levels, PROFILE)


def test_png_text_gamma_and_density_survive(pixels, tmp_path):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text("Author", "Zoë", zip=True)
    chunks.add_itxt("Title", "窓")
    chunks.add(b"gAMA", struct.pack(">I", 45455))
    pixels.save(tmp_path / "in.png", pnginfo=chunks, dpi=(300, 300))
    assert reencode_photo(tmp_path / "in.png", tmp_path / "out.png") == []
    assert Image.open(tmp_path / "out.png").info == Image.open(tmp_path / "in.png").info


def test_metadata_larger_than_a_jpeg_segment_is_split_or_reported(pixels, tmp_path):
    history = f"<xmp:Label>{'edit ' * 30_000}end</xmp:Label>"
    exif = EXIF | {"Exif.Image.ImageDescription": "x" * 70_000}
    path = write_tagged_photo(tmp_path / "in.tif", pixels, exif, create_xmp(XMP_PROPERTIES + history))
    assert "EXIF tag 0x010e" in reencode_photo(path, tmp_path / "out.jpg")[0]
    assert {"Xmp.dc.subject", "Xmp.xmpNote.HasExtendedXMP"} <= read_metadata(tmp_path / "out.jpg").keys()
    reencode_photo(tmp_path / "out.jpg", tmp_path / "out.png")  # Exiv2 does not read extended XMP
    expected = read_metadata(path)
    del expected["Exif.Image.ImageDescription"]
    assert read_metadata(tmp_path / "out.png") == expected


def test_latin_1_xmp_is_converted_to_utf_8(pixels, tmp_path):
    pixels.save(tmp_path / "in.jpg", xmp=create_xmp().decode().encode("latin-1"))
    reencode_photo(tmp_path / "in.jpg", tmp_path / "out.jpg")
    assert read_metadata(tmp_path / "out.jpg")["Xmp.dc.subject"] == ("XmpBag", "café, R&D")


def test_a_heic_that_locates_an_undeclared_item_is_read(pixels, tmp_path):
    content = write_tagged_photo(tmp_path / "in.heic", pixels).read_bytes()
    entry = content.rindex(b"infe", 0, content.index(b"mdat")) + 8
    (tmp_path / "in.heic").write_bytes(content[:entry] + b"\0\x63" + content[entry + 2 :])  # renumber the XMP item
    assert load_photo(tmp_path / "in.heic", at_least=64).pixels.size == pixels.size


def test_malformed_xmp_is_reported_and_the_photo_is_still_written(pixels, tmp_path):
    pixels.save(tmp_path / "in.jpg", xmp=create_xmp()[:-30])
    assert reencode_photo(tmp_path / "in.jpg", tmp_path / "out.jpg") == ["left out: its malformed XMP"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_corrupted_header_is_either_read_or_refused_with_one_line(pixels, tmp_path, suffix):
    content = np.fromfile(write_tagged_photo(tmp_path / f"in.{suffix}", pixels.resize((32, 24))), np.uint8)
    rng, written_count = np.random.default_rng(0), 0
    for _ in range(150):
        corrupted = content.copy()
        corrupted[rng.integers(0, min(len(content), 2500), 2)] = rng.integers(0, 256, 2)
        corrupted.tofile(path := tmp_path / f"corrupted.{suffix}")
        try:
            reencode_photo(path, tmp_path / "out.jpg")
            written_count += 1
        except UnglassError as error:
            assert "\n" not in str(error)
    assert written_count
