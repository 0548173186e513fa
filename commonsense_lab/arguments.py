"""Every job's settings, with their defaults and help. It imports nothing heavy, so that `--help` answers at once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, get_args


@dataclass(frozen=True)
class Range:
    least: float
    below: float = inf
    most: float = inf


Count = Annotated[int, Range(1)]
Seed = Annotated[int, Range(0, 2**32)]
Length = Annotated[int, Range(8)]
Amount = Annotated[float, Range(0)]
Positive = Annotated[float, Range(1e-9)]
Share = Annotated[float, Range(0, 1)]


def bundled_recipes(job: str) -> dict[str, Path]:
    return {file.stem: file for file in sorted((Path(__file__).parent / "configs" / job).glob("*.yaml"))}


def flag(default: Any, help: str) -> Any:
    if isinstance(default, list):
        return field(default_factory=default.copy, metadata={"help": help, "action": "extend"})
    return field(default=default, metadata={"help": help})


Dtype = Literal["auto", "float32", "bfloat16", "float16"]
DTYPES = get_args(Dtype)
SPLIT_FLAGS = {"train": "do_train", "eval": "do_eval", "test": "do_predict"}
LORA_SETTINGS = ("lora_rank", "lora_alpha", "lora_dropout", "lora_target_modules")
# These do nothing in a run that trains nothing.
TRAINING_SETTINGS = (
    *("learning_rate", "num_train_epochs", "max_steps", "per_device_train_batch_size", "gradient_accumulation_steps"),
    *("warmup_steps", "weight_decay", "bf16", "attention_dropout", "frozen_layers", "layer_decay", "statement_loss"),
    *("calibrate", "reasons", "train_tasks", "pretrain_epochs", "pretrain_learning_rate", "pretrain_batch_size"),
    *("mixture", "true_sentences"),
    *("pretrain_length", "race", "race_selection", "selection_rule", "token_budget", "max_race_passages"),
    *LORA_SETTINGS,
)
# These say how a language model is asked, and do nothing for a trained classifier.
PROMPT_SETTINGS = (
    *("num_fewshot", "fewshot_seed", "apply_chat_template", "system_instruction", "answer_format", "rotate_choices"),
    "max_new_tokens",
)
SERVER_SETTINGS = ("base_url", "num_concurrent", "request_timeout", "max_retries")
DEFAULT_PROBED_MODEL = "google-bert/bert-base-uncased"
_KNOWLEDGE = "Each is KIND=PATH, where KIND is conceptnet, webchild, atomic or triples."
_DATA = "A file, a folder, an archive, a Hub data set, `sample`, or a known name: "
_TASKS = (
    "Each is a known NAME (`commonsense-lab tasks` lists them), NAME=PATH for your copy of it, or your own table, "
    "folder or YAML file, as PATH or NAME=PATH."
)
_STATEMENT_LOSS = "The weight of a loss on each statement alone, beside that on its group."
_BATCH_TOKENS = "Tokens in a batch of scoring: by default 2,048 on a CPU and 16,384 on a GPU. 0 counts items instead."
DEFAULT_CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DEFAULT_WRITER = "google/flan-t5-base"
_MODEL = "The folder or Hub id (ID@REVISION pins it) of a model or of a peft adapter, or the model/ of a finished run."


@dataclass(frozen=True)
class JobArguments:
    job: ClassVar[str]
    takes_several_models: ClassVar[bool] = False  # whether `model_name_or_path` may be a list, for `several_models.py`

    config: str | None = flag(None, "A YAML recipe: a file, or a bundled one's name. Flags override it.")
    output_dir: str | None = flag(None, "Where the results go. A script's default is runs/<job>.")
    overwrite: bool = flag(False, "Replace a finished run in the output folder.")
    seed: Seed = flag(42, "Seeds every random choice.")
    columns: list[str] = flag(
        [], "Your tables' names for our columns, each as OURS=THEIRS, such as label=gold. They apply to every table."
    )
    push_to_hub: bool = flag(False, "Upload the finished model, or a probe's scores. The token is taken from HF_TOKEN.")
    hub_model_id: str | None = flag(None, "The repository to upload to, as OWNER/NAME.")
    hub_private_repo: bool | None = flag(None, "Create the repository as private, and refuse one that is public.")

    @classmethod
    def implied_by(cls, chosen: Mapping[str, Any]) -> dict[str, Any]:
        """The defaults that depend on another setting."""
        return {}


@dataclass(frozen=True)
class ProbeArguments(JobArguments):
    job = "probe"

    data: str = flag("forbes", _DATA + "forbes, mcrae, cslb.")
    model_name_or_path: list[str] = flag(
        [], f"{_MODEL} Several are compared. Without one, and without --vectors: {DEFAULT_PROBED_MODEL}."
    )
    method: Literal["read", "ask", "both"] = flag(
        "read",
        "Fit a classifier to the model's vectors, or ask it for each sentence's plausibility. `both` does each, and "
        "joins the answer to the vector as one more feature.",
    )
    vectors: str | None = flag(None, "Word vectors to compare with: a text file, or glove840b, glove6b or fasttext.")
    join_vectors: bool = flag(False, "Also probe each encoder joined with the word vectors.")
    knowledge: list[str] = flag([], "Graphs to probe alone and joined with each encoder. " + _KNOWLEDGE)
    random_control: bool = flag(True, "Also score each encoder with random weights. It doubles the time.")
    exclude_objects: list[str] = flag([], "Leave out objects with these names, in which * stands for any text.")
    min_positives: Annotated[int, Range(2)] = flag(5, "Leave out attributes that fewer objects have.")
    max_attributes: Count | None = flag(None, "Probe only this many attributes, drawn by the seed.")
    sentences: Literal["full", "bare"] = flag("full", 'Write "A balloon deflates.", or just "balloon does deflate".')
    pooling: list[str] = flag(
        ["cls"],
        "One or more of cls (the first token, or a causal model's last), mean (of all tokens) and object (the mean "
        "of the object's tokens).",
    )
    layers: list[str] = flag(["last"], "`last`, `all`, or numbers, where 0 is the embeddings.")
    classifier: Literal["logistic", "svm"] = flag("logistic", "Logistic regression, or a linear SVM.")
    C: Positive = flag(100.0, "The inverse strength of the L2 penalty. The default suits vectors of unit length.")
    class_weight: Literal["balanced", "none"] = flag("balanced", "Weigh the two classes equally in each fit.")
    center: bool = flag(False, "Subtract the mean vector of an attribute's sentences.")
    normalize: bool = flag(True, "Scale each vector to unit length, after any centring.")
    fit_intercept: bool = flag(True, "Fit an intercept.")
    solver: Literal["fast", "device", "sklearn"] = flag(
        "fast",
        "`device` is the fast one on a GPU with float64. `sklearn` refits for each object: the same result, slowly.",
    )
    precision: Literal["auto", "fp32", "bf16"] = flag("auto", "The encoder's arithmetic. `auto` takes the faster.")
    batch_size: Count = flag(128, "If it is given, sentences are batched by this count, and not by their tokens.")
    batch_tokens: Annotated[int, Range(0)] | None = flag(None, _BATCH_TOKENS)
    cache: bool = flag(True, "Keep vectors and fits on disk, so that a stopped or changed run reuses them.")

    @classmethod
    def implied_by(cls, chosen: Mapping[str, Any]) -> dict[str, Any]:
        return {"batch_tokens": 0} if "batch_size" in chosen else {}


@dataclass(frozen=True)
class ModelArguments(JobArguments):
    """Fields that `TrainingArguments` has too are passed on to it. They stand here for a new default, or for help."""

    model_name_or_path: str = flag("FacebookAI/roberta-base", _MODEL)
    do_eval: bool = flag(False, "Score the dev split.")
    do_predict: bool = flag(False, "Predict the test split, and score it if it has labels.")
    label_base: Annotated[int, Range(0, most=1)] | None = flag(
        None, "Whether your files' labels count from 0 or from 1. By default from 0, unless that is in doubt."
    )
    max_eval_samples: Count | None = flag(None, "Use only the first N dev items.")
    max_predict_samples: Count | None = flag(None, "Predict only the first N items.")
    max_seq_length: Length = 0
    attention_dropout: Share | None = flag(None, "Replaces the encoder's own. On a CPU, 0 trains faster.")
    frozen_layers: Annotated[int, Range(0)] = flag(
        0, "Leave the embeddings and this many of the lowest layers untrained. Each then costs a third as much."
    )
    layer_decay: Annotated[float, Range(0, most=1)] = flag(
        1.0, "Each layer learns at this share of the rate of the layer above it."
    )
    learning_rate: Amount = flag(3e-5, "AdamW's peak rate. With --lora_rank, the default is ten times as high.")
    num_train_epochs: Positive = flag(3.0, "Passes over the training split.")
    per_device_train_batch_size: Count = flag(32, "Items (pairs, or questions) in a batch.")
    per_device_eval_batch_size: Count = flag(
        32, "The same, for writing, and for dev during training. If it is given, it holds for all scoring."
    )
    eval_batch_tokens: Annotated[int, Range(0)] | None = flag(None, _BATCH_TOKENS)
    gradient_accumulation_steps: Count = flag(1, "Batches in an update.")
    warmup_steps: Amount = flag(0.1, "Steps of warm-up, or a share of all steps if below 1.")
    weight_decay: Amount = flag(0.01, "AdamW's weight decay.")
    bf16: bool | None = flag(None, "Train in bfloat16. By default, only where that is faster.")
    dtype: Dtype = flag(
        "auto",
        "The precision of the weights. `auto` is float32 for full training, and the stored one for LoRA and for a "
        "finished model. run_tasks.py scores a language model in its stored one if the device is fast in that.",
    )
    attn_implementation: Literal[
        "auto", "eager", "sdpa", "flex_attention", "flash_attention_2", "flash_attention_3"
    ] = flag("auto", "The attention kernel. By default, transformers chooses.")
    load_in_4bit: bool = flag(
        False, "Hold the weights in 4 bits, to score the model or to train it with --lora_rank. It needs bitsandbytes."
    )
    lora_rank: Count | None = flag(
        None, "Freeze the model, and train its head and low-rank adapters of this rank. 8 or 16 is usual."
    )
    lora_alpha: Positive | None = flag(None, "Scales an adapter by this over its rank. By default, twice the rank.")
    lora_dropout: Share = flag(0.0, "Dropout on the adapters' input.")
    lora_target_modules: list[str] = flag(
        [], "The layers to adapt, such as q_proj v_proj. By default, all linear ones."
    )
    hub_space: str | None = flag(None, "A Space that serves this model, as OWNER/NAME. The card links to it.")

    @classmethod
    def implied_by(cls, chosen: Mapping[str, Any]) -> dict[str, Any]:
        by_items = {"eval_batch_tokens": 0} if "per_device_eval_batch_size" in chosen else {}
        return by_items | ({"learning_rate": 3e-4} if chosen.get("lora_rank") else {})


@dataclass(frozen=True)
class TrainerArguments(ModelArguments):
    do_train: bool = flag(False, "Train. With no --do_ flag, a run does all that the model and the data allow.")
    max_train_samples: Count | None = flag(None, "Use only the first N training items.")
    int8: bool = flag(False, "On a CPU, score dev and test in 8-bit arithmetic: faster, but it changes some choices.")
    compare: list[str] = flag(
        [], "Run each of these configs, and test it against the first. --config and the flags override each one."
    )
    seeds: list[Seed] = flag([], "Repeat the run, or each config of --compare, with these seeds.")


@dataclass(frozen=True)
class PretrainingArguments(ModelArguments):
    """For pretraining on selected text."""

    selection_rule: Literal["bm25", "stem"] = flag(
        "bm25", "Rank passages for each attribute, or keep any with a stem in common, as in the paper."
    )
    token_budget: Positive | None = flag(
        None, "Tokens to select, or a share of the corpus if below 1. By default 0.1 for bm25, and no limit for stem."
    )
    pretrain_epochs: Count = flag(1, "Passes over the text.")
    pretrain_learning_rate: Amount = flag(5e-5, "AdamW's peak rate in pretraining.")
    pretrain_batch_size: Count = flag(32, "Sequences in a batch, on each device.")
    pretrain_length: Length = flag(128, "Tokens in a sequence, at most.")
    stages_dir: str | None = flag(None, "Where the stages are kept. By default, stages/ in the output folder.")


@dataclass(frozen=True)
class PlaceArguments:
    """Where a model runs that is scored and not trained: on a server, or spread over several devices."""

    base_url: str | None = flag(
        None, "A server that speaks OpenAI's protocol, such as http://127.0.0.1:8000/v1. Its key is OPENAI_API_KEY."
    )
    num_concurrent: Count = flag(8, "Requests that the server is sent at the same time.")
    request_timeout: Positive = flag(300.0, "Seconds to wait for one reply.")
    max_retries: Annotated[int, Range(0)] = flag(5, "How often a request that failed is sent again.")
    device_map: Literal["auto"] | None = flag(
        None, "`auto` spreads a model that is too large for one device over all GPUs, the memory and the disk."
    )
    max_memory: list[str] = flag([], "With --device_map, the most that a device may hold, as in 0=20GiB cpu=60GiB.")


@dataclass(frozen=True)
class TasksArguments(PlaceArguments, TrainerArguments):
    job = "tasks"
    takes_several_models = True

    model_name_or_path: str = flag(
        "FacebookAI/roberta-base",
        f"{_MODEL} Without --do_train, a model that is not finished must be a causal or masked language model, or T5. "
        "Several are scored in turn, and ranked. With --base_url, it is the name that the server knows.",
    )
    do_train: bool = flag(False, "Train one scorer of statements on a mixture of tasks, and score dev.")
    do_eval: bool = flag(
        False, "Score the dev splits. With no --do_ flag, dev and test are scored if they have labels."
    )
    do_predict: bool = flag(False, "Predict the test splits, and score those that have labels.")
    label_base: Annotated[int, Range(0, most=1)] | None = flag(
        None, "Whether the labels of the tasks that you give by a path count from 0 or from 1."
    )
    max_train_samples: Count | None = flag(None, "Use only the first N training items of each task.")
    max_eval_samples: Count | None = flag(None, "Use only the first N dev items of each task.")
    max_predict_samples: Count | None = flag(None, "Use only the first N test items of each task.")
    max_seq_length: Length = flag(
        None, "Longer inputs lose their start, and are counted. By default, the model's limit."
    )
    tasks: list[str] = flag([], f"What to score. {_TASKS}")
    train_tasks: list[str] = flag(
        [], "What --do_train trains on. By default, those of --tasks that have a train split."
    )
    mixture: Amount = flag(
        0.0, "For each training item, add so many pairs of a true and a false everyday statement, from public sets."
    )
    true_sentences: Amount = flag(
        0.15, "For each pair of the mixture, add so many sentences of stories. More make a judge reject fewer of those."
    )
    num_fewshot: Annotated[int, Range(0)] = flag(0, "Show a causal model this many solved items before each one.")
    fewshot_seed: Seed = flag(1234, "Draws those items. The default draws the ones that lm-evaluation-harness does.")
    apply_chat_template: bool | None = flag(
        None,
        "Ask in the model's chat template, with shots as turns. By default, only a server that writes is asked so.",
    )
    system_instruction: str | None = flag(None, "The system's turn of a chat, or else the text that opens each prompt.")
    answer_format: Literal["auto", "cloze", "letter", "generate"] = flag(
        "auto",
        "`cloze` compares the likelihoods of the choices' words. `letter` lists the choices, and compares those of "
        "their letters. `generate` lists them, and reads the answer from what the model writes. `auto` is cloze, or "
        "generate for a server that gives no likelihoods.",
    )
    rotate_choices: bool = flag(False, "With letter or generate, also ask with the choices in every rotation.")
    max_new_tokens: Count = flag(1024, "With generate, the most tokens in a reply, its thinking included.")
    statement_loss: Amount = flag(0.5, _STATEMENT_LOSS)
    calibrate: bool = flag(True, "Fit the probability of a single statement on the trained tasks' dev splits.")


@dataclass(frozen=True)
class AuditArguments(PlaceArguments, JobArguments):
    job = "audit"
    takes_several_models = True

    model_name_or_path: str = flag(
        DEFAULT_CHAT_MODEL,
        f"{_MODEL} Several are set side by side. With --base_url, it is the name that the server knows.",
    )
    knowledge: list[str] = flag(
        [],
        "The facts; by default, public ones. Each is statements=PATH for your own sentences, an audit's folder or "
        "beliefs.csv, a known name such as coda, or KIND=PATH, where KIND is triples, norms, conceptnet, atomic or "
        "webchild.",
    )
    max_facts: Count | None = flag(
        None, "Ask only so many, drawn by the seed. By default all of yours, and 2,000 public ones."
    )
    templates: list[str] = flag([], "How to word a relation, each as in 'treats={head} treats {tail}.'")
    exclude_relations: list[str] = flag([], "Relations that are not asked.")
    writer: str | None = flag(
        None, "A chat model that writes the counterparts, denials and questions that no rule gives."
    )
    writer_url: str | None = flag(None, "The server of --writer, if it is served. Its key is OPENAI_API_KEY.")
    apply_chat_template: bool | None = flag(
        None, "Ask the questions as a chat. By default, if the model has a template."
    )
    system_instruction: str | None = flag(
        None, "The system's turn of a chat, or else the text that opens each question."
    )
    max_new_tokens: Count = flag(1024, "The most tokens in a reply of a served model, or of one that always thinks.")
    dtype: Dtype = flag("auto", "The precision of the weights. `auto` is the stored one, if the device is fast in it.")
    load_in_4bit: bool = flag(False, "Hold the weights in 4 bits. It needs bitsandbytes.")
    eval_batch_tokens: Count | None = flag(None, "Tokens in a batch: by default 2,048 on a CPU and 8,192 on a GPU.")


@dataclass(frozen=True)
class OneTaskArguments(TrainerArguments):
    data: str = ""
    predict_file: str | None = flag(None, "Predict this file instead of the test split.")


@dataclass(frozen=True)
class ComveArguments(OneTaskArguments):
    job = "comve"

    data: str = flag("comve", _DATA + "comve.")
    max_seq_length: Length = flag(128, "Longer inputs are cut, and counted.")
    subtask: Literal["a", "b", "c"] = flag(
        "a",
        "a: which statement is against common sense? b: for which reason? c: write that reason. For c, the default "
        f"model is {DEFAULT_WRITER}, and the default --learning_rate is 1e-4.",
    )
    input_format: Literal["statement", "pair"] = flag(
        "statement", "Score each statement alone, or the two joined as in the paper."
    )
    head: Literal["plain", "hidden_states"] = flag(
        "plain", "The stock classifier, or the paper's: the pooled output with the last two layers' first token."
    )
    system: Literal["encoder", "zero_shot", "svm", "bilstm_cnn", "han", "attention"] = flag(
        "encoder",
        "Fine-tune the model, use it without training, or train one of the paper's baselines. `zero_shot` takes the "
        "model's own likelihood, or for subtask C prompts it.",
    )
    vectors: str | None = flag(None, "The recurrent baselines' word vectors: a text file, or fasttext or glove840b.")
    recurrent_size: Count = flag(128, "Their units in each direction, and their filters of each width.")
    folds: Count = flag(1, "Train this many models, each without a stratified part of train, and average them.")
    statement_loss: Amount = flag(0.5, "The weight of a loss on each statement alone, beside that on its pair.")
    calibrate: bool = flag(True, "Fit the probability of a single statement on dev, and fold that into the head.")
    reasons: bool = flag(
        False, "Subtask A: add each training item's right reason, from B, as one more sound statement."
    )
    prompt: str | None = flag(
        None, "Subtask C: what the model reads, with {statement} in it. By default, one that suits the kind of model."
    )
    num_beams: Count | None = flag(None, "Subtask C: 1 is greedy. By default a finished model's own, or else 4.")
    max_new_tokens: Annotated[int, Range(2)] | None = flag(
        None, "Subtask C: the most tokens in a reason. By default a finished model's own, or else 48."
    )
    judge: str | None = flag(
        None, "Subtask C: a model of subtask B, which is asked whether a written reason beats its item's wrong ones."
    )

    @classmethod
    def implied_by(cls, chosen: Mapping[str, Any]) -> dict[str, Any]:
        if chosen.get("subtask") != "c":
            return super().implied_by(chosen)
        return {"model_name_or_path": DEFAULT_WRITER, "learning_rate": 1e-3 if chosen.get("lora_rank") else 1e-4}


@dataclass(frozen=True)
class McscriptArguments(OneTaskArguments, PretrainingArguments):
    job = "mcscript"

    data: str = flag("mcscript2", _DATA + "mcscript2, mcscript1, race.")
    max_seq_length: Length = flag(450, "Tokens of a passage, a question and an answer. Passages are cut to fit.")
    layout: Literal["shared", "joint"] = flag(
        "shared", "Encode a passage once for all its questions, or again with every answer as in the paper."
    )
    passages: bool = flag(True, "`false` is a control: the model reads only the question and the answers.")
    pooling: Literal["answer", "cls"] = flag(
        "answer", "An answer's vector: the mean of its tokens, or the pooled first token as in the paper."
    )
    knowledge: list[str] = flag([], "Graphs for the knowledge branch. " + _KNOWLEDGE)
    shuffle_relations: bool = flag(False, "A control: deal each graph's relations out to its edges at random.")
    push_triples: bool = flag(False, "Let --push_to_hub upload the index of your own triples.")
    probe_dir: str | None = flag(
        None, "A finished probe, which names the weak attributes. The report plots accuracy against its scores."
    )
    probe_data: str | None = flag(
        None, "The norms that the loop probes on. By default those of --probe_dir, or forbes."
    )
    probe_config: str | None = flag(None, "A recipe of run_probe.py for the loop's probes.")
    probe_again: bool = flag(True, "Probe after pretraining on selected text, and after as much random text.")
    race: str | None = flag(
        None, "Pretrain on this corpus first: `race`, a folder of plain text, a table of texts, or `sample`."
    )
    race_selection: Literal["selected", "random", "all"] = flag(
        "selected", "The passages that touch the weak attributes, as many tokens at random, or the whole corpus."
    )
    weak_attributes: Count = flag(20, "Select text for this many deficient attributes, the weakest first.")
    max_race_passages: Count | None = flag(None, "Use only this many of the corpus's passages, a fixed random draw.")


@dataclass(frozen=True)
class MendArguments(PretrainingArguments):
    job = "mend"

    model_name_or_path: str = flag(
        "FacebookAI/roberta-base", f"{_MODEL} With --method beliefs, the default is {DEFAULT_CHAT_MODEL}."
    )
    method: Literal["beliefs", "facts", "selected_text"] | None = flag(
        None,
        "`beliefs` corrects what a language model has wrong, and gives you that model back. `facts` trains a scorer "
        "of statements. `selected_text` pretrains on passages of --corpus, as Da and Kasai did. By default `beliefs` "
        "for a causal model without --data, and otherwise `facts`.",
    )
    preserve: list[str] = flag(
        [], "beliefs: your own text, on which the model must not change: files or folders of text, or tables."
    )
    max_drift: Positive = flag(
        0.08, "beliefs: no step is kept that moves held-out text further, as KL divergence in nats for each token."
    )
    teach_known: bool = flag(False, "beliefs: also teach the facts that the model completes rightly already.")
    apply_chat_template: bool | None = flag(
        None, "beliefs: ask and teach questions as a chat. By default, if the model has a template."
    )
    system_instruction: str | None = flag(None, "beliefs: the system's turn that your own chats will have.")
    writer: str | None = flag(
        None, "beliefs: a chat model that writes the counterparts, denials and questions that no rule gives."
    )
    writer_url: str | None = flag(None, "The server of --writer, if it is served. Its key is OPENAI_API_KEY.")
    base_url: str | None = flag(None, "A served model cannot be mended, so this is refused.")
    data: str | None = flag(None, f"Norms, on which the gaps are found and measured. {_DATA}forbes, mcrae, cslb.")
    min_positives: Annotated[int, Range(2)] = flag(5, "Leave out attributes that fewer objects have.")
    max_attributes: Count | None = flag(None, "Measure only this many attributes, drawn by the seed.")
    weak_attributes: Count = flag(20, "How many of the weakest attributes count as gaps. At most half of all do.")
    tasks: list[str] = flag([], f"Benchmarks to score before and after. Nothing is trained on them. {_TASKS}")
    do_eval: bool = flag(
        False, "Score the dev splits. With no --do_ flag, dev and test are scored if they have labels."
    )
    do_predict: bool = flag(False, "Score the test splits.")
    max_eval_samples: Count | None = flag(None, "Use only the first N dev items of each task.")
    max_predict_samples: Count | None = flag(None, "Use only the first N test items of each task.")
    controls: Literal["all", "first", "none"] = flag(
        "all",
        "With beliefs, the one control is plain fine-tuning. Otherwise the first is taught shuffled truth, or random "
        "text, and the second as many facts at random. Each of those takes as long as the mending.",
    )
    knowledge: list[str] = flag(
        [],
        "The facts. Each is an audit's folder, or KIND=PATH, where KIND is conceptnet, atomic, webchild or norms, or "
        "statements or triples for your own. With beliefs, any that the audit takes, and by default its public ones.",
    )
    templates: list[str] = flag([], "How to word a relation, each as in 'treats={head} treats {tail}.'")
    exclude_relations: list[str] = flag([], "Relations that are not taught.")
    max_facts: Count = flag(
        20_000,
        "Teach at most this many facts, those about the weak attributes first. With beliefs, audit this many: by "
        "default all of yours, and 2,000 public ones.",
    )
    held_out_objects: Share = flag(
        0.2, "No fact about this share of the norms' objects is taught, except from your own triples."
    )
    fact_candidates: Count = flag(
        2, "Try the model on this many facts for each that is taught, and prefer those that it gets wrong."
    )
    contrast_candidates: Count = flag(
        1, "Draw this many false statements for each that is taught, and prefer those that the model believes."
    )
    statement_loss: Amount = flag(0.5, _STATEMENT_LOSS)
    learning_rate: Amount = flag(
        3e-5,
        "AdamW's peak rate. For under 3,200 facts, the default is 0.04 over the model's width. With --lora_rank, it is "
        "ten times as high. With beliefs, it is Muon's: 0.004, or 0.0008 for a masked model.",
    )
    num_train_epochs: Positive | None = flag(  # type: ignore[assignment]
        None,
        "Passes over the facts. By default one, but under 3,200 facts are taught until they are known. With beliefs, "
        "the default is until they hold, and at most 8.",
    )
    per_device_train_batch_size: Count = flag(32, "Facts in a batch, each with its false statements. With beliefs, 4.")
    max_seq_length: Length = flag(
        None, "Longer inputs lose their start, and are counted. By default, the model's limit."
    )
    corpus: str | None = flag(
        None, "The text to select from: `race`, a folder of plain text, a table of texts, or `sample`."
    )
    max_passages: Count | None = flag(None, "Use only this many of the corpus's passages, a fixed random draw.")

    @classmethod
    def implied_by(cls, chosen: Mapping[str, Any]) -> dict[str, Any]:
        if chosen.get("method") != "beliefs":
            return super().implied_by(chosen)
        return super().implied_by(chosen) | {
            "model_name_or_path": DEFAULT_CHAT_MODEL,
            "max_facts": None,
            "lora_rank": 16,
            "learning_rate": 4e-3,
            "weight_decay": 0,
            "warmup_steps": 0.05,
            "per_device_train_batch_size": 4,
        }
