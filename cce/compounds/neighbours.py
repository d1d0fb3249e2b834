"""The words that a model puts nearest to a compound, and to each prediction of it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from cce.arrays import Codes, Matrix, blocks, dot, largest, normalise
from cce.compounds.options import NeighboursOptions
from cce.compounds.triples import COMPOUND, VECTORS, item_groups
from cce.compounds.vocabulary import Vocabularies, Vocabulary
from cce.datasets.entries import SEPARATORS
from cce.datasets.items import ROLES
from cce.messages import note
from cce.options import DEFAULT_LANGUAGE
from cce.records.earlier import make_way
from cce.records.fields import Path
from cce.records.groups import Group
from cce.records.parts import whole
from cce.records.record import Fields, Record
from cce.records.shapes import Shape
from cce.records.skipping import Skipper
from cce.word_forms import forms_finder

DENSITY_WORDS = 50
_FIELDS = ("neighbours", "density", "overlap", "literalness")
_ROUNDING = 1e-6  # of float32, on a unit vector


def shape(options: NeighboursOptions) -> Shape:
    """What `neighbours` reads."""
    return VECTORS


def neighbours(records: Iterable[Fields], options: NeighboursOptions) -> Iterator[Record]:
    """Each embedded item, with its `neighbours` and `density`, and those of its predictions."""
    skipper = Skipper(options.skip_invalid)
    return skipper.finish(_neighbours(records, options, skipper))


def _neighbours(
    records: Iterable[Fields], options: NeighboursOptions, skipper: Skipper
) -> Iterator[Record]:
    vocabularies = Vocabularies(options.vocabulary)
    given = make_way(whole(records, VECTORS, options.partial), "neighbours")
    for group, vocabulary in vocabularies.of(item_groups(given, skipper, needs_compound=False)):
        yield from _of_group(group, vocabulary, options.top)


class _Space:
    """A vocabulary, centred on its mean. Without that, a few words are near to everything."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._centre = vocabulary.vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        self._vectors = _directions(vocabulary.vectors - self._centre)
        self.is_flat = not self._vectors.any()
        self._forms = cache(forms_finder(vocabulary.language))
        self._with_form: dict[str, list[int]] = defaultdict(list)
        for row, forms in enumerate(vocabulary.forms):
            for form in forms:
                self._with_form[form].append(row)

    def own_words(self, item: Sequence[str]) -> list[int]:
        """The rows of the compound, of its parts, of the words in those, and of their forms."""
        texts: set[str] = set()
        for text in item:
            words = SEPARATORS.split(text)
            texts.update(words, (joiner.join(words) for joiner in ("", " ", "_", "-")))
        forms = {form for text in texts for form in self._forms(text)}
        return [row for form in forms for row in self._with_form.get(form, ())]

    def nearest(self, vectors: Matrix, own: list[list[int]], count: int) -> tuple[Codes, Matrix]:
        """The rows of each vector's nearest words, and their cosines, which are -inf past all."""
        centred = self._centred(vectors)
        cosines = centred @ self._vectors.T
        for row, left_out in zip(cosines, own, strict=True):
            row[left_out] = -np.inf
        rows = largest(cosines, count)
        # Worked out again, so that no digit depends on what else was in the matrix product.
        exact = np.vecdot(self._vectors[rows], centred[:, None]).clip(-1, 1)
        exact[np.take_along_axis(cosines, rows, axis=1) == -np.inf] = -np.inf
        exact[~centred.any(axis=1)] = -np.inf
        order = np.lexsort([rows, -exact])
        return np.take_along_axis(rows, order, axis=1), np.take_along_axis(exact, order, axis=1)

    def mean_cosines(self, vectors: Matrix, rows: Codes) -> Matrix:
        """Each vector's mean cosine with some words of its own."""
        return np.asarray(np.vecdot(self._vectors[rows].mean(axis=1), self._centred(vectors)))

    def _centred(self, vectors: Matrix) -> Matrix:
        return _directions(vectors - self._centre)


def _directions(matrix: Matrix) -> Matrix:
    """Each row at the length 1, in place, or zero if only rounding would give it a direction."""
    lengths = np.sqrt(dot(matrix, matrix))
    matrix /= np.where(lengths > _ROUNDING, lengths, np.inf).astype(np.float32)[:, None]
    return matrix


def _of_group(group: Group, vocabulary: Vocabulary, top: int) -> Iterator[Record]:
    space = _Space(vocabulary)
    if space.is_flat:
        note(f"{group.key}: all words have one vector, so there are no neighbours")
    elif len(vocabulary.words) < DENSITY_WORDS:
        note(f"the vocabulary has under {DENSITY_WORDS} words, so density is null")
    language = None if vocabulary.language == DEFAULT_LANGUAGE else vocabulary.language
    settings = {"vocabulary": vocabulary.label, "language": language}
    signature = str(group.key.signed.then("neighbours", settings))
    for block in blocks(len(group)):
        rows = np.arange(len(group))[block]
        records = [group.record(row, with_vectors=True) for row in rows.tolist()]
        found = _Found(group, rows, space, vocabulary)
        if not space.is_flat:
            found.add_compounds(top)
            for method in dict.fromkeys(n for each in records for n in each.get("predicted", ())):
                found.add_predictions(method, top)
        for record, fields in zip(records, found.fields, strict=True):
            yield record.plus(**fields, signature=signature)


class _Found:
    """The new fields of some rows of a group."""

    def __init__(self, group: Group, rows: Codes, space: _Space, vocabulary: Vocabulary) -> None:
        self._group, self._rows, self._space, self._vocabulary = group, rows, space, vocabulary
        self._own = [space.own_words(group.labels[row]) for row in rows]
        self.fields: list[dict[str, Any]] = [dict.fromkeys(_FIELDS) for _ in rows]

    def _nearest(self, path: Path, places: Codes, count: int) -> tuple[Matrix, Codes, Matrix]:
        vectors = normalise(self._group.matrix(path, self._rows[places]))
        return vectors, *self._space.nearest(vectors, [self._own[at] for at in places], count)

    def _listed(self, rows: Codes, cosines: Matrix) -> list[dict[str, Any]]:
        pairs = zip(rows.tolist(), cosines.tolist(), strict=False)
        words = self._vocabulary.words
        return [{"word": words[row], "cosine": round(c, 6)} for row, c in pairs if c >= -1]

    def add_predictions(self, method: str, top: int) -> None:
        places = np.flatnonzero(self._group.has(path := ("predicted", method), self._rows))
        for at, *near in zip(places, *self._nearest(path, places, top)[1:], strict=True):
            self.fields[at].setdefault("predicted_neighbours", {})[method] = self._listed(*near)

    def add_compounds(self, top: int) -> None:
        places = np.flatnonzero(self._group.has(COMPOUND, self._rows))
        w, rows, cosines = self._nearest(COMPOUND, places, max(top, DENSITY_WORDS))
        for at, near, values in zip(places, rows, cosines, strict=True):
            self.fields[at]["neighbours"] = self._listed(near[:top], values)
        if cosines.shape[1] < DENSITY_WORDS:
            return
        density = cosines[:, :DENSITY_WORDS].mean(axis=1, dtype=np.float64)
        around = (self._nearest(("vectors", part), places, DENSITY_WORDS)[1] for part in ROLES[1:])
        overlap = self._space.mean_cosines(w, np.hstack(list(around)))
        measures: dict[str, Any] = {"density": density, "overlap": overlap}
        for phrase in self._vocabulary.figurative:
            measures["literalness"] = density + overlap - np.vecdot(w, phrase) / 2
        for index in np.flatnonzero(np.isfinite(density)):
            self.fields[places[index]] |= {n: float(own[index]) for n, own in measures.items()}
