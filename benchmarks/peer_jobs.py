"""What a user of each peer would write. Each job gives its numbers in the order that cce does.

python -m benchmarks.peer_jobs JOB INPUT OUTPUT MODEL BATCH
"""

import json
import math
import os
import sys
import time

import numpy as np

ROLES = ("compound", "c1", "c2")
DEVICE = os.environ.get("PEER_DEVICE", "cpu")


def read(path):
    with open(path) as file:
        return [json.loads(line) for line in file]


def causal_scorer(model):
    import torch
    from minicons import scorer

    return scorer.IncrementalLMScorer(model, DEVICE, dtype=torch.float32)


def masked_scorer(model):
    from minicons import scorer

    peer = scorer.MaskedLMScorer(model, DEVICE)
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


def _item_vectors(path, encode):
    items = read(path)
    texts = sorted({item[role] for item in items for role in ROLES}, key=lambda t: (len(t), t))
    vectors = dict(zip(texts, encode(texts), strict=True))
    return np.array([[vectors[item[role]] for role in ROLES] for item in items])


def _cosines_of_sums(vectors):
    w, u, v = vectors.transpose(1, 0, 2)
    return ((u + v) * w).sum(1) / np.linalg.norm(u + v, axis=1) / np.linalg.norm(w, axis=1)


def embed(path, model, batch):
    from sentence_transformers import SentenceTransformer

    peer = SentenceTransformer(model, device=DEVICE)
    return _item_vectors(path, lambda texts: peer.encode(texts, batch_size=batch))


def check(path, model, batch):
    return _cosines_of_sums(embed(path, model, batch))


def fast_embed(path, model, batch):
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = "Xenova/" + model.rpartition("/")[2]
    if name not in (each["model"] for each in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), 384)
    peer = TextEmbedding(name, cache_dir="fastembed", local_files_only=os.path.exists("fastembed"))
    return _item_vectors(path, lambda texts: peer.embed(texts, batch_size=batch))


def fast_check(path, model, batch):
    return _cosines_of_sums(fast_embed(path, model, batch))


def _translate2_sums(texts, model, batch):
    """It converts the model on its first run, which is not timed."""
    folder = f"ctranslate2-{model}"
    if not os.path.exists(folder):
        from ctranslate2.converters import TransformersConverter

        TransformersConverter(model, copy_files=["tokenizer.json"]).convert(folder)
    else:  # it would import torch for its converters, and its best use has none installed
        sys.modules.update(
            {name: None for name in ("torch", "transformers") if name not in sys.modules}
        )
    from ctranslate2 import Generator
    from tokenizers import Tokenizer

    encoded = Tokenizer.from_file(f"{folder}/tokenizer.json").encode_batch(texts)
    workers = os.process_cpu_count() if DEVICE == "cpu" else 1
    peer = Generator(folder, DEVICE, compute_type="float32", inter_threads=workers, intra_threads=1)
    tokens = [["<|endoftext|>", *each.tokens] for each in encoded]
    results = peer.score_batch(tokens, max_batch_size=batch, batch_type="tokens")
    return [-sum(result.log_probs) / math.log(2) for result in results]


def translate2_pairs(path, model, batch):
    texts = [row[member] for row in read(path) for member in ("good", "bad")]
    return _translate2_sums(texts, model, batch)


def translate2_texts(path, model, batch):
    return _translate2_sums([row["text"] for row in read(path)], model, batch)


def plain_script(path, model, _):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model, local_files_only=True)
    network = AutoModelForCausalLM.from_pretrained(model, local_files_only=True)
    [row] = read(path)
    ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer(row["text"])["input_ids"]]])
    with torch.no_grad():
        return [network(ids, labels=ids).loss.item() * (ids.shape[1] - 1) / math.log(2)]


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
