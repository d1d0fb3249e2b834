"""Print, as a line for make, those of the models named that can be downloaded."""

import sys

from cce.messages import Error, note
from cce.models.huggingface.locate import locate


def is_available(name: str) -> bool:
    try:
        locate(name)
    except Error as error:
        note(f"{name} is left out: {error}")
        return False
    return True


if __name__ == "__main__":
    print("AVAILABLE :=", *filter(is_available, sys.argv[1:]))
