"""Pictures: their size and metadata as fields, and their pixels for the window."""

from typing import NamedTuple

from engine.bodies.builder import Builder
from engine.bodies.format import Format, Match, Source, View
from engine.bodies.formats.images.file_types import FileType, file_type_of
from engine.bodies.problems import Cut, Damaged

_SUBTYPES = (
    "png x-png apng jpeg jpg pjpeg gif webp tiff tif x-tiff "
    "bmp x-bmp x-ms-bmp ico x-icon vnd.microsoft.icon"
)
_MEDIA_TYPES = tuple(f"image/{subtype}" for subtype in _SUBTYPES.split())


class Picture(NamedTuple):
    """An image's pixels as they are shown, and its size before scaling."""

    width: int
    height: int
    rgba: bytes
    full_width: int
    full_height: int
    problem: str  # a sentence, if only a part could be read


def pixels(data: bytes, longest_side: int) -> Picture:
    """The first frame, upright and scaled down to fit. Raises `Damaged` if nothing can be read."""
    from engine.bodies.formats.images import pillow  # Pillow is slow to import

    image, full_size, problem = pillow.render(data, _file_type(data), longest_side)
    sentence = problem.sentence("image") if problem else ""
    return Picture(*image.size, image.tobytes(), *full_size, sentence)


def _read(source: Source, builder: Builder) -> None:
    from engine.bodies.formats.images import pillow

    file_type = _file_type(source.data)
    builder.open(None, "image")
    builder.word("format", file_type.name, "")
    pillow.describe(source.data, file_type, builder)
    builder.close()
    if file_type.is_cut(source.data):
        raise Cut(len(source.data))


def _file_type(data: bytes) -> FileType:
    if file_type := file_type_of(data):
        return file_type
    raise Damaged("it is no PNG, JPEG, GIF, BMP, WebP, TIFF or ICO file", 0)


def _sniff(sample: Source) -> Match:
    return Match.SURE if file_type_of(sample.data) else Match.NO


IMAGE = Format("image", "Image", _MEDIA_TYPES, _sniff, _read, View.IMAGE)
