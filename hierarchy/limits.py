"""Limits on input, far above real use, past which it is refused before any costly work."""

MAX_TEXT_LENGTH = 1_000_000
# Room for the longest text in JSON escapes, and for the other cells of its row.
MAX_LINE_LENGTH = 20 * MAX_TEXT_LENGTH
