"""Load a checkpoint's config, tokenizer and network through transformers, or say why not."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

import accelerate
import torch
import transformers
from transformers.utils import import_utils

from probeline.errors import ProbelineError
from probeline.files import temporary_folder
from probeline.models.placing import spreading
from probeline.seeds import generator

# With `kernels` installed, transformers fetches code from the hub that no record names and no offline node has.
# Importing some architectures, such as GPT-Neo, does so whatever the switch says.
os.environ["USE_HUB_KERNELS"] = "NO"
import_utils.is_flash_attn_kernel_fallback_available = lambda fa_version: False


_DENOISERS = ("t5", "mt5", "umt5", "bart")
"""The encoder-decoders that were trained to restore their input. A translator's decoder could not be fed the text."""
_WITH_DECODER = ("ForConditionalGeneration", "WithLMHeadModel", "BartModel")
SEES_AHEAD = "its head predicts the next token, but its attention lets each token see the later ones"


@contextmanager
def explained(
    failure: str = "transformers cannot load it", fix: str = "Check that its config, tokenizer and weights are whole."
) -> Iterator[None]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except (ProbelineError, MemoryError, torch.OutOfMemoryError):
        raise
    except Exception as error:  # each file format has errors of its own
        cause = str(error).strip().partition("\n")[0][:300]
        raise ProbelineError(f"{failure} ({type(error).__name__}: {cause}). {fix}") from error


def _require_trust(description: Path, remote_code: bool) -> None:
    """Refuse untrusted custom code, even if transformers has stock classes of the same names to run in its place."""
    if not remote_code and description.is_file() and json.loads(description.read_bytes()).get("auto_map"):
        raise ProbelineError(
            "it comes with code of its own, which would run with your rights. Read that, and then give the model "
            "`trust_remote_code: true`. To run transformers' own class instead, remove `auto_map` from the "
            f"{description.name} of a copy."
        )


def load_config(folder: Path, remote_code: bool = False) -> Any:
    with explained():
        _require_trust(folder / "config.json", remote_code)
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=remote_code)
    if config._attn_implementation not in ("eager", "sdpa"):  # any other may name a kernel on the hub
        config._attn_implementation = None
    return config


def load_tokenizer(folder: Path, remote_code: bool = False) -> Any:
    with explained():
        _require_trust(folder / "tokenizer_config.json", remote_code)
        return transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=remote_code)


def depth_of(config: Any) -> int:
    """The number of blocks; for an encoder-decoder, its encoder's."""
    if not (depth := getattr(text_config(config), "num_hidden_layers", None)):
        raise ProbelineError("its config gives no number of blocks. Use another model.")
    return depth


def text_config(config: Any) -> Any:
    return config if hasattr(config, "num_hidden_layers") else config.get_text_config()


def _own_loaders(config: Any) -> list[str]:
    """The classes of transformers that would run the model's own code."""
    return [name for name in getattr(config, "auto_map", None) or {} if name.startswith("AutoModel")]


def _is_seq2seq(config: Any) -> bool:
    seq2seq = type(config) in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING
    return bool(getattr(config, "is_encoder_decoder", False) or (seq2seq and not getattr(config, "is_decoder", False)))


def decoder_depth_of(config: Any) -> int:
    return (getattr(config, "num_decoder_layers", 0) or config.decoder_layers) if kind_of(config) == "seq2seq" else 0


def kind_of(config: Any) -> str:
    """What the model's class is made for: `masked`, `causal`, `seq2seq`, or `encoder` if it predicts no words."""
    if _is_seq2seq(config):
        whole = any(name.endswith(_WITH_DECODER) for name in config.architectures or _WITH_DECODER)
        return "seq2seq" if whole and config.model_type in _DENOISERS and not _own_loaders(config) else "encoder"
    if loaders := _own_loaders(config):
        masked, causal = "AutoModelForMaskedLM" in loaders, "AutoModelForCausalLM" in loaders
    else:
        masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
        causal = type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    return "masked" if masked and not getattr(config, "is_decoder", False) else "causal" if causal else "encoder"


def classes_of(config: Any) -> list[str] | None:
    """The class names of a single-label text classifier, or None for any other model."""
    named = any(name.endswith("ForSequenceClassification") for name in config.architectures or [])
    single = named and config.num_labels > 1 and config.problem_type in (None, "single_label_classification")
    if single and kind_of(config) != "encoder":
        return [str(config.id2label[place]) for place in range(config.num_labels)]
    return None


def predicts_words(config: Any) -> bool:
    """Whether the model has a usable language-model head. In a model for another task it would be random or stale."""
    tasks = ("Classification", "QuestionAnswering", "MultipleChoice")
    return kind_of(config) != "encoder" and not any(name.endswith(tasks) for name in config.architectures or [])


def loader_of(config: Any) -> Any:
    if classes_of(config):
        return transformers.AutoModelForSequenceClassification
    if (kind := kind_of(config)) == "seq2seq":
        return transformers.AutoModelForSeq2SeqLM
    if kind != "encoder":
        return transformers.AutoModelForMaskedLM if kind == "masked" else transformers.AutoModelForCausalLM
    alone = type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING and not _own_loaders(config)
    return transformers.AutoModelForTextEncoding if alone else transformers.AutoModel


class Loaded(NamedTuple):
    whole: Any
    """The network with its head, and with its decoder if that is used."""
    network: Any
    """The same, or an encoder-decoder's encoder."""
    missing: list[str]
    """The names of head weights that the checkpoint lacks."""
    is_spread: bool
    """Whether the weights lie on several devices, or on the disk."""


def load_network(
    loader: Any,
    folder: Path,
    config: Any,
    dtype: str,
    random_seed: int | None,
    remote_code: bool,
    device: torch.device,
    weights_mb: float | None,
) -> Loaded:
    """Load the weights into their dtype and onto their devices. A missing weight is an error, unless it is a head's."""
    if (loaders := _own_loaders(config)) and loader.__name__ not in loaders:
        raise ProbelineError(f"its own code has no class for {loader.__name__}. Name one in its config's `auto_map`.")
    options: dict[str, Any] = {"dtype": getattr(torch, dtype), "trust_remote_code": remote_code}
    with explained():
        if random_seed is None:
            whole, missing, is_spread = _pretrained(loader, folder, config, options, device, weights_mb)
        else:
            with torch.random.fork_rng(devices=[]):
                torch.manual_seed(int(generator(random_seed, "random model").integers(2**63)))
                whole, missing = loader.from_config(config, **options), []
            is_spread = _place(whole, device, weights_mb)
    is_pair = loader in (transformers.AutoModel, transformers.AutoModelForSeq2SeqLM) and _is_seq2seq(config)
    network = whole.get_encoder() if is_pair else whole
    used = network if loader is transformers.AutoModel else whole
    # A head that the checkpoint claims to have is needed too.
    needed = used if type(whole).__name__ in (config.architectures or []) else network.base_model
    needed_ids, weights = (
        {id(tensor) for tensor in needed.state_dict(keep_vars=True).values()},
        whole.state_dict(keep_vars=True),
    )
    if lacking := [key for key in missing if id(weights.get(key)) in needed_ids]:
        raise ProbelineError(
            f"its checkpoint lacks {len(lacking)} weights, such as {lacking[0]}, which would be random. "
            "Save the whole model with save_pretrained."
        )
    used.eval().requires_grad_(False)
    used.config.use_cache = network.config.use_cache = False
    return Loaded(used, network, missing, is_spread)


def _pretrained(
    loader: Any, folder: Path, config: Any, options: dict[str, Any], device: torch.device, weights_mb: float | None
) -> tuple[Any, list[str], bool]:
    with torch.device("meta"):
        outline = loader.from_config(deepcopy(config), **options)
    if rooms := spreading(outline, device, weights_mb):
        options = options | {"device_map": "sequential", "max_memory": rooms, "offload_folder": temporary_folder()}
    elif device.type != "cpu":
        options = options | {"device_map": device}
    whole, report = loader.from_pretrained(folder, config=config, output_loading_info=True, **options)
    if rooms and not hasattr(whole, "hf_device_map"):  # all went to one other device, and the inputs must follow
        accelerate.dispatch_model(whole, {"": whole.device}, force_hooks=True)
    return whole, sorted(report["missing_keys"]), bool(rooms)


def _place(network: Any, device: torch.device, weights_mb: float | None) -> bool:
    """Move random weights, which are drawn on the CPU so that every device gets the same."""
    if rooms := spreading(network, device, weights_mb):
        places = accelerate.infer_auto_device_map(
            network, rooms, list(network._no_split_modules or ()), clean_result=False
        )
        accelerate.dispatch_model(network, places, offload_dir=temporary_folder(), force_hooks=True)
    else:
        network.to(device)
    return bool(rooms)
