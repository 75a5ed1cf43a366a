import io
import random
import struct
import zlib

import pytest
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import IFDRational

from engine.bodies.formats.images import pixels
from engine.bodies.problems import Damaged, PastLimit
from tests.engine.bodies.support import Read, sample

KINDS = ["PNG", "JPEG", "GIF", "BMP", "WebP", "TIFF", "ICO"]
RED, BLUE = b"\xff\0\0\xff", b"\0\0\xff\xff"


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def noise():
    return Image.frombytes("RGB", (64, 64), random.Random(1).randbytes(64 * 64 * 3))


def chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def values(data):
    return {path: value for path, (value, _) in Read(data).fields.items()}


def test_samples():
    assert list(values(sample("png")).values()) == ["PNG", "137", "59", "RGB", "1"]
    assert list(values(sample("jpeg")).values()) == ["JPEG", "173", "97", "RGB", "1"]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind(kind):
    data = saved(Image.new("RGB", (64, 64), "white"), kind)
    read = Read(data, "application/octet-stream")
    assert (read.trail, read.notes) == (["Image"], "")
    assert (values(data)["$.format"], values(data)["$.width"]) == (kind, "64")
    assert pixels(data, 8) == (8, 8, b"\xff" * 256, 64, 64, "")


@pytest.mark.parametrize("text", ["BMW parts are in bay 4", "GIF89a is the format we need", "II*"])
def test_text_is_no_image(text):
    assert Read(text.encode()).trail == ["Text"]
    with pytest.raises(Damaged):
        pixels(text.encode(), 100)


@pytest.mark.parametrize("kind", ["PNG", "GIF", "WebP", "TIFF"])
def test_frames(kind):
    first, *others = (Image.new("RGB", (4, 4), colour) for colour in ("red", "blue", "green"))
    data = saved(first, kind, save_all=True, append_images=others, lossless=True)
    assert values(data)["$.frames"] == "3"
    assert pixels(data, 4).rgba == RED * 16


def test_text_behind_the_pixels():
    png = sample("png")
    assert (
        values(png[:-12] + chunk(b"tEXt", b"Title\0Dock 4") + png[-12:])["$.text.Title"] == "Dock 4"
    )


def test_exif():
    exif = Image.Exif()
    exif[ExifTags.Base.Model] = "Scanner 9"
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.ExposureTime: IFDRational(1, 250)}
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: tuple(map(IFDRational, (48, 18, 22.5)))}
    found = values(saved(noise(), "JPEG", exif=exif, comment="gate 2"))
    assert found["$.text.comment"] == "gate 2"
    assert found["$.EXIF.Model"] == "Scanner 9"
    assert found["$.EXIF.ExposureTime"] == "1/250"
    assert found["$.EXIF.GPSLatitude"] == "48/1 18/1 45/2"


@pytest.mark.parametrize("kind", ["PNG", "WebP", "TIFF"])
def test_orientation(kind):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 8
    data = saved(Image.frombytes("RGBA", (2, 1), RED + BLUE), kind, exif=exif, lossless=True)
    assert pixels(data, 10) == (1, 2, BLUE + RED, 1, 2, "")


def test_transparency_and_deep_grey():
    palette = Image.frombytes("P", (2, 1), b"\0\1")
    palette.putpalette(b"\xff\0\0\0\0\xff")
    assert pixels(saved(palette, "PNG", transparency=1), 9).rgba == RED + b"\0\0\xff\0"
    grey = Image.frombytes("I;16", (2, 1), struct.pack("<2H", 5140, 25700))
    assert pixels(saved(grey, "PNG"), 9).rgba[::4] == bytes([51, 255])


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "BMP", "TIFF"])
def test_a_cut_image_shows_its_rows(kind):
    whole = saved(noise(), kind)
    data = whole[: len(whole) * 2 // 3]
    row = slice(-256, None) if kind == "BMP" else slice(256)  # which begins at the bottom
    picture = pixels(data, 64)
    assert picture.rgba[row] == pixels(whole, 64).rgba[row]
    assert picture.problem == f"Reading the image stopped at byte {len(data):,}: it is cut short."
    assert Read(data).notes.lower() == picture.problem.lower()
    assert values(data)["$.height"] == "64"


def test_a_cut_progressive_jpeg_shows_its_first_scans():
    data = saved(Image.new("L", (64, 64), 200), "JPEG", progressive=True)
    assert pixels(data[:-20], 1).rgba == bytes([200, 200, 200, 255])


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_to_show(kind):
    with pytest.raises(Damaged, match="cut short"):
        pixels(saved(noise(), kind)[:45], 64)


@pytest.mark.parametrize("size", [(9000, 9000), (2**31 - 1, 2**31 - 1), (1, 60_000_000)])
def test_too_many_pixels(size):
    png = sample("png")
    data = png[:8] + chunk(b"IHDR", struct.pack(">2I", *size) + png[24:29]) + png[33:]
    assert values(data)["$.height"] == str(size[1])
    icon = struct.pack("<3H4B2H2I", 0, 1, 1, 16, 16, 0, 0, 1, 32, len(data), 22) + data
    for each in (data, icon):
        with pytest.raises(PastLimit, match="256 MiB"):
            pixels(each, 100)


def test_damage_is_quiet(capfd):
    tiff = saved(noise(), "TIFF", compression="tiff_lzw")
    with pytest.raises(Damaged, match="pixels are damaged"):
        pixels(tiff[:8] + b"\xff" * 100 + tiff[108:], 64)
    jpeg = saved(noise(), "JPEG", exif=b"Exif\0\0II*\0\x08\0\0\0\xff\xff")
    assert (values(jpeg)["$.width"], pixels(jpeg, 64).problem) == ("64", "")
    assert capfd.readouterr() == ("", "")
