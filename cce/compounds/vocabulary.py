"""The words that a compound is compared with, embedded as the compound was."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from cce import frequencies
from cce.arrays import Matrix, normalise
from cce.compounds.fetching import fetch, made_by
from cce.compounds.options import OWN_WORDS, WORDFREQ, VocabularyOptions, idle_beside
from cce.compounds.texts import framed
from cce.datasets.items import tidy
from cce.formats.options import Input
from cce.formats.read import read_records
from cce.messages import Error, counted, listing, note, progress, quote
from cce.models import word_matrices
from cce.models.cache import VectorCache
from cce.models.embedder import Embedder
from cce.models.options import Embedding
from cce.models.registry import open_embedder
from cce.options import DEFAULT_LANGUAGE
from cce.records.groups import Group, GroupKey
from cce.records.shapes import Shape
from cce.records.signature import digest
from cce.word_forms import base_language, forms_finder

COMMONEST = 20_000
_FIGURATIVE = "idiom metaphor slang expression"
_MOST_WORDS = 1_000_000
_WORDS = Shape(
    (("word",),),
    "--vocabulary takes words, one a line or in the column word",
    texts=("word",),
    line_field="word",
)
# The settings that a word on its own has no use for.
_OF_THE_ITEMS = ("context", "surface", "corpus", "samples", "seed", "parts", "average")


class Vocabulary(NamedTuple):
    """Some words with their vectors, which have the length 1."""

    words: list[str]
    forms: list[list[str]]  # of each word, those that its inflections share
    vectors: Matrix
    figurative: Matrix  # the vector of _FIGURATIVE, as one row, or no row
    language: str

    @property
    def label(self) -> str:
        """For a signature."""
        return f"{len(self.words)}@{digest([self.words])}"


class Vocabularies:
    """One for each group of a stream. A model embeds the words once, for all of its layers."""

    def __init__(self, options: VocabularyOptions) -> None:
        self._options = options
        self._source = OWN_WORDS if options.source is None else options.source
        is_listed = self._source not in (OWN_WORDS, WORDFREQ)
        self._listed = _read(self._source) if is_listed else None
        self._made: dict[str, word_matrices.Words] = {}

    def of(self, groups: Sequence[Group]) -> Iterator[tuple[Group, Vocabulary]]:
        """Each group with its vocabulary. Every model is found before any is run."""
        opened = {_origin(group.key): group.key for group in groups}
        names = {origin: self._find(key).name for origin, key in opened.items()}
        for why, keywords in idle_beside(names.values()).items():
            self._options.refuse(keywords, why)
        if unused := set(self._options.models).difference(names.values()):
            self._options.refuse(["model"], f"{min(unused)} made none of these vectors")
        for group in groups:
            origin = _origin(group.key)
            layers = [other.key.layer for other in groups if _origin(other.key) == origin]
            language = self._language(group)
            made = self._get(group.key, names[origin], layers, language)
            if made.vectors.shape[1] != group.size:
                raise Error(f"{group.key}: these vectors are not of the size that the model gives")
            yield group, Vocabulary(*made, language)

    def _language(self, group: Group) -> str:
        if language := self._options.language or group.key.signed.language:
            return language
        is_latin = [bool(re.search("[A-Za-z]", label[0])) for label in group.labels]
        is_own = self._source == OWN_WORDS and str(group.key.model).startswith("static:")
        if self._listed is None and not is_own and sum(is_latin) < len(is_latin) / 2:
            raise Error(f"{group.key}: these compounds are not English; give their --language")
        return DEFAULT_LANGUAGE

    def _embedding(self, key: GroupKey, layers: Iterable[Any]) -> Embedding:
        made, given = key.signed.embedding, self._options.embedding
        service = {name: made.get(name) for name in ("dimensions", "task_type")}
        return replace(
            given,
            pooling=None if made.get("pooling") == "modules" else made.get("pooling"),
            layers=tuple(layer for layer in dict.fromkeys(layers) if layer is not None) or None,
            prefix=made.get("prefix", ""),
            template=made.get("template"),
            runtime=replace(given.runtime, dtype=made.get("dtype", "float32")),
            service=replace(given.service, **service),  # type: ignore[arg-type]
        )

    def _find(self, key: GroupKey) -> Embedder:
        """The model that made the group's vectors."""
        if not key.signed.embedding or not key.model:
            raise Error(
                f"{key}: no signature says how these vectors were made, so words cannot be "
                "embedded like them; bring them all in a static:FILE for `cce embed`"
            )
        given, embedding = self._options.models, self._embedding(key, [key.layer])
        faults = []
        for name in given if given and key.model not in given else [str(key.model)]:
            try:
                embedder = open_embedder(name, embedding)
                _check_same(embedder, embedding, key, unknown=["served"])
            except Error as fault:
                faults.append(fault)
            else:
                return embedder
        raise faults[0]

    def _get(
        self, key: GroupKey, name: str, layers: list[Any], language: str
    ) -> word_matrices.Words:
        embedding = self._embedding(key, layers)
        embedder = open_embedder(name, embedding)
        source = digest(self._listed) if self._listed else frequencies.edition()
        if embedder.is_lookup and self._source == OWN_WORDS:
            source = OWN_WORDS
        names = {
            str(layer): digest(
                [embedder.cache_key(layer), made_by(embedder, embedding), source, language]
            )
            for layer in embedder.layers
        }
        is_kept = embedding.cache and not embedder.paid  # paid vectors have their own cache
        wanted = names[str(key.layer)]
        if found := self._made.get(wanted) or (is_kept and word_matrices.load(wanted)):
            return found
        words = self._words(embedder, language)
        made = _embed(embedder, embedding, words, language, says_missing=self._listed is not None)
        _check_same(embedder, embedding, key)
        self._made = dict(zip(names.values(), made, strict=True))
        for layer, entry in names.items() if is_kept else ():
            word_matrices.save(entry, self._made[entry], name, layer)
        return self._made[wanted]

    def _words(self, embedder: Embedder, language: str) -> list[str]:
        if self._listed:
            return self._listed
        if embedder.is_lookup and self._source == OWN_WORDS:
            return embedder.own_words(COMMONEST)
        lettered = (w for w in frequencies.commonest(language) if any(map(str.isalpha, w)))
        words = list(islice(lettered, COMMONEST))
        if embedder.paid and self._source == OWN_WORDS:
            requests = embedder.count_requests([framed(word, None, "") for word in words])
            raise Error(
                f"this would send {counted(len(words), 'word')} to {embedder.name}, in "
                f"{counted(requests, 'request')}, less any that are cached; to do so give "
                f"--vocabulary {WORDFREQ}, or name a file of words"
            )
        return words


def _origin(key: GroupKey) -> tuple[Any, ...]:
    return key.model, key.layer is None, *key.signed.embedding.items()


def _read(source: Any) -> list[str]:
    rows = islice(read_records(Input.of(source), _WORDS), _MOST_WORDS + 1)
    words = [tidy(str(row.require("word", _WORDS.remedy))) for row in rows]
    if len(words) > _MOST_WORDS:
        raise Error(f"--vocabulary has more than {_MOST_WORDS:,} words")
    return list(dict.fromkeys(filter(None, words)))


def _check_same(
    embedder: Embedder, embedding: Embedding, key: GroupKey, unknown: Sequence[str] = ()
) -> None:
    now = {k: str(v) for k, v in made_by(embedder, embedding).items() if v is not None}
    then = key.signed.embedding
    for name in sorted({*now, *then}.difference(_OF_THE_ITEMS, unknown)):
        if now.get(name) != then.get(name):
            raise Error(
                f"{key}: the words would be embedded with the {name} {quote(now.get(name), 99)}, "
                f"and the items were with {quote(then.get(name), 99)}; give the -m, --revision, "
                "--start-token or --base-url that `cce embed` had"
            )


def _embed(
    embedder: Embedder, embedding: Embedding, words: list[str], language: str, says_missing: bool
) -> list[word_matrices.Words]:
    """At each layer, the words that the model can read."""
    texts = [framed(word, embedding.template, embedder.prefix) for word in words]
    embedder.expect(texts, skip_unknown=True)
    # A service is sent only what the user named, and a lookup has no phrase.
    has_phrase = base_language(language) == "en" and not (embedder.paid or embedder.is_lookup)
    phrase = [framed(_FIGURATIVE, embedding.template, embedder.prefix)] * has_phrase
    embedder.cached = embedder.paid  # free vectors are kept as one matrix, which opens faster
    cache = VectorCache(embedder, embedding.cache)
    if embedder.paid and (unpaid := len(texts) - len(cache.get(texts))):
        note(f"sending {counted(unpaid, 'word')} of the vocabulary to {embedder.name}")
    with progress(f"vocabulary of {embedder.name}", len(texts)) as advance:
        vectors, faults = fetch(embedder, cache, texts + phrase, True, advance, len(texts))
    unread = embedder.with_unknown_token(texts).union(faults).intersection(texts)
    kept = {word: text for word, text in zip(words, texts, strict=True) if text not in unread}
    if not kept:
        raise Error(f"{embedder.name} can read no word of the vocabulary")
    if unread and (says_missing or len(unread) > len(words) / 100):
        missing = [word for word in words if word not in kept]
        note(
            f"the vocabulary lacks {counted(len(missing), 'word')} that {embedder.name} cannot "
            f"read: {listing(missing, 5)}"
        )
    forms = list(map(forms_finder(language), kept))
    rows = [*kept.values(), *(text for text in phrase if text in vectors)]
    layers = (np.array([vectors[text][n] for text in rows]) for n in range(len(embedder.layers)))
    return [
        word_matrices.Words(list(kept), forms, *np.split(normalise(matrix), [len(kept)]))
        for matrix in layers
    ]
