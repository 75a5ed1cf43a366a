"""Every layer and format. Among those that are sure of a body, the first wins."""

from engine.bodies.formats import json, plain
from engine.bodies.layers import base64, compression

LAYERS = (
    compression.GZIP,
    compression.ZLIB,
    compression.BZIP2,
    compression.XZ,
    base64.BASE64,
)

FORMATS = (
    # With a signature
    # Text with a structure
    json.JSON_LINES,
    json.JSON,
    # Known by reading them
    # Any other text, and the rest
    plain.HTML,
    plain.TEXT,
    plain.BINARY,
)
