"""Bodies as characters: encodings, escapes, and finding and changing words."""
