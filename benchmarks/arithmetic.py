"""The operations in the matrix products that a job needs. Work that could be shared counts once."""

from benchmarks.peer_jobs import ROLES


class _Model:
    """A transformer whose blocks have an inner layer four times as wide as their states."""

    def __init__(self, name):
        from transformers import AutoConfig, AutoTokenizer

        config = AutoConfig.from_pretrained(name)
        self._tokenizer = AutoTokenizer.from_pretrained(name)
        self.depth, size = config.num_hidden_layers, config.hidden_size
        self.token = 24 * size**2  # in one block
        self.keys_and_values = 4 * size**2
        self.pair = 4 * size  # one token's attention to another, in one block
        self.head = 2 * size * config.vocab_size

    def split(self, texts):
        return self._tokenizer(list(set(texts)))["input_ids"]

    def whole(self, length, blocks):
        return blocks * length * (self.token + length * self.pair)


def of_vectors(rows, name):
    model = _Model(name)
    sequences = set(map(tuple, model.split(row[role] for row in rows for role in ROLES)))
    return sum(model.whole(len(ids), model.depth) for ids in sequences)


def of_causal_scores(rows, name):
    """Each distinct opening is read once, and predicts what follows it."""
    model = _Model(name)
    texts = (row[field] for row in rows for field in ("text", "good", "bad") if field in row)
    openings = {tuple(ids[:stop]) for ids in model.split(texts) for stop in range(len(ids))}
    attention = sum(len(opening) + 1 for opening in openings) * model.pair
    return model.depth * (len(openings) * model.token + attention) + len(openings) * model.head


def of_masked_scores(rows, name):
    """One pass a token, whose last block gives one state."""
    model = _Model(name)

    def one_pass(length):
        last = (length - 1) * model.keys_and_values + model.token + length * model.pair
        return model.whole(length, model.depth - 1) + last + model.head

    return sum((len(ids) - 2) * one_pass(len(ids)) for ids in model.split(r["text"] for r in rows))
