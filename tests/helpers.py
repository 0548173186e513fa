"""What several test files need."""

import csv
import os
import re
import subprocess
import sys
from copy import deepcopy
from pathlib import Path

import torch
from pandas import DataFrame
from tokenizers import ByteLevelBPETokenizer, Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    BertTokenizer,
    BitsAndBytesConfig,
    GPT2Tokenizer,
    PreTrainedTokenizerFast,
    RobertaTokenizer,
)

import commonsense_lab
from commonsense_lab.models.classifiers import build_model
from commonsense_lab.models.layers import last_layer
from commonsense_lab.models.pretrained import Pretrained
from commonsense_lab.models.spec import ModelSpec
from data_utils.sources import SAMPLES
from modeling.task import TrainedTask

ROOT = Path(__file__).parent.parent
WIDTH = 32
VECTORS = ROOT / "tests/fixtures/vectors.txt"  # random numbers, for the commonest words of the sample
CLAIMS = DataFrame({"statement": ["Ice is cold.", "Fish can read.", "Cats bark."], "label": ["true", "false", "no"]})

# Every kind of checkpoint: its job, and its settings.
KINDS = {
    "statement": ("run_comve", {}),
    "pair": ("run_comve", {"input_format": "pair"}),
    "hidden-statement": ("run_comve", {"head": "hidden_states"}),
    "hidden-pair": ("run_comve", {"head": "hidden_states", "input_format": "pair"}),
    "reasons": ("run_comve", {"subtask": "b"}),
    "recurrent": ("run_comve", {"system": "han", "input_format": "pair", "vectors": VECTORS}),
    "svm": ("run_comve", {"system": "svm"}),
    "ensemble": ("run_comve", {"folds": 2}),
    "hidden-ensemble": ("run_comve", {"folds": 2, "head": "hidden_states", "input_format": "pair"}),
    "shared": ("run_mcscript", {"knowledge": ["conceptnet=sample", "triples=sample"]}),
    "joint": ("run_mcscript", {"layout": "joint", "pooling": "cls", "knowledge": ["triples=sample"]}),
}

SHAPES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.3}
LLAMA = {"intermediate_size": 32, "num_key_value_heads": 1, "max_position_embeddings": 300}
# Each causal family's settings, and the longest row in which it may read a tree.
CAUSAL_FAMILIES = {
    "gpt2": ({"max_position_embeddings": 300}, 300),
    "llama": (LLAMA, 300),
    "qwen2": (LLAMA, 300),
    "mistral": (LLAMA | {"sliding_window": 20}, 20),
    "bloom": ({}, 0),
    "mamba": ({"state_size": 4}, 0),
}
_WINDOW = {"head_dim": 16, "sliding_window": 24, "layer_types": ["sliding_attention", "full_attention"]}
_SEES = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "patch_size": 4}
_QWEN_SEES = {"hidden_size": 16, "intermediate_size": 16, "depth": 2, "num_heads": 2, "out_hidden_size": 32}
_ROPE = {"rope_type": "default", "rope_theta": 100.0}
# Each multimodal family's settings for text, and for images.
MULTIMODAL_FAMILIES = {
    "gemma3": (_WINDOW, _SEES | {"image_size": 64}),
    "gemma4": (
        _WINDOW | {"global_head_dim": 16, "hidden_size_per_layer_input": 4, "vocab_size_per_layer_input": 600},
        _SEES | {"num_key_value_heads": 2, "head_dim": 8, "position_embedding_size": 8},
    ),
    "mistral3": ({"model_type": "mistral", "head_dim": 16}, _SEES | {"model_type": "pixtral", "image_size": 16}),
    "qwen2_5_vl": ({"rope_parameters": _ROPE | {"mrope_section": [2, 3, 3]}}, _QWEN_SEES),
    "qwen3_5": (
        {"head_dim": 16, "layer_types": ["linear_attention", "full_attention"]}
        | {f"linear_{name}_head_dim": 8 for name in ("key", "value")}
        | {f"linear_num_{name}_heads": 2 for name in ("key", "value")},
        _QWEN_SEES | {"num_position_embeddings": 4},
    ),
}
# Short windows and few buckets, so that the sample's passages reach past both.
_NOT_LIKE_BERT = {
    "modernbert": {"local_attention": 16},
    "deberta-v2": {
        "relative_attention": True,
        "position_biased_input": False,
        "position_buckets": 16,
        "pos_att_type": ["p2c", "c2p"],
        "pooler_hidden_size": WIDTH,
        "pooler_dropout": 0,
    },
}


def sample_questions(split="validation"):
    return commonsense_lab.load_questions(SAMPLES / "questions")[split]


def sample_items(kind, split="test"):
    job, settings = KINDS[kind]
    if job == "run_mcscript":
        return commonsense_lab.load_questions("sample")[split]
    return commonsense_lab.load_comve("sample", settings.get("subtask", "a"))[split]


def save_tiny_encoder(family, folder):
    text = " ".join(file.read_text() for file in sorted(SAMPLES.rglob("*.*")))
    if family in ("roberta", "xlm-roberta", "mpnet", "gpt2"):
        learner = ByteLevelBPETokenizer()
        learner.train_from_iterator([text], 1500, special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"])
        folder.mkdir()
        _, merges = learner.save_model(str(folder))
        pairs = [tuple(line.split()) for line in Path(merges).read_text().splitlines()[1:]]
        tokenizer = (GPT2Tokenizer if family == "gpt2" else RobertaTokenizer)(vocab=learner.get_vocab(), merges=pairs)
    else:
        words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set(re.findall(r"\w+|[^\w\s]", text.lower())))]
        tokenizer = BertTokenizer(vocab={word: number for number, word in enumerate(words)})
    config = AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        hidden_size=WIDTH,
        num_hidden_layers=3,
        num_attention_heads=2,
        max_position_embeddings=258,
        pad_token_id=tokenizer.pad_token_id,
        initializer_range=0.2,  # large enough that a token which should not be seen changes the result
    )
    for name, value in config.to_dict().items():
        if "dropout" in name and isinstance(value, float):
            setattr(config, name, 0.0)
        elif name in ("intermediate_size", "hidden_dim", "embedding_size"):
            setattr(config, name, WIDTH)
    config.update(_NOT_LIKE_BERT.get(family, {}))
    if "roberta" in family:
        config.type_vocab_size = 1
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def save_tiny_causal_model(family, tokenizer_folder, folder):
    tokenizer = AutoTokenizer.from_pretrained(tokenizer_folder)
    config = AutoConfig.for_model(family, vocab_size=len(tokenizer), **SHAPES, **CAUSAL_FAMILIES[family][0])
    config.update({name: 0.0 for name in config.to_dict() if name.endswith("_pdrop")})
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def save_quantized(source, folder, bits, auto_class=AutoModelForCausalLM, **settings):
    """As people store such checkpoints: by transformers alone."""
    settings = BitsAndBytesConfig(**{f"load_in_{bits}bit": True}, **settings)
    auto_class.from_pretrained(source, quantization_config=settings, use_kernels=False).save_pretrained(folder)
    AutoTokenizer.from_pretrained(source).save_pretrained(folder)
    return folder


def tiny_tokenizer(template="<s> $A", texts=(), spans_words=False):
    """`template` says which tokens it adds. It learns from the sample and from `texts`."""
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=not spans_words)
    backend.decoder = decoders.ByteLevel()
    marks, alphabet = ["<pad>", "<s>", "</s>"], pre_tokenizers.ByteLevel.alphabet()
    learner = trainers.BpeTrainer(vocab_size=500, special_tokens=marks, initial_alphabet=alphabet, show_progress=False)
    backend.train_from_iterator([*sample_questions()["question"][:], *texts], learner)
    backend.post_processor = processors.TemplateProcessing(template, special_tokens=[("<s>", 1), ("</s>", 2)])
    return PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="<pad>", bos_token="<s>", eos_token="</s>")


def tiny_decoder(tokenizer, family="llama", **settings):
    tokens = {f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in ("pad", "bos", "eos")}
    settings = {"vocab_size": len(tokenizer)} | SHAPES | LLAMA | tokens | settings
    torch.manual_seed(0)
    if family not in MULTIMODAL_FAMILIES:
        return AutoModelForCausalLM.from_config(AutoConfig.for_model(family, **settings)).eval()
    text, vision = deepcopy(MULTIMODAL_FAMILIES[family])
    config = AutoConfig.for_model(family, text_config=settings | text, vision_config=vision)
    return AutoModelForImageTextToText.from_config(config).eval()


@torch.no_grad()
def plain_likelihood(model, given, scored):
    """Of the tokens `scored` after those `given`, in a pass over these alone."""
    logits = model(input_ids=torch.tensor([[*given, *scored[:-1]]]), use_cache=False).logits[0, len(given) - 1 :]
    return logits.log_softmax(-1)[range(len(scored)), scored].sum().item()


def save_tiny_encoder_decoder(family, tokenizer_folder, folder):
    """Its T5 is of the later kind, as FLAN-T5 is: the output layer is not the embeddings, and nothing is rescaled."""
    tokenizer = AutoTokenizer.from_pretrained(tokenizer_folder)
    tokens = {f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in ("pad", "eos", "bos")}
    sizes = {"d_kv": 16, "d_ff": 32, "num_layers": 2, "num_heads": 2, "dropout_rate": 0.0, "tie_word_embeddings": False}
    if family == "bart":
        layers = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
        sizes = {f"{half}_{name}": size for half in ("encoder", "decoder") for name, size in layers.items()}
        sizes |= {"dropout": 0.0, "init_std": 0.2, "max_position_embeddings": 256}
    start = tokenizer.eos_token_id if family == "bart" else tokenizer.pad_token_id
    settings = {"vocab_size": len(tokenizer), "d_model": WIDTH, "decoder_start_token_id": start, **tokens, **sizes}
    torch.manual_seed(0)
    model = AutoModelForSeq2SeqLM.from_config(AutoConfig.for_model(family, **settings))
    if family == "t5":
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight) / 5)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def fresh_pipeline(folder, task="mcscript", input_format="shared", summary="answer", graphs=(), max_length=256):
    """The pipeline of a model that has just been built, and was never saved."""
    start = Pretrained.open(folder)
    torch.manual_seed(0)
    model = build_model(ModelSpec(TrainedTask(task, input_format, max_length), summary, graphs), start)
    with torch.no_grad():
        last_layer(model).weight.normal_(std=0.3)
    return commonsense_lab.load_pipeline(model, start.tokenizer)


def probabilities(pipeline, items, batch_size=1):
    """Every candidate's probability, in the order of the items and of their candidates."""
    ranked = pipeline(items, top_k=None, batch_size=batch_size)
    return [choice["score"] for choices in ranked for choice in sorted(choices, key=lambda choice: choice["label"])]


def by_hand(share):
    """A share in percent, with a half rounded up as at school."""
    return f"{int(1000 * share + 0.5 + 1e-9) / 10}%"


def csv_rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def python(*arguments, cwd=ROOT, check=True, **environment):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env={**os.environ, **environment}, capture_output=True, text=True, input="")
    assert not check or done.returncode == 0, done.stderr[-4000:]
    return done
