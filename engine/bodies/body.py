"""Takes the layers off a body and finds the format of what is inside. Quick at any size.

The registry is imported on first use, since most who name a `Choice` never read a body.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import TypeVar

from engine.bodies.builder import Builder
from engine.bodies.format import SAMPLE_BYTES, Format, Layer, Match, Source
from engine.bodies.formats.plain import BINARY, TEXT
from engine.bodies.problems import Cut
from engine.bodies.text import charsets
from engine.bodies.text.detection import is_plain_text
from engine.bodies.tree import Tree
from engine.model.errors import InvalidSetting
from engine.model.limits import MAX_LAYERS
from engine.model.message import declared_charset

Kind = TypeVar("Kind", bound=Format | Layer)

_FEWEST_TELLING_BYTES = 24  # a few Chinese characters in UTF-16 may be ASCII by chance


def kinds() -> dict[str, Format | Layer]:
    """Every format and layer, by its id. The first call imports them."""
    from engine.bodies.registry import KINDS

    return KINDS


@dataclass(frozen=True)
class Choice:
    """A user's override of what is detected: the id of a format or a layer, and a charset."""

    format: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.format and self.format not in kinds():
            known = ", ".join(sorted(kinds()))
            raise InvalidSetting(f"There is no format “{self.format}”. These exist: {known}.")
        try:
            charsets.codec_name(self.encoding or "utf-8", b"")
        except LookupError:
            raise InvalidSetting(f"There is no encoding “{self.encoding}”.") from None


AUTOMATIC = Choice()


@dataclass
class Body:
    """A body with its layers taken off and its format known, but its fields not yet read."""

    sent: bytes
    inside: Source  # under all the layers
    format: Format = BINARY
    layers: list[Layer] = field(default_factory=list)
    headers: Tree = field(default_factory=Tree)  # the fields of layers such as MQRFH2
    notes: list[str] = field(default_factory=list)
    damaged: bool = False  # a layer did not give up all that it held

    @property
    def trail(self) -> list[str]:
        """The names of its layers from the outside in, and then of its format."""
        return [*(layer.name for layer in self.layers), self.format.name]

    @property
    def encoding_title(self) -> str:
        """The name of its encoding as users see it. Empty unless it is text."""
        if not (self.format.is_text and self.inside.data):
            return ""
        encoding = self.inside.encoding
        start = charsets.decoder(encoding).decode(self.inside.data[:4])
        title = charsets.title(encoding)
        return f"{title} with BOM" if start.startswith(charsets.BOM) else title


def unwrap(
    data: bytes, content_type: str | None = None, choice: Choice = AUTOMATIC, whole: bool = True
) -> Body:
    """Takes the layers off a body and finds its format.

    Damage goes into `Body.notes`. Unless `whole`, `data` is only the body's start, which gives a
    quick first look.
    """
    body = Body(data, Source(data, whole, None, content_type or ""))
    media_type = (content_type or "").partition(";")[0].strip().lower()
    charset, chosen = declared_charset(content_type), kinds().get(choice.format or "")
    headers = Builder()
    while True:
        sample = _sample(body.inside, choice.encoding or charset)
        layer = _next_layer(sample, media_type, chosen, body.layers)
        if layer is None:
            break
        if len(body.layers) == MAX_LAYERS:
            body.notes.append(f"It has more than the limit of {MAX_LAYERS} layers.")
            break
        inner = layer.unwrap(body.inside, headers)
        if inner.problem and (whole or not isinstance(inner.problem, Cut)):
            body.notes.append(inner.problem.sentence(f"{layer.name} layer"))
            body.damaged = True
        if inner.problem and not (inner.data or len(headers.tree)):
            break
        body.layers.append(layer)
        body.inside = replace(body.inside, data=inner.data)
        charset = inner.charset or charset
    body.headers = headers.finish()
    doubt = ""
    if charset and not choice.encoding:
        sample, doubt = _check_charset(sample, charset)
    body.format = chosen if isinstance(chosen, Format) else _format(sample, media_type, body)
    if body.format.is_text and doubt:
        body.notes.append(doubt)
    body.inside.charset = sample.charset
    return body


def format_of_text(start: str, content_type: str) -> Format:
    """The format of a text that begins so. It takes off no layer, and so is always quick."""
    sample = Source(start.encode(errors="replace")[:SAMPLE_BYTES], False, "utf-8", content_type)
    media_type = content_type.partition(";")[0].strip().lower()
    return _format(sample, media_type, Body(sample.data, sample))


def _sample(source: Source, charset: str | None) -> Source:
    """The first bytes of a source, with the charset if that is a known one."""
    try:
        codec = charsets.codec_name(charset, source.data) if charset else None
    except LookupError:
        codec = None
    whole = source.whole and len(source.data) <= SAMPLE_BYTES
    return Source(source.data[:SAMPLE_BYTES], whole, codec, source.content_type)


def _declared(among: Sequence[Kind], media_type: str) -> list[Kind]:
    """The formats or layers that claim this media type."""
    return [
        kind for kind in among if any(fnmatchcase(media_type, each) for each in kind.media_types)
    ]


def _next_layer(
    sample: Source, media_type: str, chosen: Format | Layer | None, taken: list[Layer]
) -> Layer | None:
    """The layer to take off next, or None if the sample is the content itself."""
    from engine.bodies.registry import LAYERS

    if isinstance(chosen, Layer) and not taken:
        return chosen
    # A format with no signature finds nearly anything possible, even a gzip stream.
    enough = Match.SURE if isinstance(chosen, Format) and chosen.is_guess else Match.POSSIBLE
    if not sample.data or (isinstance(chosen, Format) and chosen.sniff(sample) >= enough):
        return None
    declared = [] if taken else _declared(LAYERS, media_type)
    for layer in LAYERS:
        if layer.sniff(sample) >= (Match.POSSIBLE if layer in declared else Match.SURE):
            return layer
    return None


def _format(sample: Source, media_type: str, body: Body) -> Format:
    """Picks the format. If the content type contradicts it, the body gets a note."""
    from engine.bodies.registry import FORMATS, LAYERS

    if not sample.data:
        return TEXT
    declared = _declared(FORMATS, media_type)
    match, best = max(
        ((each.sniff(sample), each) for each in declared),
        key=lambda pair: pair[0],
        default=(Match.NO, BINARY),
    )
    if match is Match.SURE:
        return best
    found = next(each for each in FORMATS if each.sniff(sample) is Match.SURE)
    if match is Match.POSSIBLE and (found.read is None or found.is_guess):
        return best
    if match is Match.POSSIBLE and found.is_text and found.syntax is best.syntax:
        return found  # a variant, as JSON Lines is of JSON
    wrapped = not body.layers and _declared(LAYERS, media_type)
    promised = bool(declared or wrapped)
    if promised or (media_type.startswith("text/") and not found.is_text):
        real = "not text" if found is BINARY and not promised else found.name
        real = {TEXT.name: "plain text", BINARY.name: "something else"}.get(real, real)
        body.notes.append(f"The content type says {media_type[:80]}, but the body is {real}.")
    return found


def _check_charset(sample: Source, charset: str) -> tuple[Source, str]:
    """The sample to go on with, and what to say if the bytes contradict the declared charset."""
    undeclared = replace(sample, charset=None)
    if sample.charset is None:
        return undeclared, f"The declared charset “{charset[:40]}” is unknown."
    invalid = len(charsets.INVALID.findall(sample.text))
    marked = sample.data.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"))
    start = charsets.decoder(sample.charset).decode(sample.data[:4])
    is_narrow = len(sample.data) >= _FEWEST_TELLING_BYTES and is_plain_text(sample.data, False)
    suspect = (
        (marked and start[:1] != charsets.BOM)
        or invalid * 8 > len(sample.text)
        or "\0" in sample.text
        or (sample.charset.startswith("utf-16") and is_narrow)
    )
    if suspect and undeclared.is_text and undeclared.encoding != sample.charset:
        real = charsets.title(undeclared.encoding)
        return undeclared, f"The declared charset is {charset}, but the body looks like {real}."
    if invalid:
        return sample, f"Some bytes are not valid {charset}. Another encoding may fit."
    return sample, ""
