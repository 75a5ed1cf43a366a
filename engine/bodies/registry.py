"""Lists every layer and format. `engine.bodies.format` tells how to add one.

Among those that are sure of a body, the first wins. So a new format goes above `plain.TEXT`.
"""

from engine.bodies.format import Format, Layer
from engine.bodies.formats import (
    avro,
    cbor,
    csv,
    images,
    java,
    json,
    msgpack,
    pickle,
    plain,
    protobuf,
    xml,
)
from engine.bodies.formats.dotnet import activex, nrbf, recordsets, wcf
from engine.bodies.layers import base64, compression, ibm_mq

LAYERS = (
    compression.GZIP,
    compression.ZLIB,
    compression.BZIP2,
    compression.XZ,
    ibm_mq.MQDLH,
    ibm_mq.MQRFH2,
    base64.BASE64,
)

FORMATS = (
    # Only by their content type
    msgpack.MAP,
    msgpack.STREAM,
    # With a signature
    images.IMAGE,
    java.JAVA,
    nrbf.NRBF,
    avro.AVRO,
    pickle.PICKLE,
    # Text with a structure
    recordsets.ADO,
    recordsets.DATASET,
    xml.SOAP,
    xml.MSMQ_XML,
    plain.HTML,
    xml.XML,
    json.JSON_LINES,
    json.JSON,
    # Known by reading them
    wcf.WCF,
    msgpack.MSGPACK,
    cbor.CBOR,
    protobuf.PROTOBUF,
    # Any other text, and the rest
    csv.CSV,
    activex.ACTIVEX,
    plain.TEXT,
    plain.BINARY,
)

KINDS: dict[str, Format | Layer] = {each.id: each for each in FORMATS}
KINDS |= {each.id: each for each in LAYERS}
