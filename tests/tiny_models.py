"""Small models with random weights, saved by transformers and sentence-transformers themselves."""

import string

import tokenizers
import torch
import transformers as tf

CORPUS = [
    "The blue hat near this lamp is lovely. This red ball is in the book store.",
    "They saw the hot dog, and the cats sleep. She bought a magenta pomegranate today!",
] * 3
SIZE = {
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "initializer_range": 0.2,
}
WINDOW = 48


def _wordpiece():
    words = sorted(
        {word.strip(".,!").lower() for line in CORPUS for word in line.split()} - {"pomegranate"}
    )
    letters = string.ascii_lowercase + string.digits
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *string.punctuation]
    vocabulary = dict.fromkeys([*vocabulary, *(f"##{letter}" for letter in letters), *words])
    return tf.BertTokenizer(vocab={token: index for index, token in enumerate(vocabulary)})


def _byte_level(frame=None, specials=("<|endoftext|>",), **settings):
    backend = tokenizers.ByteLevelBPETokenizer(trim_offsets=True)
    backend.train_from_iterator(
        CORPUS, vocab_size=330, special_tokens=list(specials), show_progress=False
    )
    if frame:
        backend.post_processor = tokenizers.processors.TemplateProcessing(
            frame, special_tokens=[(token, n) for n, token in enumerate(specials)]
        )
    whole = tokenizers.Tokenizer.from_str(backend.to_str())
    return tf.PreTrainedTokenizerFast(tokenizer_object=whole, eos_token=specials[0], **settings)


def _for_chat(end):
    """Its bos_token opens each turn."""
    template = "{% for m in messages %}<turn>{{ m.role }}\n{{ m.content }}\n{% endfor %}"
    return _byte_level(specials=(end, "<turn>"), bos_token="<turn>", chat_template=template)


def _with_start(**options):
    return _byte_level(bos_token="<|endoftext|>", **options)


def _unigram(kind, specials):
    pieces = ["▁", *string.ascii_letters, *string.punctuation, "▁the", "▁blue", "▁hat", "▁is"]
    return kind(vocab=[(token, 0.0) for token in specials] + [(piece, -2.0) for piece in pieces])


def _for_chat_as_llama_2():
    tokenizer = _unigram(tf.XGLMTokenizer, ["<s>", "<pad>", "</s>", "<unk>"])
    tokenizer.chat_template = "<s>[Q] {{ messages[0].content }} [A] {{ messages[1].content }}</s>"
    return tokenizer


def _bert(kind=tf.BertForMaskedLM, inner=64):
    tokenizer = _wordpiece()
    config = tf.BertConfig(
        vocab_size=len(tokenizer), intermediate_size=inner, max_position_embeddings=WINDOW, **SIZE
    )
    return kind(config), tokenizer


def _decoder(config_kind, tokenizer, **settings):
    config = config_kind(
        vocab_size=len(tokenizer),
        bos_token_id=0,
        eos_token_id=0,
        pad_token_id=None,
        **SIZE,
        **settings,
    )
    return tf.AutoModelForCausalLM.from_config(config), tokenizer


def _xlnet():
    tokenizer = _unigram(
        tf.XLNetTokenizer, ["<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>"]
    )
    config = tf.XLNetConfig(
        vocab_size=len(tokenizer),
        d_model=32,
        n_layer=3,
        n_head=4,
        d_inner=64,
        initializer_range=0.2,
    )
    return tf.XLNetLMHeadModel(config), tokenizer


def _t5():
    tokenizer = _unigram(
        lambda vocab: tf.T5Tokenizer(vocab=vocab, extra_ids=0), ["<pad>", "</s>", "<unk>"]
    )
    config = tf.T5Config(
        vocab_size=len(tokenizer), d_model=32, d_kv=8, d_ff=64, num_layers=2, num_heads=4
    )
    config.decoder_start_token_id = 0
    return tf.T5ForConditionalGeneration(config), tokenizer


def _bart():
    tokenizer = _byte_level("<s> $A </s>", ("<s>", "<pad>", "</s>"), bos_token="<s>")
    sizes = {"layers": 2, "attention_heads": 4, "ffn_dim": 64}
    config = tf.BartConfig(
        vocab_size=len(tokenizer),
        d_model=32,
        init_std=0.2,
        max_position_embeddings=WINDOW,
        **{f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()},
    )
    return tf.BartForConditionalGeneration(config), tokenizer


def _clip():
    letters = string.ascii_lowercase + string.punctuation
    tokens = [
        *letters,
        *(letter + "</w>" for letter in letters),
        "<|startoftext|>",
        "<|endoftext|>",
    ]
    tokenizer = tf.CLIPTokenizer(
        vocab={token: index for index, token in enumerate(tokens)}, merges=[]
    )
    ends = {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id}
    config = tf.CLIPConfig(
        text_config={"vocab_size": len(tokenizer), "intermediate_size": 64, **ends, **SIZE},
        vision_config={"image_size": 8, "patch_size": 4, "intermediate_size": 64, **SIZE},
        projection_dim=20,
    )
    return tf.CLIPModel(config), tokenizer


_LLAMA = {"intermediate_size": 64, "num_key_value_heads": 2, "max_position_embeddings": 256}
_GEMMA = _LLAMA | {"head_dim": 8, "query_pre_attn_scalar": 1}
BUILDERS = {
    "bert": _bert,
    "wide-bert": lambda: _bert(inner=8192),
    "headless-bert": lambda: _bert(tf.BertModel),
    "gpt2": lambda: _decoder(tf.GPT2Config, _with_start(), n_positions=WINDOW),
    "gpt2-no-start": lambda: _decoder(tf.GPT2Config, _byte_level(), n_positions=WINDOW),
    "llama": lambda: _decoder(
        tf.LlamaConfig, _with_start(frame="<|endoftext|> $A", padding_side="left"), **_LLAMA
    ),
    "sliding-window": lambda: _decoder(
        tf.MistralConfig, _with_start(), sliding_window=12, **_LLAMA
    ),
    "alibi": lambda: _decoder(
        tf.BloomConfig, _byte_level(specials=("</s>", "<s>"), bos_token="<s>")
    ),
    "xglm": lambda: _decoder(
        tf.XGLMConfig, _unigram(tf.XGLMTokenizer, ["<s>", "<pad>", "</s>", "<unk>"]), ffn_dim=64
    ),
    "chat": lambda: _decoder(tf.LlamaConfig, _for_chat("<|endoftext|>"), **_LLAMA),
    "chat-only": lambda: _decoder(tf.LlamaConfig, _for_chat("</s>"), **_LLAMA),
    "chat-sentencepiece": lambda: _decoder(tf.LlamaConfig, _for_chat_as_llama_2(), **_LLAMA),
    "appends-end": lambda: _decoder(
        tf.LlamaConfig, _with_start(frame="$A <|endoftext|>"), **_LLAMA
    ),
    "capped": lambda: _decoder(
        tf.Gemma2Config, _with_start(), attn_logit_softcapping=0.5, **_GEMMA
    ),
    "bidirectional-gemma": lambda: _decoder(
        tf.Gemma3TextConfig, _with_start(), use_bidirectional_attention=True, **_GEMMA
    ),
    "bidirectional-gemma2": lambda: _decoder(
        tf.Gemma2Config, _with_start(), use_bidirectional_attention=True, **_GEMMA
    ),
    "bidirectional-llama": lambda: _decoder(
        tf.LlamaConfig, _with_start(), is_causal=False, **_LLAMA
    ),
    "mamba": lambda: _decoder(tf.MambaConfig, _with_start(), state_size=4),
    "rwkv": lambda: _decoder(tf.RwkvConfig, _with_start()),
    "classifier": lambda: (
        tf.GPT2ForSequenceClassification(BUILDERS["gpt2"]()[0].config),
        _with_start(),
    ),
    "xlnet": _xlnet,
    "t5": _t5,
    "bart": _bart,
    "clip": _clip,
}


class Workshop:
    def __init__(self, folder):
        self.folder = folder

    def __call__(self, name):
        path = self.folder / name
        if not path.exists():
            torch.manual_seed(0)
            for part in BUILDERS[name]():
                part.save_pretrained(path)
        return str(path)

    def sentence_model(self, name, pooling="mean", include_prompt=True, base="bert"):
        """A model with a Dense layer, a norm and a default prompt."""
        from sentence_transformers import SentenceTransformer
        from sentence_transformers.sentence_transformer import modules

        torch.manual_seed(0)
        pooled = modules.Pooling(32, pooling, include_prompt=include_prompt)
        stack = [
            modules.Transformer(self(base), max_seq_length=40),
            pooled,
            modules.Dense(pooled.get_embedding_dimension(), 24),
            modules.LayerNorm(24),
            modules.Dense(24, 16, activation_function=torch.nn.GELU(), use_residual=True),
            modules.Normalize(),
        ]
        prompts = {"prompts": {"query": "the book: "}, "default_prompt_name": "query"}
        SentenceTransformer(modules=stack, device="cpu", **prompts).save(
            str(self.folder / name), create_model_card=False
        )
        return str(self.folder / name)
