"""What a user of each peer would write. Each job gives its numbers in the order that cce does.

python -m benchmarks.peer_jobs JOB INPUT OUTPUT MODEL BATCH
"""

import json
import sys
import time

import numpy as np

ROLES = ("compound", "c1", "c2")


def read(path):
    with open(path) as file:
        return [json.loads(line) for line in file]


def causal_scorer(model):
    import torch
    from minicons import scorer

    return scorer.IncrementalLMScorer(model, "cpu", dtype=torch.float32)


def masked_scorer(model):
    from minicons import scorer

    peer = scorer.MaskedLMScorer(model, "cpu")
    peer.tokenizer.batch_encode_plus = peer.tokenizer.__call__  # transformers 5 has dropped it
    return peer


def in_batches(rows, size, score):
    """Score rows in batches of like length, which wastes least on padding."""
    order = sorted(range(len(rows)), key=lambda index: len(str(rows[index])))
    results = {}
    for start in range(0, len(order), size):
        batch = order[start : start + size]
        results.update(zip(batch, score([rows[index] for index in batch]), strict=True))
    return [results[index] for index in range(len(rows))]


def embed(path, model, batch):
    from sentence_transformers import SentenceTransformer

    items = read(path)
    texts = list(dict.fromkeys(item[role] for item in items for role in ROLES))
    vectors = dict(
        zip(
            texts,
            SentenceTransformer(model, device="cpu").encode(texts, batch_size=batch),
            strict=True,
        )
    )
    return np.array([[vectors[item[role]] for role in ROLES] for item in items])


def check(path, model, batch):
    w, u, v = embed(path, model, batch).transpose(1, 0, 2)
    return ((u + v) * w).sum(1) / np.linalg.norm(u + v, axis=1) / np.linalg.norm(w, axis=1)


def causal_targets(path, model, batch):
    peer = causal_scorer(model)

    def score(texts):
        scores = peer.token_score(
            texts, surprisal=True, base_two=True, bos_token=True, bow_correction=True
        )
        return [[tokens[-1][1], tokens[-3][1]] for tokens in scores]

    return in_batches([f"{row['context']} {row['probe']}" for row in read(path)], batch, score)


def masked_targets(path, model, batch):
    peer = masked_scorer(model)

    def score(rows):
        contexts, probes = map(list, zip(*rows, strict=True))
        return peer.conditional_score(
            contexts,
            probes,
            ["..."] * len(rows),
            base_two=True,
            PLL_metric="within_word_l2r",
            reduction=lambda x: [-x[-1].item(), -x[0].item()],
        )

    return in_batches([(row["context"], row["probe"]) for row in read(path)], batch, score)


def _sentence_sums(path, batch, score):
    """cce's words and the peer's tokens are compared by their sum over each text."""
    scores = in_batches([row["text"] for row in read(path)], batch, score)
    return [sum(bits for _, bits in tokens) for tokens in scores]


def masked_words(path, model, batch):
    peer = masked_scorer(model)
    return _sentence_sums(
        path,
        batch,
        lambda texts: peer.token_score(
            texts, surprisal=True, base_two=True, PLL_metric="within_word_l2r"
        ),
    )


def causal_words(path, model, batch):
    peer = causal_scorer(model)
    peer.tokenizer.bos_token = "<|endoftext|>"  # SmolLM2-Instruct's own opens a chat turn
    return _sentence_sums(
        path,
        batch,
        lambda texts: peer.token_score(
            texts, surprisal=True, base_two=True, bos_token=True, bow_correction=True
        ),
    )


def ridge(path, folds_file, _):
    import h5py
    from sklearn.linear_model import Ridge

    with h5py.File(path) as file:
        w, u, v = (file[f"vectors/{role}"][:] for role in ROLES)
    x, fold_of = np.hstack([u, v]), np.load(folds_file)
    predicted = np.empty_like(w)
    for fold in range(5):
        test = fold_of == fold
        predicted[test] = Ridge(alpha=1.0).fit(x[~test], w[~test]).predict(x[test])
    return predicted


def mistral(path, url, batch):
    from mistralai.client import Mistral

    items = read(path)
    texts = list(dict.fromkeys(item[role] for item in items for role in ROLES))
    client, vectors = Mistral(api_key="made-up", server_url=url), {}
    for start in range(0, len(texts), batch):
        for entry in client.embeddings.create(
            model="mistral-embed", inputs=texts[start : start + batch]
        ).data:
            vectors[texts[start + entry.index]] = np.array(entry.embedding, np.float32)
    return np.array([[vectors[item[role]] for role in ROLES] for item in items])


def best_batch(job, path, model, sizes):
    """The quickest of some batch sizes, on a sample of the input."""

    def seconds(size):
        start = time.perf_counter()
        job(path, model, size)
        return time.perf_counter() - start

    seconds(sizes[0])  # this one pays for the imports
    return min(sizes, key=seconds)


if __name__ == "__main__":
    name, source, target, model, batches = sys.argv[1:]
    sizes = list(map(int, batches.split(",")))
    if sizes[1:]:
        print(best_batch(globals()[name], source, model, sizes))
    else:
        np.save(target, globals()[name](source, model, sizes[0]))
