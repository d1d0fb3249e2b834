"""Models from Hugging Face, run on this machine."""

import os

_LONGEST_TIMEOUT = 2_000_000  # seconds; the hub's HTTP client overflows from 2**31 milliseconds

for _name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
    if (_seconds := os.environ.get(_name, "")).isdecimal():
        os.environ[_name] = str(min(int(_seconds), _LONGEST_TIMEOUT))
