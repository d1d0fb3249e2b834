"""Vectors for items: each distinct text is embedded once, and kept."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from cce.compounds.fetching import fetch, made_by
from cce.compounds.options import EmbedOptions
from cce.compounds.texts import distinct_texts, texts_of
from cce.compounds.triples import COMPOUND
from cce.datasets.items import ITEMS, to_items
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
from cce.records.parts import Division
from cce.records.record import Fields, Record, batched
from cce.records.shapes import Shape
from cce.records.signature import Signature
from cce.records.skipping import Skipper
from cce.records.spool import Spool

_RECORDS_AT_ONCE = 10_000


def shape(options: EmbedOptions) -> Shape:
    """What `embed` reads."""
    columns = tuple(filter(None, [options.embedding.context, options.embedding.surface]))
    return replace(ITEMS.reading(*columns, options.splitting.branching_column), texts=columns)


def embed(records: Iterable[Fields], options: EmbedOptions) -> Iterator[Record]:
    """Each item with its vectors, for each model and layer."""
    division, embedding = Division(options.shard, options.skip_invalid), options.embedding
    skipper = division.skipper
    given = to_items(division.take(records, shape(options)), options.splitting, skipper)
    items = _spool_items(given, embedding, skipper)
    items.keep(division.share("embed", items, len(items)))
    if options.list_texts:
        texts = distinct_texts(items, embedding, embedding.prefix or "")
        yield from skipper.finish(Record({"text": text.text}) for text in texts)
    elif options.dry_run:
        yield from skipper.finish(_dry_run(items, options.models, embedding))
    else:
        embedded = _with_each_model(items, options, skipper)
        yield from division.finish(embedded, options.models)


def write(records: Iterable[Record], options: EmbedOptions, output: Output) -> None:
    """The texts of `--list-texts` are plain lines."""
    if options.list_texts:
        write_lines((f"{record['text']}\n".encode() for record in records), output.path)
    else:
        write_records(records, output)


def _spool_items(items: Iterable[Record], options: Embedding, skipper: Skipper) -> Spool:
    def checked(item: Record) -> Record:
        if options.context or "alternatives" in item:
            texts_of(item, options)
        return item

    return Spool(skipper.map(checked, make_way(items, "embed")))


def _dry_run(items: Spool, models: Sequence[str], options: Embedding) -> Iterator[Record]:
    for model in models:
        embedder = open_embedder(model, options)
        cache = VectorCache(embedder, options.cache)
        seen: set[Text] = set()
        to_send = requests = 0
        for chunk in batched(items, _chunk_size(embedder)):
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


def _with_each_model(items: Spool, options: EmbedOptions, skipper: Skipper) -> Iterator[Record]:
    # A mistyped name is found before any model runs. Each is let go when its turn is over.
    embedders = [open_embedder(name, options.embedding) for name in options.models if len(items)]
    while embedders:
        yield from _embed_with(embedders.pop(0), items, options, skipper)


def _chunk_size(embedder: Embedder) -> int:
    return _RECORDS_AT_ONCE // len(embedder.layers)


def _embed_with(
    embedder: Embedder, items: Spool, options: EmbedOptions, skipper: Skipper
) -> Iterator[Record]:
    embedding = options.embedding
    optional = COMPOUND if options.keep_unknown and embedder.is_lookup else None
    go_on = skipper.skip or bool(optional)
    embedder.expect(distinct_texts(items, embedding, embedder.prefix), go_on)
    cache = VectorCache(embedder, embedding.cache)
    fields: dict[str, str] = {}
    unreadable: dict[str, None] = {}
    with progress(embedder.name, len(items)) as advance:
        for chunk in batched(items, _chunk_size(embedder)):
            wanted = [texts_of(item, embedding, embedder.prefix) for item in chunk]
            texts = list(dict.fromkeys(text for paths in wanted for text in paths.values()))
            vectors, faults = fetch(embedder, cache, texts, go_on, advance, len(chunk))
            fields = fields or _model_fields(embedder, options)  # a reply may name its model
            usable = []
            for item, paths in zip(chunk, wanted, strict=True):
                if optional and paths[optional] in faults:
                    del paths[optional]
                if bad := next((text for text in paths.values() if text in faults), None):
                    skipper.reject(item.error(f"{quote(bad.text)} {faults[bad]}"))
                else:
                    usable.append((item, paths))
            unknown = embedder.with_unknown_token(texts)
            for item, paths in usable:
                if unknown and not unknown.isdisjoint(paths.values()):
                    item["unknown_token"] = True
                    unreadable[item["compound"]] = None
                for index, layer in enumerate(embedder.layers):
                    record = item.plus(**fields, **({} if layer is None else {"layer": layer}))
                    for (field, name), text in paths.items():
                        record.setdefault(field, {})[name] = vectors[text][index]
                    yield record
            del vectors
    if unreadable:
        note(
            f"{embedder.name} reads part of these as its unknown token, so they have "
            f"unknown_token: true: {listing(unreadable, 5)}"
        )


def _model_fields(embedder: Embedder, options: EmbedOptions) -> dict[str, str]:
    language = options.splitting.language
    settings = made_by(embedder, options.embedding) | {
        "context": options.embedding.context,
        "surface": options.embedding.surface,
        "language": None if language == DEFAULT_LANGUAGE else language,
    }
    return {"model": embedder.name, "signature": str(Signature().then("embed", settings))}
