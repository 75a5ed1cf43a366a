"""All that is asked of Pillow, which is kept quiet and to the one kind of file that is expected."""

import ctypes
import io
import logging
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

from PIL import BmpImagePlugin, ExifTags, IcoImagePlugin, Image, ImageFile, PngImagePlugin
from PIL.TiffImagePlugin import IFDRational

from engine.bodies.builder import Builder
from engine.bodies.formats.images.file_types import (
    PNG_SIGNATURE,
    FileType,
    jpeg_with_end,
    png_chunks,
    tiff_page_count,
)
from engine.bodies.problems import Cut, Damaged, PastLimit
from engine.model.limits import MAX_DECODED_BYTES

_PILLOW = re.compile(r"PIL\.")
_TOO_LARGE = f"its pixels would take more than the limit of {MAX_DECODED_BYTES // 2**20} MiB"
_PNG_METADATA = (b"tEXt", b"zTXt", b"iTXt", b"eXIf")
_DIRECTORIES = {ExifTags.IFD.Exif: ExifTags.TAGS, ExifTags.IFD.GPSInfo: ExifTags.GPSTAGS}
_TRANSPOSITIONS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)

# Pillow's log and libtiff would both write their complaints to stderr.
logging.getLogger("PIL").addHandler(logging.NullHandler())
with suppress(AttributeError, OSError):
    ctypes.CDLL(import_module("PIL._imaging").__file__).TIFFSetErrorHandler(None)


def describe(data: bytes, file_type: FileType, builder: Builder) -> None:
    """Adds an image's size, colour mode, frame count and metadata as fields."""
    with _guarded("its header is damaged", data, file_type):
        image = _open(data, file_type)
        builder.value("width", image.width)
        builder.value("height", image.height)
        builder.word("colour mode", image.mode, "")
    with _guarded("its frames or its metadata are damaged", data, file_type):
        frames = (
            tiff_page_count(data) if file_type.name == "TIFF" else getattr(image, "n_frames", 1)
        )
        builder.value("frames", frames)
        if texts := _texts(image, data):
            builder.value("text", texts)
        if exif := _exif(image):
            builder.open("EXIF", "map")
            _add_tags(exif, ExifTags.TAGS, builder)
            for directory, names in _DIRECTORIES.items():
                if directory in exif:
                    _add_tags(exif.get_ifd(directory), names, builder)
            builder.close()
    if file_type.name == "TIFF" and _strips_are_cut(exif, len(data)):
        raise Cut(len(data))


def render(
    data: bytes, file_type: FileType, longest_side: int
) -> tuple[Image.Image, tuple[int, int], Damaged | None]:
    """The image in RGBA, the size that it would have unscaled, and why a part is missing."""
    problem: Damaged | None = Cut(len(data)) if file_type.is_cut(data) else None
    with _guarded("its header is damaged", data, file_type):
        mended = jpeg_with_end(data) if problem and file_type.name == "JPEG" else data
        image = _open(mended, file_type)
    _check_size(image)
    width, height = image.size
    with _guarded("its pixels are damaged", data, file_type):
        image.draft(None, (longest_side, longest_side))
        try:
            image.load()
        except Exception as error:
            image = _readable_rows(_open(mended, file_type))
            if not image.getbbox(alpha_only=False):
                raise
            is_cut = "truncated" in str(error)
            problem = problem or (Cut(len(data)) if is_cut else Damaged("its pixels are damaged"))
        orientation = _orientation(image) if file_type.name != "TIFF" else 1  # `load` turns a TIFF
        fitted = _fitted(image, longest_side)
    if orientation in _TRANSPOSITIONS:
        fitted = fitted.transpose(_TRANSPOSITIONS[orientation])
    return fitted, (height, width) if orientation in _SIDEWAYS else (width, height), problem


@contextmanager
def _guarded(why: str, data: bytes, file_type: FileType) -> Iterator[None]:
    """Silences Pillow's warnings, and turns its errors into `Damaged`."""
    # `catch_warnings` is not safe on threads, so this filter stays.
    if warnings.filters[:1] != [("ignore", None, Warning, _PILLOW, 0)]:
        warnings.filterwarnings("ignore", module=_PILLOW.pattern)
    try:
        yield
    except Damaged:
        raise
    except (Image.DecompressionBombError, MemoryError):
        raise PastLimit(_TOO_LARGE) from None
    except Exception:  # a damaged file can make Pillow raise nearly anything
        raise (Cut(len(data)) if file_type.is_cut(data) else Damaged(why)) from None


def _open(data: bytes, file_type: FileType) -> ImageFile.ImageFile:
    """Opens an image. `Image.open` would not even tell the size of a huge one."""
    import_module(f"PIL.{file_type.plugin}ImagePlugin")
    if file_type.name == "ICO":  # which is decoded as it is opened
        icon = data[IcoImagePlugin.IcoFile(io.BytesIO(data)).entry[0].offset :]
        if icon.startswith(PNG_SIGNATURE):
            return PngImagePlugin.PngImageFile(io.BytesIO(icon))
        _check_size(BmpImagePlugin.DibImageFile(io.BytesIO(icon)))
    opener, _ = Image.OPEN[file_type.name.upper()]
    return opener(io.BytesIO(data), "")


def _readable_rows(image: ImageFile.ImageFile) -> ImageFile.ImageFile:
    """Loads the rows before the damage. A failed load keeps them only in memory made before."""
    ImageFile.ImageFile.load_prepare(image)
    with suppress(Exception):
        image.load()
    image.tile = []
    return image


def _check_size(image: Image.Image) -> None:
    # A row costs a pointer too, which counts where the rows are very short.
    if 4 * max(image.width, 3) * image.height > MAX_DECODED_BYTES:
        raise PastLimit(_TOO_LARGE)


def _texts(image: Image.Image, data: bytes) -> Mapping[str, str]:
    if data.startswith(PNG_SIGNATURE):
        # Pillow finds those behind the pixels only by decoding the pixels.
        file = io.BytesIO(data)
        chunks = PngImagePlugin.PngStream(file)
        for name, start, length in png_chunks(data):
            if name in _PNG_METADATA:
                file.seek(start)
                chunks.call(name, start, length)
        image.info.update(chunks.im_info)
        return {key: str(text) for key, text in chunks.im_text.items()}
    found = {key: image.info.get(key) for key in ("comment", "xmp")}
    return {
        key: text.decode(errors="surrogateescape")
        for key, text in found.items()
        if isinstance(text, bytes)
    }


def _exif(image: Image.Image) -> Image.Exif:
    return Image.Image.getexif(image)  # a PNG's own method decodes the pixels


def _orientation(image: Image.Image) -> int:
    try:
        return int(_exif(image).get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged metadata is no reason to show nothing
        return 1


def _add_tags(tags: Mapping[int, Any], names: Mapping[int, str], builder: Builder) -> None:
    for tag in sorted(tags.keys() - _DIRECTORIES.keys()):
        name, value = names.get(tag, f"0x{tag:04X}"), tags[tag]
        if isinstance(value, tuple):
            builder.word(name, " ".join(map(_number_text, value)), "numbers")
        elif isinstance(value, IFDRational):
            builder.number(name, _number_text(value), "rational")
        else:
            builder.value(name, value)


def _number_text(number: object) -> str:
    if isinstance(number, IFDRational):
        return f"{number.numerator}/{number.denominator}"
    return str(number)


def _strips_are_cut(tags: Image.Exif, length: int) -> bool:
    ends = (tags.get(ExifTags.Base.StripOffsets), tags.get(ExifTags.Base.StripByteCounts))
    last = [each[-1] if each and isinstance(each, tuple) else each for each in ends]
    return sum(each for each in last if isinstance(each, int)) > length


def _fitted(image: Image.Image, longest_side: int) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # converting would clip all but the darkest to white
        image = image.convert("F")
        _, brightest = image.getextrema()
        scale = 255 / brightest if isinstance(brightest, float) and brightest > 0 else 1
        image = image.point(lambda value: value * scale).convert("L")
    if image.mode not in ("L", "RGB", "RGBA") or "transparency" in image.info:
        image = image.convert("RGBA")
    if (factor := max(image.size) // (2 * longest_side)) > 1:
        image = image.reduce(factor)
    image.thumbnail((longest_side, longest_side))
    return image.convert("RGBA")
