"""Vectors for items: each distinct text is embedded once, and kept."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cce.compounds.contexts import Contexts
from cce.compounds.fetching import fetch, made_by
from cce.compounds.options import EmbedOptions
from cce.compounds.texts import OCCURRENCES, distinct_texts, texts_of
from cce.compounds.triples import COMPOUND
from cce.datasets.covariates import Covariates
from cce.datasets.items import ITEMS, to_items
from cce.datasets.joining import joined
from cce.formats.destinations import write_lines
from cce.formats.options import Output
from cce.formats.write import write_records
from cce.messages import listing, note, progress, quote
from cce.models.cache import VectorCache
from cce.models.embedder import Embedder, Text
from cce.models.options import Embedding
from cce.models.registry import open_embedder
from cce.options import DEFAULT_LANGUAGE
from cce.records.earlier import make_way
from cce.records.fields import Path
from cce.records.parts import Division
from cce.records.record import Fields, Record
from cce.records.shapes import Shape
from cce.records.signature import Signature
from cce.records.skipping import Skipper
from cce.records.spool import Spool

Readings = list[dict[Path, Text]]  # one for each of an item's sentences
_RECORDS_AT_ONCE = 10_000
_C1, _C2 = ("vectors", "c1"), ("vectors", "c2")


def shape(options: EmbedOptions) -> Shape:
    """What `embed` reads."""
    columns = tuple(filter(None, [*(options.embedding.context or ()), options.embedding.surface]))
    others = [options.splitting.branching_column, *options.joining.keys]
    return replace(ITEMS.reading(*columns, *others), texts=columns)


def embed(records: Iterable[Fields], options: EmbedOptions) -> Iterator[Record]:
    """Each item with its vectors, for each model and layer."""
    division, embedding = Division(options.shard, options.skip_invalid), options.embedding
    skipper = division.skipper
    given = to_items(division.take(records, shape(options)), options.splitting, skipper)
    items, settings = _spool_items(given, options, skipper)
    items.keep(division.share("embed", items, len(items)))
    if options.list_texts:
        texts = distinct_texts(items, embedding, embedding.prefix or "")
        lines = dict.fromkeys(text.text for text in texts)
        yield from skipper.finish(Record({"text": line}) for line in lines)
    elif options.dry_run:
        yield from skipper.finish(_dry_run(items, options.models, embedding))
    else:
        embedded = _with_each_model(items, options, settings, skipper)
        yield from division.finish(embedded, options.models)


def write(records: Iterable[Record], options: EmbedOptions, output: Output) -> None:
    """The texts of `--list-texts` are plain lines."""
    if options.list_texts:
        write_lines((f"{record['text']}\n".encode() for record in records), output.path)
    else:
        write_records(records, output)


def _spool_items(
    items: Iterable[Record], options: EmbedOptions, skipper: Skipper
) -> tuple[Spool, dict[str, object]]:
    """The items as they will be embedded, and what a signature says of that."""
    embedding, language = options.embedding, options.splitting.language

    def checked(item: Record) -> Record:
        if embedding.parts == "in-context" or "alternatives" in item:
            texts_of(item, embedding)
        return item

    is_drawn = bool(embedding.corpus and not embedding.average)
    items = make_way(items, "embed", also=["sentence"] * is_drawn)
    items = joined(items, options.joining, shape(options))
    if options.covariates:
        items = Covariates(language).add_to(items)
    contexts = Contexts(options, skipper)
    for name in options.models if embedding.corpus and not options.list_texts else ():
        open_embedder(name, embedding)  # a wrong name should not cost a pass over the corpus
    if embedding.context or embedding.corpus:
        items = contexts.add_to(items)
    spool = Spool(skipper.map(checked, items))
    return spool, {
        "context": ":".join(embedding.context or ()) or None,
        "surface": embedding.surface,
        **contexts.settings,
        "parts": None if embedding.parts == "alone" else embedding.parts,
        "average": "sentences" if embedding.average else None,
        "language": None if language == DEFAULT_LANGUAGE else language,
    }


def _dry_run(items: Spool, models: Sequence[str], options: Embedding) -> Iterator[Record]:
    for model in models:
        embedder = open_embedder(model, options)
        cache = VectorCache(embedder, options.cache)
        seen: set[Text] = set()
        to_send = requests = 0
        for chunk in _chunks(items, embedder):
            texts = [t for t in distinct_texts(chunk, options, embedder.prefix) if t not in seen]
            seen.update(texts)
            stored = cache.get(texts)
            missing = [text for text in texts if text not in stored]
            to_send += len(missing)
            requests += embedder.count_requests(missing)
        yield Record().plus(
            model=model,
            texts=len(seen),
            cached=len(seen) - to_send,
            to_send=to_send,
            requests=requests,
        )


def _with_each_model(
    items: Spool, options: EmbedOptions, settings: dict[str, object], skipper: Skipper
) -> Iterator[Record]:
    # A mistyped name is found before any model runs. Each is let go when its turn is over.
    embedders = [open_embedder(name, options.embedding) for name in options.models if len(items)]
    while embedders:
        yield from _Run(embedders.pop(0), options, settings, skipper).embed(items)


def _chunks(items: Spool, embedder: Embedder) -> Iterator[list[Record]]:
    """So many items at a time that their vectors take little memory."""
    chunk: list[Record] = []
    size = 0
    for item in items:
        chunk.append(item)
        size += len(embedder.layers) * len(item.get(OCCURRENCES, [None]))
        if size >= _RECORDS_AT_ONCE:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


class _Run:
    """One model's work on the items."""

    def __init__(
        self,
        embedder: Embedder,
        options: EmbedOptions,
        settings: dict[str, object],
        skipper: Skipper,
    ) -> None:
        self._embedder, self._embedding, self._skipper = embedder, options.embedding, skipper
        self._settings = settings
        self._needs_compound = not (options.keep_unknown and embedder.is_lookup)
        self._goes_on = skipper.skip or not self._needs_compound
        self._fields: dict[str, str] = {}
        self._unreadable: dict[str, None] = {}

    def embed(self, items: Spool) -> Iterator[Record]:
        embedder, embedding = self._embedder, self._embedding
        embedder.expect(distinct_texts(items, embedding, embedder.prefix), self._goes_on)
        cache = VectorCache(embedder, embedding.cache)
        with progress(embedder.name, len(items)) as advance:
            for chunk in _chunks(items, embedder):
                yield from self._embed_chunk(chunk, cache, advance)
        if self._unreadable:
            note(
                f"{embedder.name} reads part of these as its unknown token, so they have "
                f"unknown_token: true: {listing(self._unreadable, 5)}"
            )

    def _embed_chunk(
        self, chunk: list[Record], cache: VectorCache, advance: Callable[[float], None]
    ) -> Iterator[Record]:
        embedder, embedding = self._embedder, self._embedding
        wanted = [texts_of(item, embedding, embedder.prefix) for item in chunk]
        every = [paths for readings in wanted for paths in readings]
        texts = list(dict.fromkeys(text for paths in every for text in paths.values()))
        vectors, faults = fetch(embedder, cache, texts, self._goes_on, advance, len(chunk))
        if embedding.parts == "in-context":
            cause = f"has both parts in one token of {embedder.name}, so it needs --parts alone"
            closed = [p[_C1] for p in every if p[_C1].end == p[_C2].start]
            faults |= dict.fromkeys(embedder.ending_inside_a_token(closed), cause)
        if not self._fields:  # only now, since a reply may name its model
            signature = Signature().then("embed", made_by(embedder, embedding) | self._settings)
            self._fields = {"model": embedder.name, "signature": str(signature)}
        if faults:
            wanted = [self._usable(*pair, faults) for pair in zip(chunk, wanted, strict=True)]
        unknown = embedder.with_unknown_token(texts)
        for item, readings in zip(chunk, wanted, strict=True):
            if unknown and not all(unknown.isdisjoint(paths.values()) for paths in readings):
                item["unknown_token"] = True
                self._unreadable[item["compound"]] = None
            yield from self._records(item, readings, vectors) if readings else ()

    def _usable(self, item: Record, readings: Readings, faults: dict[Text, str]) -> Readings:
        def checked(paths: dict[Path, Text]) -> dict[Path, Text]:
            if not self._needs_compound and paths[COMPOUND] in faults:
                del paths[COMPOUND]
            if bad := next((text for text in paths.values() if text in faults), None):
                raise item.error(f"{quote(bad.text)} {faults[bad]}")
            return paths

        what = "sentence" if self._embedding.average else "row"
        return list(self._skipper.map(checked, readings, what))

    def _records(
        self, item: Record, readings: Readings, vectors: dict[Text, Any]
    ) -> Iterator[Record]:
        item.pop(OCCURRENCES, None)
        if self._embedding.average:
            item["n_sentences"] = len(readings)
        by_path = {path: vectors[text] for path, text in readings[0].items()}
        for path in by_path if readings[1:] else ():
            distinct = dict.fromkeys(paths[path] for paths in readings)
            mean = np.mean([vectors[text] for text in distinct], axis=0, dtype=np.float64)
            by_path[path] = mean.astype(np.float32)
        for index, layer in enumerate(self._embedder.layers):
            record = item.plus(**self._fields, **({} if layer is None else {"layer": layer}))
            for (field, name), layers in by_path.items():
                record.setdefault(field, {})[name] = layers[index]
            yield record
