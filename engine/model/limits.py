"""The stated limits. Input past one is refused before any work is done."""

ID_COUNTER_DIGITS = 6  # the last digits of an id count messages; any before them tell the time
MAX_BODY_BYTES = 100 * 2**20
MAX_HEADER_BYTES = 512 * 2**10  # all headers of a message together, properties included
MAX_LABEL_LENGTH = 249
MAX_NAME_LENGTH = 124
MAX_PRIORITY = 9
MAX_PROPERTIES = 1000
MAX_PROPERTY_BYTES = 256 * 2**10
MAX_SECONDS = 100 * 365 * 86400
MAX_SELECTOR_DEPTH = 100
MAX_SELECTOR_LENGTH = 20_000
MAX_VALUE_DEPTH = 100

MAX_DECODED_BYTES = 256 * 2**20  # after decompression
MAX_DECODED_DEPTH = 200
MAX_LAYERS = 16
MAX_PARSED_BYTES = 8 * 2**20  # the rest of a longer body is shown, but is in no tree or table
MAX_PARSED_CHARACTERS = 32 * 2**20
MAX_PARSED_FIELDS = 1_000_000

# A stored message's key is its rank (0 for the most urgent) above its arrival number.
RANK_SHIFT = 48
ARRIVAL_MASK = (1 << RANK_SHIFT) - 1
