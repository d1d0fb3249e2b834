"""How large an input may be. docs/streams.md states each of these."""

LINE_BYTES = 64 * 2**20
TEXT_CHARACTERS = 1_000_000
NESTING = 32
COLUMNS = 10_000
SHEET_CELLS = 20_000_000
VECTOR_SIZE = 65_536
EXPANSION = 200
EXPANSION_FREE_BYTES = 8 * 2**20


def expands_too_far(packed_bytes: int, unpacked_bytes: int) -> bool:
    """Whether a compressed input is past the limit."""
    return unpacked_bytes > max(EXPANSION_FREE_BYTES, EXPANSION * packed_bytes)


TOO_EXPANDED = f"it unpacks to more than {EXPANSION} times its size; unpack it first if it is sound"
