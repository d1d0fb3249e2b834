"""Methods that were fitted once, in a safetensors file. docs/streams.md has its layout."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import orjson

from cce import tensor_files
from cce.arrays import Matrix, cosine
from cce.compounds import folds, plans
from cce.compounds.methods.base import Method
from cce.compounds.methods.registry import FITTED, METHODS
from cce.compounds.options import ComposeOptions
from cce.compounds.triples import Triples, items_digest
from cce.messages import Error, counted, listing, quote
from cce.records.groups import Group, GroupKey
from cce.records.signature import BY_CONTENT, Signature

FORMAT_VERSION = 1
_VERSION = "cce_fit_format"
_SKETCH = 16  # numbers of each constituent's vector, by which a copy of the model is known
_SAME_VECTOR = 0.9999  # a cosine


def save_fit(path: str, groups: Sequence[Group], options: ComposeOptions, names: list[str]) -> None:
    """Fit these methods on all the items of one model and layer, and write their parameters."""
    key, size = groups[0].key, groups[0].size
    for other in groups:
        if (plans.made_alike(other.key), other.size) != (plans.made_alike(key), size):
            raise Error(f"--save holds one model and layer, and there are {key} and {other.key}")
    language = plans.language_of(key, options)
    data = Triples(*(groups := sorted(groups, key=items_digest)))
    plans.find_twins(data, options, language)
    methods = {name: plans.estimator(name, options, language) for name in names}
    arrays = {
        f"{name}/{part}": array
        for name, method in methods.items()
        for part, array in method.fit_on(data, np.arange(len(data))).parameters_.items()
    }
    sketches = _sketches(data)
    arrays["items"] = tensor_files.as_bytes([label[:3] for label in data.labels])
    arrays["words"] = tensor_files.as_bytes(list(sketches))
    arrays["sketches"] = np.array(list(sketches.values()))
    trained = Signature().then("compose", plans.settings_of(options, groups, language))
    described = {
        "model": key.model,
        "layer": key.layer,
        "size": size,
        "language": language,
        "datasets": sorted({str(group.key.dataset) for group in groups if group.key.dataset}),
        "items": len(data),
        "methods": {name: method.get_params() for name, method in methods.items()},
    }
    about = {
        _VERSION: str(FORMAT_VERSION),
        "signature": str(key.signed.without("compose", "score", "neighbours")),
        "trained": str(trained),
        "about": orjson.dumps(described).decode(),
    }
    tensor_files.save(Path(path), arrays, about)


def _sketches(data: Triples) -> dict[str, Matrix]:
    return {
        pair[side]: vectors.table[row, :_SKETCH]
        for side, vectors in enumerate([data.u, data.v])
        for pair, row in zip(data.words or (), vectors.index.tolist(), strict=True)
    }


class SavedFit:
    """A file that `save_fit` wrote."""

    def __init__(self, path: str) -> None:
        self._path = path
        try:
            version = tensor_files.describe(Path(path)).get(_VERSION, "")
            if not version.isdecimal():
                raise ValueError("it is not a file that `cce compose --save` wrote")
            if int(version) > FORMAT_VERSION:
                raise ValueError("a later release of cce wrote it; upgrade to read it")
            self._arrays, self._metadata = tensor_files.load(Path(path))
        except ValueError as fault:
            raise Error(f"{path}: {fault}") from None
        self._about = about = orjson.loads(self._metadata["about"])
        self._key = GroupKey(None, about["model"], about["layer"], self._metadata["signature"])

    def plan(self, group: Group, options: ComposeOptions, notes: plans.Notes) -> plans.Plan:
        """The saved methods, and those that need no fit, for a group of the same model."""
        data, every = Triples(group), np.arange(len(group))
        self._check(group, data)
        names = self._chosen(options)
        language = group.key.signed.language or self._about["language"]
        trained = tensor_files.from_bytes(self._arrays["items"])
        family = folds.families([*data.labels, *trained], language)
        seen = np.flatnonzero(np.isin(family[: len(data)], family[len(data) :])).tolist()
        if len(seen) == len(data):
            raise Error(
                f"{self._path} was fitted on every item of {group.key}, or on its twin; leave out "
                "--fit, to have each predicted from the others"
            )
        if seen:
            notes[
                f"{self._path} was fitted on {counted(len(seen), 'item')} of these, or on a twin, "
                "so only the methods with no fit predict them (trained_on: true): "
                + listing(dict.fromkeys(data.labels[row][0] for row in seen), 5)
            ] = None
        fits = {name: [self._method(name).applied(data, every)] for name in names}
        settings: dict[str, object] = {"fit": self._metadata[tensor_files.CHECKSUM][:12]}
        return plans.Plan(data, [folds.Split(every[:0], every)], fits, settings, frozenset(seen))

    def _chosen(self, options: ComposeOptions) -> list[str]:
        saved = self._about["methods"]
        if absent := [name for name in options.methods if name in FITTED and name not in saved]:
            raise Error(f"{self._path} has no fit of {absent[0]}; it has {', '.join(saved)}")
        if options.methods and "all" not in options.methods:
            return [name for name in METHODS if name in options.methods]
        return [name for name in METHODS if name in saved or name not in FITTED]

    def _method(self, name: str) -> Method:
        method: Method = METHODS[name].estimator()(**self._about["methods"].get(name, {}))
        parts = ((key.partition("/"), array) for key, array in self._arrays.items())
        return method.with_parameters({key[2]: array for key, array in parts if key[0] == name})

    def _check(self, group: Group, data: Triples) -> None:
        """Refuse vectors that were made otherwise than those of the fit."""
        ours, theirs = _described(self._key, self._about["size"]), _described(group.key, group.size)
        differing = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
        words = tensor_files.from_bytes(self._arrays["words"])
        saved, given = dict(zip(words, self._arrays["sketches"], strict=True)), _sketches(data)
        shared = [word for word in given if word in saved and "size" not in differing]
        pairs = [np.array([side[word] for word in shared]) for side in (saved, given)]
        with np.errstate(invalid="ignore"):
            is_other = bool(shared and (cosine(*pairs) < _SAME_VECTOR).any())
        # A folder is known by its files, and the hub's model by its commit, so one model may have
        # two names. A hosted one may change under its name.
        is_local = any(str(side["model"]).startswith(BY_CONTENT) for side in (ours, theirs))
        is_hub = all("@" in str(side["model"]) for side in (ours, theirs))
        if differing == ["model"] and (is_local or is_hub) and shared and not is_other:
            return
        if differing:
            name = differing[0]
            raise Error(
                f"{self._path} was fitted with the {name} {quote(ours.get(name), 99)}, and "
                f"{group.key} has {quote(theirs.get(name), 99)}; embed with the same model and "
                "options"
            )
        if is_other and "dtype" not in ours:
            raise Error(
                f"{self._path} was fitted on other vectors of these words than {group.key}'s"
            )


def _described(key: GroupKey, size: int) -> dict[str, object]:
    return {"model": key.model, **key.signed.embedding, "layer": str(key.layer), "size": size}
