"""What stands between the words of a text."""

import unicodedata


def tidy(text: str) -> str:
    """The text with single spaces and composed accents, and each line break inside it as \\n."""
    lines = unicodedata.normalize("NFC", text).strip().splitlines()
    return "\n".join(" ".join(line.split()) for line in lines)
