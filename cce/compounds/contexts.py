"""Giving items their sentences, from their own columns or from a corpus."""

from collections.abc import Iterable, Iterator
from functools import partial

from cce.compounds.occurrences import Finder, Occurrence, placed
from cce.compounds.options import EmbedOptions
from cce.compounds.texts import OCCURRENCES
from cce.datasets.items import ROLES, tidy
from cce.messages import listing, note, quote
from cce.records.groups import hashable
from cce.records.record import SHARD, Record
from cce.records.skipping import Skipper


class Contexts:
    """Each item comes back once a sentence or, with `--average`, once with them all."""

    def __init__(self, options: EmbedOptions, skipper: Skipper) -> None:
        self._options, self._embedding, self._skipper = options, options.embedding, skipper
        self._finder = Finder(options.splitting.language)
        self.settings: dict[str, object] = {}  # for the signature, once the items are through

    def add_to(self, items: Iterable[Record]) -> Iterable[Record]:
        """The items, each with its `OCCURRENCES`."""
        embedding = self._embedding
        if embedding.corpus:
            items = self._from_corpus(list(items), embedding.corpus)
        else:
            items = (each for item in items for each in self._from_columns(item))
        return self._merged(items) if embedding.average else items

    def _from_columns(self, item: Record) -> Iterator[Record]:
        columns = self._embedding.context or ()
        if len(columns) == 1:
            yield from self._skipper.map(partial(self._in_column, item), columns)
            return
        if absent := [column for column in columns if column not in item]:
            self._skipper.reject(item.error(f"no column {quote(absent[0])}, which --context names"))
            return
        filled = [column for column in columns if str(item[column] or "").strip()]
        if not filled:
            self._skipper.reject(item.error("every column that --context names is empty"))
        yield from self._skipper.map(partial(self._in_column, item), filled, "sentence")

    def _in_column(self, item: Record, column: str) -> Record:
        item.require(column, "--context names the column of sentences")
        sentence, surface = tidy(item.short_text(column)), self._embedding.surface
        if surface and surface not in item:
            item.require(surface, "--surface names the column of inflected forms")
        label = [item[role] for role in ROLES]
        form = tidy(str((surface and item[surface]) or label[0]))
        found = self._finder.find([form, *label[1:]], sentence)
        is_one = len(self._embedding.context or ()) == 1
        place = "its sentence" if is_one else f"its {quote(column)}"
        if not found:
            raise item.error(
                f"{quote(form)} is not in {place}; --surface FIELD gives its form there, and "
                "--skip-invalid drops the sentence"
            )
        if len(found) > 1:
            raise item.error(f"{quote(form)} occurs {len(found)} times in {place}")
        source = {} if is_one or self._embedding.average else {"context_from": column}
        return self._placed(item.plus(**source), placed(label, *found[0][:3]))

    def _placed(self, item: Record, occurrence: Occurrence) -> Record:
        if self._embedding.parts == "in-context" and occurrence.first_end is None:
            form = occurrence.sentence[occurrence.start : occurrence.end]
            raise item.error(f"{quote(form)} does not show where its parts are")
        return item.plus(**{OCCURRENCES: [list(occurrence)]})

    def _from_corpus(self, items: list[Record], path: str) -> Iterator[Record]:
        from cce.compounds.sampling import draw

        options, count = self._options, self._embedding.samples
        labels = [tuple(item[role] for role in ROLES) for item in items]
        distinct = list(dict.fromkeys(labels))
        sample = draw(path, distinct, count, options.seed, options.splitting.language)
        self.settings = {"corpus": sample.digest, "samples": count, "seed": options.seed}
        if few := [label[0] for label in distinct if 0 < len(sample.occurrences[label]) < count]:
            note(f"{path} has under {count} sentences for {listing(few, 5)}")
        for item, label in zip(items, labels, strict=True):
            if not (drawn := sample.occurrences[label]):
                self._skipper.reject(item.error(f"{quote(label[0])} is not in {path}"))
            for record in self._skipper.map(partial(self._placed, item), drawn, "sentence"):
                if not self._embedding.average:
                    record["sentence"] = record[OCCURRENCES][0][0]
                yield record

    def _merged(self, items: Iterable[Record]) -> Iterator[Record]:
        """One record a compound, with the columns on which all its rows agree."""
        merged: dict[tuple[object, ...], Record] = {}
        differing: dict[str, None] = {}
        for item in items:
            key = (*map(item.get, ROLES), hashable(item.get("dataset")), item.get(SHARD))
            if (first := merged.setdefault(key, item)) is not item:
                first[OCCURRENCES] += item.pop(OCCURRENCES)
                names = (name for name in {**first, **item} if name != OCCURRENCES)
                differing |= dict.fromkeys(n for n in names if first.get(n) != item.get(n))
        expected = {*(self._embedding.context or ()), self._embedding.surface}
        if lost := [name for name in differing if name not in expected]:
            note(f"--average leaves out what differs between a compound's rows: {listing(lost)}")
        for record in merged.values():
            record[OCCURRENCES] = sorted(set(map(tuple, record[OCCURRENCES])), key=str)
            yield record.without(differing)
