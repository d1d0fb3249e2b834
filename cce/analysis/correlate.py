"""Correlations of scores with the user's own numeric columns, such as human ratings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import orjson

from cce.analysis.columns import Column, numeric, require_numbers, users_own
from cce.analysis.comparisons import Comparison
from cce.analysis.observations import RUN_SCORE, Observations, SampleKey, rivals_of
from cce.analysis.options import CorrelateOptions
from cce.datasets.items import ROLES
from cce.datasets.joining import joined
from cce.messages import Error, quote
from cce.records.earlier import kept_origins, resume
from cce.records.fields import stages_run
from cce.records.groups import GroupKey, hashable
from cce.records.parts import whole
from cce.records.record import Fields, Record
from cce.records.shapes import Shape, stream_shape
from cce.records.signature import digest

_RESULTS = {"field", "with", "n", "r", "r_ci", "p", "delta_ll", "weights", "signature"}


def shape(options: CorrelateOptions) -> Shape:
    """What `correlate` reads."""
    labels = (*options.by, *options.cluster)
    names = (*options.fields, *options.others, *options.control, *labels, *options.joining.keys)
    # With another table, any of the fields may be in that one.
    needs = options.fields[:1] if options.joining.table is None else options.joining.keys
    read = stream_shape(RUN_SCORE, *needs, names=(*ROLES, "method", *names))
    conditions = tuple(name for name in options.by if name not in ROLES)
    return replace(read, numbers=options.fields, labels=labels, conditions=conditions)


def correlate(records: Iterable[Fields], options: CorrelateOptions) -> Iterator[Record]:
    """One record for each group, method, field and column: those named, or all with numbers."""
    if clashes := _RESULTS.intersection(options.by):
        raise Error(f"--by {min(clashes)} would be overwritten by the summary; rename that field")
    read = _Reader(options)
    given = (resume(r, options.fields[0]) for r in whole(records, shape(options), options.partial))
    for record in joined(given, options.joining, shape(options)):
        read.add(record)
    controls, columns = read.controls(), read.columns()
    layered = _layers_together(read.samples, options.best_layer)
    rivals = rivals_of(layered, options.against_model) if options.against_model else {}
    sets = [options.fields] if options.combine else [(field,) for field in options.fields]
    for key, layers in layered.items():
        for fields in sets:
            own = Observations.aligned(list(layers.values()), fields)
            pair = None
            if key in rivals:
                pair = Observations.aligned(
                    [*layers.values(), *layered[rivals[key]].values()], fields
                )
            if not own[0].items or (pair and not pair[0].items):
                raise Error(
                    f"{key.group}: the {'models' if own[0].items else 'layers'} have no rows in "
                    "common; make them from one input, with the same columns"
                )
            settings = _settings(options, key, fields, read.clustering) | own[0].settings
            signature = str(key.group.signed.then("correlate", settings))
            for column in columns:
                if column.name in fields and not options.others:
                    continue
                if np.isnan(column.values(own[0])).all():
                    continue
                compare = Comparison(options, fields, column, controls)
                results = compare.of(own, list(layers))
                if options.against_model:
                    results |= compare.against(pair, len(layers))
                chosen = key.group._replace(layer=results.pop("layer"), signature=None)
                names = {"method": key.method, "field": "+".join(fields), "with": column.name}
                yield Record(chosen.fields() | dict(key.by) | names | results).plus(
                    signature=signature
                )


class _Reader:
    """Sorts records into samples."""

    def __init__(self, options: CorrelateOptions) -> None:
        self._options = options
        self.samples: dict[SampleKey, Observations] = {}
        self.clustering: str | None = ":".join(options.cluster) or None
        self._columns = {name: Column(name) for name in (*options.others, *options.control)}
        self._not_rated = {*options.fields, *options.control, *options.by, *options.cluster}
        self._unseen = set(options.by)

    def add(self, record: Record) -> None:
        options, columns = self._options, self._columns
        kept = kept_origins(record)
        own = users_own(tuple(record), stages_run(record), tuple(kept))
        rated = options.others or [name for name in own if name not in self._not_rated]
        numbers: dict[Any, float | None] = {}
        for name in (*rated, *options.control):
            column = columns.get(name) or columns.setdefault(name, Column(name))
            numbers |= column.read(record.get(name), record.where)
        for field in options.fields:
            if field not in record:
                raise record.error(f"there is no {quote(field)}; {RUN_SCORE}, or choose a --field")
            numbers[field] = record.number(field)
        self._unseen.difference_update(record if self._unseen else ())
        # Another stage's results may be among the columns, and its models are not pooled either.
        splits = kept | {name: record.get(name) for name in options.by}
        by = tuple((name, hashable(value)) for name, value in splits.items())
        key = SampleKey(GroupKey.of(record), by, hashable(record.get("method")))
        identity = None
        if options.best_layer or options.against_model:
            row = {name: record.get(name) for name in (*ROLES, "context_from", *own)}
            known = {n: v for n, v in row.items() if v is not None and n not in options.fields}
            identity = hash(orjson.dumps(known, default=str, option=orjson.OPT_SORT_KEYS))
        sample = self.samples.get(key) or self.samples.setdefault(key, Observations())
        sample.add(record, numbers, self._clusters(record), identity)

    def _clusters(self, record: Record) -> Sequence[object]:
        if self._options.cluster:
            return [record.require(name, "--cluster names it") for name in self._options.cluster]
        if record.get("c1") is not None:
            return ()
        self.clustering = "stimulus"
        if (text := record.get("text", record.get("line"))) is not None:
            return [text]
        # The rows of a word that many people read have one surprisal, to the last digit.
        value = record.get("surprisal")
        return [record.where if value is None else value]

    def controls(self) -> list[Column]:
        require_numbers(own := [self._columns[n] for n in self._options.control], "--control")
        return own

    def columns(self) -> list[Column]:
        if self._unseen:
            raise Error(f"no record has the field {quote(min(self._unseen))}, which --by names")
        if named := [self._columns[name] for name in self._options.others]:
            require_numbers(named, "--with")
            return named
        rated = (each for name, each in self._columns.items() if name not in self._not_rated)
        return numeric(rated, self._options.fields[0])


def _layers_together(
    samples: dict[SampleKey, Observations], together: bool
) -> dict[SampleKey, dict[Any, Observations]]:
    """Each sample by its layer: alone, or with the other layers of its model."""
    layered: dict[SampleKey, dict[Any, Observations]] = defaultdict(dict)
    for key, sample in samples.items():
        model = key._replace(group=key.group._replace(layer=None)) if together else key
        layered[model][key.group.layer] = sample
    if together and max(map(len, layered.values())) < 2:
        raise Error("--best-layer needs several layers; start from `cce embed --layer all`")
    return {
        key: dict(sorted(layers.items(), key=lambda entry: str(entry[0]).zfill(9)))
        for key, layers in layered.items()
    }


def _settings(
    options: CorrelateOptions, key: SampleKey, fields: Sequence[str], clustering: str | None
) -> dict[str, object]:
    others = {n: digest([v]) if "signature" in n else v for n, v in key.by if n not in options.by}
    return {
        "field": ":".join(fields),
        "kind": "spearman" if options.spearman else "pearson",
        "control": ":".join(options.control) or None,
        "cluster": clustering,
        "against_model": options.against_model,
        "layer": "best" if options.best_layer else None,
        "held_out_seed": options.seed if options.holds_out else None,
        **others,
    }
