"""Print the lowest version that pyproject.toml allows of each thing that users install."""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
extras = [each for name, each in project["optional-dependencies"].items() if name != "dev"]
for requirement in sorted({*project["dependencies"]}.union(*extras)):
    if not (bound := re.match(r"([\w-]+)(?:\[\w+\])?>=([\w.]+)", requirement)):
        sys.exit(f"{requirement} has no lower bound")
    print(f"{bound[1]}=={bound[2]}")
