"""Load a checkpoint's config, tokenizer and network through transformers, or say why not."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from probeline.errors import ProbelineError
from probeline.seeds import generator


@contextmanager
def _explained() -> Iterator[None]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except (ProbelineError, MemoryError):
        raise
    except Exception as error:  # each file format has errors of its own
        cause = str(error).strip().partition("\n")[0][:300]
        raise ProbelineError(
            f"transformers cannot load it ({type(error).__name__}: {cause}). "
            "Check that its config, tokenizer and weights are whole."
        ) from error


def load_config(folder: Path, remote_code: bool = False) -> Any:
    with _explained():
        written = json.loads((folder / "config.json").read_bytes())
        # Some checkpoints name a known type, and mean their own code.
        classes = [str(name).rpartition(".")[2] for name in written.get("auto_map", {}).values()]
        known = written.get("model_type") in transformers.CONFIG_MAPPING
        if classes and not remote_code and not (known and all(hasattr(transformers, name) for name in classes)):
            raise ProbelineError(
                "it comes with code of its own, which would run with your rights. "
                "Read that, and then give the model `trust_remote_code: true`."
            )
        return transformers.AutoConfig.from_pretrained(folder, trust_remote_code=remote_code)


def load_tokenizer(folder: Path, remote_code: bool = False) -> Any:
    with _explained():
        return transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=remote_code)


def _is_seq2seq(config: Any) -> bool:
    seq2seq = type(config) in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING
    return bool(getattr(config, "is_encoder_decoder", False) or (seq2seq and not getattr(config, "is_decoder", False)))


def kind_of(config: Any) -> str:
    """`masked`, `causal`, or `encoder` for one that predicts no words, such as T5's."""
    own = getattr(config, "auto_map", None) or {}
    if _is_seq2seq(config):
        return "encoder"
    masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING or "AutoModelForMaskedLM" in own
    if masked and not getattr(config, "is_decoder", False):
        return "masked"
    return (
        "causal"
        if type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING or "AutoModelForCausalLM" in own
        else "encoder"
    )


def classes_of(config: Any) -> list[str] | None:
    """Those of a model that gives a text exactly one of several."""
    named = any(name.endswith("ForSequenceClassification") for name in config.architectures or [])
    single = named and config.num_labels > 1 and config.problem_type in (None, "single_label_classification")
    if single and kind_of(config) != "encoder":
        return [str(config.id2label[place]) for place in range(config.num_labels)]
    return None


def predicts_words(config: Any) -> bool:
    """Transformers would give a model for another task a language-model head that is random or stale."""
    tasks = ("Classification", "QuestionAnswering", "MultipleChoice")
    return kind_of(config) != "encoder" and not any(name.endswith(tasks) for name in config.architectures or [])


def loader_of(config: Any) -> Any:
    if classes_of(config):
        return transformers.AutoModelForSequenceClassification
    if (kind := kind_of(config)) != "encoder":
        return transformers.AutoModelForMaskedLM if kind == "masked" else transformers.AutoModelForCausalLM
    alone = type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
    return transformers.AutoModelForTextEncoding if alone else transformers.AutoModel


def load_network(
    loader: Any, folder: Path, config: Any, dtype: str, random_seed: int | None, remote_code: bool
) -> tuple[Any, bool]:
    """The network, and whether its head is whole. Any other weight that the checkpoint lacks is an error."""
    options, missing = {"dtype": getattr(torch, dtype), "trust_remote_code": remote_code}, []
    with _explained():
        if random_seed is None:
            # On a GPU it would fetch kernels from the hub: code that no record names, and no offline node has.
            whole, report = loader.from_pretrained(folder, output_loading_info=True, use_kernels=False, **options)
            missing = sorted(report["missing_keys"])
        else:
            with torch.random.fork_rng(devices=[]):
                torch.manual_seed(int(generator(random_seed, "random model").integers(2**63)))
                whole = loader.from_config(config, **options)
    network = whole.get_encoder() if loader is transformers.AutoModel and _is_seq2seq(config) else whole
    # A head that the checkpoint claims to have is needed too.
    needed = network if type(whole).__name__ in (config.architectures or []) else network.base_model
    own, weights = {id(one) for one in needed.state_dict(keep_vars=True).values()}, whole.state_dict(keep_vars=True)
    if lacking := [key for key in missing if id(weights.get(key)) in own]:
        raise ProbelineError(
            f"its checkpoint lacks {len(lacking)} weights, such as {lacking[0]}, which would be random. "
            "Save the whole model with save_pretrained."
        )
    return network, not missing
