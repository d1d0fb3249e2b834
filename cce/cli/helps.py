"""The text of each command's help. A paragraph that starts with \\b is not reflowed."""

from cce.compounds.methods.registry import METHODS

_HELPS = {
    "check": """
    Show how far a model's vector of each compound is a function of its parts' vectors.

    \b
    Examples:
      cce check "red ball" hot+dog bookstore
      cce check "couch potato" --neighbours
      cce check ratings.csv | cce correlate --spearman
      cce check phrases.txt --split last --summary -m intfloat/e5-small-v2 -m bert-base-uncased

    This is embed, compose and score in one step. The cosine describes the model, and hardly
    agrees with people's ratings: the idiom "couch potato" scores higher than "olive oil". For
    that, see literalness, which --neighbours adds.

    An entry splits at + (book+store), outside its brackets ("[ice cream] cone"), or else at its one
    space or hyphen. A single word is split by word frequencies. A file has one entry a line, or is
    a table with the columns compound, c1 and c2. In a pipe, this writes what `cce score` writes.
    """,
    "data": """
    Write the items or the stimuli of one of the two studies.

    \b
    Examples:
      cce data sanc | cce check
      cce data ladec LADECv1-2019.csv --all-parses -o ladec.jsonl
      cce data bluehat --generate --nouns cup,vase,knife/knives

    \b
    ladec        8,372 English compounds with norms (CC BY-NC 4.0)
    ladec-nc     novel pairings of their constituents
    sanc         25 adjectives by 25 nouns; built in
    paraphrases  12 colors by 25 nouns, with other wordings; built in
    bluehat      400 minimal pairs of a context and a probe

    Without FILE, LADEC and BlueHat are downloaded, once.
    """,
    "embed": """
    Add the vectors of each compound and of its two parts.

    \b
    Examples:
      cce data sanc | cce embed -m bert-base-uncased -o sanc.h5
      cce embed compounds.csv --context sentence1,sentence2 --parts in-context --average
      cce data ladec | cce embed -m openai:text-embedding-3-large --dry-run

    Items are a table with the columns compound, c1 and c2 (or stim, modifier, head...), or one
    entry a line. Each distinct text is embedded once, and cached. static:FILE reads word2vec,
    GloVe and fastText files, a Parquet table of texts and vectors, or an .npy file with --keys.
    """,
    "compose": """
    Predict each compound's vector w from those of its parts, u and v.

    \b
    Examples:
      cce data sanc | cce embed | cce compose | cce score | cce jsdiv
      cce compose sanc.h5 --method add,ridge --train ladec.h5
      cce compose ladec.h5 --save ladec.safetensors | cce score | cce jsdiv
      cce embed new.txt | cce compose --fit ladec.safetensors | cce neighbours

    \b
    METHODS

    No item is predicted by a method that was fitted on it, or on its plural or another spelling.
    """,
    "score": """
    Score each prediction: one record for each item and method, without vectors.

    \b
    Examples:
      cce data sanc | cce embed | cce compose | cce score -o scores.csv
      cce embed three.txt | cce compose | cce score --vocabulary

    \b
    cosine         of the prediction with the compound
    baseline       of the compound with another, drawn at random
    rank           1 + the other compounds, and any --vocabulary, closer to it than the prediction
    cosine_mean    of cosine_c1 and cosine_c2, the compound's with each part
    cosine_parts   of one part with the other
    dominance      cosine_c1 - cosine_c2: which part the compound is closer to
    """,
    "neighbours": """
    Add the words that are nearest to each compound, and to each prediction of it.

    \b
    Examples:
      cce embed ratings.csv | cce neighbours | cce correlate --field density --spearman
      cce embed phrases.txt | cce compose | cce neighbours --top 10 --vocabulary words.txt

    \b
    neighbours             the nearest words, with their cosines
    predicted_neighbours   the same for each prediction
    density                the mean cosine with the 50 nearest
    overlap                the same with the 50 nearest to each part
    literalness            the two, less closeness to words for idioms; agrees best with people

    The words are embedded as the records were, once for each model. Cosines are taken around the
    words' mean. The compound, its parts and their inflected forms are left out.
    """,
    "jsdiv": """
    Summarise scores: one record for each model and method.

    \b
    Examples:
      cce data sanc | cce embed | cce compose | cce score | cce jsdiv --by category
      cce check phrases.txt --split last -m gpt2 -m roberta-base | cce jsdiv --against-model gpt2

    \b
    cosine         the mean, with a 95% interval clustered on both constituents
    rank           the median; 1 is best. Compare models by this, not by cosine
    js_distance    between the cosines and the baseline (the study's "JS divergence")
    gain           the cosine less that of the control, item by item, with p
    log_rank_gain  with --against-model: above 0 where this model ranks better
    """,
    "correlate": """
    Correlate a score with your own numeric columns, such as human ratings.

    \b
    Examples:
      cce check ratings.csv | cce correlate --spearman
      cce correlate scores.jsonl --field cosine_parts,density --join ratings.csv --with rating
      cce correlate layers.jsonl --best-layer --control zipf_c1,zipf_c2 --against-model gpt2
      cce correlate scores.jsonl --field density --with rating --pivot model,dataset,r -o table.tex

    This writes one record for each model, method, field and column, on the rows that have all the
    values. The interval and p need ten clusters of each kind.
    """,
    "surprisal": """
    Score words and sentences by their surprisal, in bits.

    \b
    Examples:
      echo "The blue hat is lovely." | cce surprisal -m gpt2
      cce data bluehat --generate | cce surprisal -m bert-base-uncased | cce accuracy
      cce surprisal n400.csv --context context --target -1
      cce surprisal --pair sentence_good,sentence_bad *.jsonl | cce accuracy
      cce surprisal times.tsv --words word --text-by item --order zone --stride 512 -o out.csv
      cce surprisal suite.csv --regions content --text-by item_number,condition_name
      echo "The horse | raced past the barn | fell." | cce surprisal --separator '|' --top 3

    A stimulus is a line of text, or a row with the column text (or sentence). The optional
    columns target and reference each hold a word, or its position from 0. The model's kind decides
    the scoring: the chain rule if it is causal, and pseudo-log-likelihood if it is masked. An
    encoder-decoder reads the --context, and predicts the text.
    """,
    "accuracy": """
    Count the minimal pairs whose expected member gets the better value.

    \b
    Examples:
      cce data bluehat --generate | cce surprisal | cce accuracy
      cce surprisal --pair good,bad *.jsonl --dataset suite | cce accuracy --by UID
      cce accuracy naturalness.csv --field rating --expect higher --log

    This writes a record for each model and condition, one for all pairs ("overall") and one for
    the mean of the conditions ("mean"). A tie is not right. Each file is a data set of its own,
    unless --dataset gives them one name.
    """,
    "contrast": """
    Test differences between the conditions of an experiment, over its items.

    \b
    Examples:
      cce contrast regions.jsonl --by region_number --test 'reduced_ambig - unreduced_ambig'
      cce contrast scores.jsonl --item set --test '(a - b) - (c - d)' --against-model gpt2
      cce contrast times.csv --field rt --condition ambiguity,comma --by region

    \b
    difference        the mean over items, with its 95% interval and the p of a t test
    share_positive    of the items, those above zero
    model_difference  with --against-model: this model's difference less that one's

    Repeats are averaged within an item. Without --test, this gives each condition's mean. For
    people's data the test is by items; name the participants in --item for one by participants.
    """,
    "retention": """
    Measure how much of one word's vector the words after it keep.

    \b
    Examples:
      cce data bluehat --generate | cce retention -m gpt2 | cce plot retention -o retention.png
      echo "The blue color of this hat is lovely." | cce retention --span blue,hat

    This writes a record for each word after the span's first, up to its last: `layers` has the
    word's cosine with the first at each layer, and `cosine` is their mean.
    """,
    "plot": """
    Draw a figure. The suffix of -o chooses PNG, SVG or PDF.

    \b
    Examples:
      cce data sanc | cce check | cce plot density -o density.pdf
      cce data sanc | cce embed | cce plot umap --highlight red,ball -o umap.png
      cce check ratings.csv | cce plot scatter --field cosine_parts --with rating -o scatter.pdf

    \b
    KIND         reads             shows
    FIGURES
    """,
    "cache": """
    Show or clear the cached vectors and prepared models.

    \b
    Examples:
      cce cache
      cce cache --prepare gpt2
      cce cache --clear
      cce cache --clear openai:text-embedding-3-large

    Vectors from a hosted model are removed only when it is named. CCE_CACHE_DIR moves the cache.
    """,
}


def help_of(name: str) -> str:
    """A command's help, with the rows of any registry that it lists."""
    if name == "plot":
        from cce.plots.options import KINDS

        rows = (f"{kind:13}{each.reads:18}{each.shows}" for kind, each in KINDS.items())
        return _HELPS[name].replace("FIGURES", "\n    ".join(rows))
    rows = (
        f"{key:13}{'control: ' * each.is_control}{each.formula}" for key, each in METHODS.items()
    )
    return _HELPS[name].replace("METHODS", "\n    ".join(rows))
