"""Wire formats, to and from bytes. Nothing here does any input or output."""
