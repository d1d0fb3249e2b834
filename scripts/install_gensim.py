"""Build gensim from its source release, and install it for the Python that runs this.

gensim has no wheel for Python 3.14, and the C files in its source release were generated for
older Pythons. Without them, its own build generates them again. The release lacks the source of
one, for Levenshtein distances, which cce does not use; that part is left out.
"""

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

RELEASE = "gensim==4.4.0"


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


def remove_lines(file, holding):
    lines = file.read_text("utf-8").splitlines(keepends=True)
    file.write_text("".join(line for line in lines if holding not in line), "utf-8")


with tempfile.TemporaryDirectory() as folder:
    pip("download", "--no-deps", "--no-binary", "gensim", "--dest", folder, RELEASE)
    [archive] = Path(folder).iterdir()
    with tarfile.open(archive) as packed:
        packed.extractall(folder, filter="data")
    source = Path(folder, archive.name.removesuffix(".tar.gz"))
    for cython_file in source.rglob("*.pyx"):
        for suffix in (".c", ".cpp"):
            cython_file.with_suffix(suffix).unlink(missing_ok=True)
    remove_lines(source / "setup.py", "similarities.fastss")
    remove_lines(source / "gensim/similarities/__init__.py", "from .levenshtein")
    pip("install", source)
