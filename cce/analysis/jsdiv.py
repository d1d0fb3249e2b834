"""What `cce jsdiv` reports for each group and method."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import compress
from statistics import fmean
from typing import Any

import numpy as np

from cce import stats
from cce.analysis.observations import (
    Observations,
    SampleKey,
    rivals_of,
    score_samples,
    scores_shape,
)
from cce.analysis.options import JsdivOptions
from cce.arrays import Floats
from cce.messages import Error, listing, quote
from cce.records.parts import whole
from cce.records.record import Fields, Record
from cce.records.shapes import Shape
from cce.stats import Estimate

LEAST_FOR_HISTOGRAMS = 100
_SHUFFLES = 20


def shape(options: JsdivOptions) -> Shape:
    """What `jsdiv` reads."""
    return scores_shape(*options.by)


def jsdiv(records: Iterable[Fields], options: JsdivOptions) -> Iterator[Record]:
    """One record for each group and method, and each value of the fields in `by`."""
    scores = whole(records, shape(options), options.partial)
    samples = score_samples(scores, ("cosine", "baseline", "rank", "pool"), options.by)
    if options.against and options.against not in (methods := {key.method for key in samples}):
        raise Error(
            f"--against: no method {quote(options.against)}; there are {listing(sorted(methods))}"
        )
    against = options.against or "mean"
    several_models = len({key.group.model for key in samples}) > 1
    rivals = _rival_samples(samples, options.against_model) if options.against_model else {}
    settings = {
        "bins": options.bins,
        "baseline_size": options.baseline_size,
        "against": against,
        "against_model": options.against_model,
        "seed": options.seed,
    }
    for key, sample in samples.items():
        group = key.group._replace(signature=None).fields()
        extended = str(key.group.signed.then("jsdiv", settings | sample.settings))
        # Cosines do not compare across models, and ranks do.
        record = Record(group | dict(zip(options.by, key.by, strict=True)) | {"method": key.method})
        if several_models:
            record["rank"] = None
        measures = _describe(sample, options)
        reference = None if key.method == against else samples.get(key._replace(method=against))
        gain = _paired(sample, reference, lambda each: each["cosine"])
        measures |= {"gain": gain.value, "gain_ci": gain.interval, "p": gain.p}
        if options.against_model:
            better = _paired(sample, rivals.get(key), lambda each: -np.log(each["rank"]))
            measures |= dict(
                zip(("log_rank_gain", "log_rank_gain_ci", "log_rank_p"), better, strict=True)
            )
        if clashes := measures.keys() & set(options.by):
            raise Error(
                f"--by {min(clashes)} would be overwritten by the summary; rename that field"
            )
        parameters = {
            name[1]: fmean(sample.present(name)) for name in sample.names if name[0] == "fit"
        }
        yield record.plus(
            **measures,
            **({"fit": {key.method: parameters}} if parameters else {}),
            signature=extended,
        )


def _clustered_mean(sample: Observations, values: Floats) -> Estimate:
    known = ~np.isnan(values)
    return stats.clustered_mean(values[known], *(side[known] for side in sample.clusters))


def _describe(sample: Observations, options: JsdivOptions) -> dict[str, Any]:
    cosines, baseline, ranks = (sample.present(name) for name in ("cosine", "baseline", "rank"))
    random = np.random.default_rng(options.seed)
    if options.baseline_size and options.baseline_size < len(baseline):
        baseline = random.choice(baseline, options.baseline_size, replace=False)
    mean = _clustered_mean(sample, sample["cosine"])
    are_comparable = len(cosines) > 0 and len(baseline) > 0
    measures = {
        "n": len(cosines),
        "cosine": mean.value,
        "cosine_ci": mean.interval,
        "baseline": float(baseline.mean()) if len(baseline) else None,
        "rank": float(np.median(ranks)) if len(ranks) else None,
        **dict.fromkeys(["js_distance", "js_divergence", "js_noise"]),
        "auc": stats.auc(cosines, baseline) if are_comparable else None,
    }
    scored = compress(sample.items, ~np.isnan(sample["cosine"]))
    are_enough = len({compound.casefold() for compound, *_ in scored}) >= LEAST_FOR_HISTOGRAMS
    if are_comparable and are_enough and cosines.mean() >= baseline.mean():
        measures |= jensen_shannon(cosines, baseline, options.bins, random)
    return measures


def jensen_shannon(
    cosines: Floats, baseline: Floats, bins: int, random: np.random.Generator
) -> dict[str, float]:
    """The distance and divergence of the two histograms, and the distance that chance gives."""
    both = np.concatenate([cosines, baseline])
    span = (both.min(), max(both.max(), both.min() + 1e-9))
    ours, theirs = (np.histogram(values, bins, span)[0] for values in (cosines, baseline))
    divergence = stats.js_divergence(ours, theirs)
    pooled = ours + theirs
    shuffled = random.multivariate_hypergeometric(pooled, len(cosines), _SHUFFLES)
    return {
        "js_distance": math.sqrt(divergence),
        "js_divergence": divergence / math.log(2),
        "js_noise": fmean(math.sqrt(stats.js_divergence(part, pooled - part)) for part in shuffled),
    }


def _paired(
    sample: Observations, reference: Observations | None, measure: Callable[[Observations], Floats]
) -> Estimate:
    """The mean difference from the reference, item by item, on the items that both have."""
    if reference is None:
        return Estimate()
    theirs = defaultdict(list)
    for item, value in zip(reference.items, measure(reference).tolist(), strict=True):
        theirs[item].append(value)
    means = {item: fmean(values) for item, values in theirs.items()}
    return _clustered_mean(
        sample, measure(sample) - [means.get(item, math.nan) for item in sample.items]
    )


def _rival_samples(
    samples: dict[SampleKey, Observations], name: str
) -> dict[SampleKey, Observations]:
    """For each sample of another model, the named model's of the same items and method."""
    rivals = {key: samples[rival] for key, rival in rivals_of(samples, name).items()}
    for key, rival in rivals.items():
        if len({*samples[key].present("pool"), *rival.present("pool")}) > 1:
            raise Error(
                f"--against-model: {key.group.model} and {name} were ranked among different "
                "numbers of compounds; score both on the same items"
            )
    if not any("rank" in rival.names for rival in rivals.values()):
        raise Error("--against-model compares ranks, which need 100 compounds or more")
    return rivals
