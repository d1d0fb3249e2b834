"""Vectors looked up in a file: word vectors, or a user's own table of them."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from cce.messages import CceError, counted, first_line, listing
from cce.models import vector_files
from cce.models.embedder import Batch, Embedder, Refusal, Text
from cce.models.locate import fingerprint
from cce.models.options import Embedding
from cce.models.pooling import Array


class StaticEmbedder(Embedder):
    cached = False

    def __init__(self, name: str, options: Embedding) -> None:
        super().__init__(name, options)
        self._file = Path(name.partition(":")[2]).expanduser()
        self._keys = Path(options.keys) if options.keys else None
        files = [file.resolve() for file in (self._file, self._keys) if file]
        self.settings = {"model": f"static:{self._file.name}@{fingerprint(*files)}"}
        self._vectors: dict[str, Array] = {}

    def expect(self, texts: Iterable[Text], skip_unknown: bool) -> None:
        """Read the file once, for these texts. A phrase is never the mean of its words."""
        spellings = {text.text: (text.text, text.text.replace(" ", "_")) for text in texts}
        wanted = {spelling for pair in spellings.values() for spelling in pair}
        try:
            found, from_subwords = vector_files.read(self._file, self._keys, wanted)
        except ImportError as error:
            package = (error.name or "gensim").partition(".")[0]
            raise CceError(f"{self.name} needs a package: pip install {package}") from None
        except (ValueError, EOFError, OSError) as error:
            raise CceError(f"{self._file}: cannot read its vectors ({first_line(error)})") from None
        for text, (typed, joined) in spellings.items():
            vector = found.get(typed, found.get(joined))
            vector = from_subwords(typed) if vector is None else vector
            if vector is not None and vector.any():
                self._vectors[text] = np.asarray(vector, np.float32)
        unknown = [text for text in spellings if text not in self._vectors]
        if unknown and not skip_unknown:
            raise CceError(
                f"{self._file} has no vector for {counted(len(unknown), 'text')}: "
                f"{listing(unknown, 20)}; --skip-invalid drops the items that need them"
            )

    def embed(self, texts: Sequence[Text], stop_at_refusal: bool) -> Iterator[Batch | Refusal]:
        if known := [text for text in texts if text.text in self._vectors]:
            yield Batch(known, [np.stack([self._vectors[text.text] for text in known])])
        for text in texts:
            if text.text not in self._vectors:
                yield Refusal(text, f"is not in {self._file}")
