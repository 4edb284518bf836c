"""A study's fitted probe, applied to new texts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import chdir
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from probeline.corpus.new_text import sentences_from
from probeline.corpus.sentence import Sentence
from probeline.errors import ProbelineError, concerning
from probeline.files import sha256
from probeline.models.files import model_folder, weight_files
from probeline.models.row_settings import RowSettings
from probeline.probes.stored import outputs_of
from probeline.store.records import Record
from probeline.store.rows import as_objects

if TYPE_CHECKING:
    from probeline.models.model import LanguageModel


class FittedProbe:
    """A probe with the model, site, pooling, prompt and threshold of the study that fitted it.

    `Results.probe` makes one. The model is loaded when the first text is scored.

    Parameters
    ----------
    saved : Record
        The content of a `*.probe.h5` file.
    folder : Path
        The folder from which the model's path starts.
    model_path : str, optional
        The model's folder or hub id, if it is no longer where the study had it. Its weights must be the same.
    device : str, default "cpu"
        The torch device on which the model runs.

    Attributes
    ----------
    layer : str
        The site that the probe reads.
    classes : list of str or None
        The labels, or None for a continuous property.
    positive : str or None
        Of two classes, the one that a higher score stands for.
    threshold : float or None
        The score above which a text is flagged, if the experiment has the measure `monitor`.

    Examples
    --------
    >>> from probeline.api import Results
    >>> probe = Results("results/chat").probe("watch")  # doctest: +SKIP
    >>> probe.score(["The city of Lodz is in Poland."]).flagged.tolist()  # doctest: +SKIP
    [True]
    """

    def __init__(self, saved: Record, folder: Path, model_path: str | None = None, device: str = "cpu") -> None:
        self._usage, self._weights, self._folder = saved.info["usage"], saved.under("weights"), folder
        self._path, self._device, self._positive = model_path, device, saved.info["positive"]
        self.layer: str = saved.info["layer"]
        self.classes: list[str] | None = saved.arrays["classes"].tolist() if "classes" in saved.arrays else None
        self.positive = self.classes[self._positive] if self.classes and self._positive is not None else None
        self.threshold: float | None = saved.info["threshold"]

    @cached_property
    def _model(self) -> "LanguageModel":
        from probeline.models.fetch import locate  # these import transformers
        from probeline.models.manifest import tokenising
        from probeline.models.model import LanguageModel

        about = self._usage["model"]
        path = self._path or about["path"]
        with chdir(Path.cwd() if self._path else self._folder):
            if not (model_folder(path) or about["revision"]):
                raise ProbelineError(
                    f"the model's folder {path} is not there. Give its place as `model_path` (--model-path)."
                )
            folder = (model_folder(path) or locate(path, about["revision"], about["remote_code"])).absolute()
        is_pinned = about["revision"] and not self._path and folder.name == about["revision"]
        if not is_pinned and {file.name: sha256(file) for file in weight_files(folder)} != about["weights"]:
            raise ProbelineError(
                f"{path} has other weights than the probe was fitted on. "
                "Give that model as `model_path` (--model-path)."
            )
        with concerning(f"model '{path}'"):
            model = LanguageModel(folder, about["dtype"], self._device, remote_code=about["remote_code"])
            for part, found in tokenising(model).items():
                if found != about[part] and (part == "tokenizer" or self._usage["is_chat"]):
                    raise ProbelineError(
                        f"its {part.replace('_', ' ')} is not the one that the probe was fitted with. Put that back."
                    )
        return model

    def score(
        self,
        texts: Iterable[str | Sequence[Mapping[str, Any]] | Mapping[str, Any]] | Path,
        per: Literal["row", "token"] = "row",
        column: str | None = None,
    ) -> pd.DataFrame:
        """Run the model as far as the probe's site, and score the texts.

        Parameters
        ----------
        texts : iterable, DataFrame or Path
            Texts, conversations (lists of messages with `role` and `content`), or rows (dicts with the columns of the
            study's dataset). A text gets the dataset's `prompt`. A `Path` is a table, or a file with one text a line.
        per : {"row", "token"}, default "row"
            Whether to score what the probe was fitted on (texts, words or pieces), or each token that is read.
        column : str, optional
            The column that holds the text, if it is not called as in the study's dataset.

        Returns
        -------
        DataFrame
            The `number` of the text (from 0), the `word` within it unless whole texts are scored, the `form` and the
            `predicted` label or value. Two classes add the `score`, and with a threshold whether it is `flagged`.
        """
        if per not in ("row", "token"):
            raise ProbelineError(f"`per` cannot be '{per}'. Write 'row' or 'token'.")
        sentences = sentences_from(texts, self._usage["layout"], column)
        self._require_like_the_study(sentences)
        frames = list(self._scored(sentences, "piece" if per == "token" else self._usage["rows"]["rows"]))
        return pd.concat(frames, ignore_index=True)

    def _require_like_the_study(self, sentences: list[Sentence]) -> None:
        """A text without the template would get a score that means nothing."""
        controls = self._model.aligner.template_tokens
        for number, sentence in enumerate(sentences if self._usage["is_chat"] else []):
            is_rendered = sentence.chat and not sentence.chat.messages[0][0]
            lacks_controls = is_rendered and controls and not any(token in sentence.text for token in controls)
            if sentence.words and (lacks_controls or not sentence.chat):
                raise ProbelineError(
                    f"text {number} is plain, and the probe was fitted on conversations. Give it as a list of messages."
                )

    def _scored(self, sentences: list[Sentence], unit: str) -> Iterator[pd.DataFrame]:
        from probeline.models.coverage import Coverage  # these import transformers
        from probeline.models.extraction import Extraction

        model, rows, has_query = self._model, self._usage["rows"], "query" in self._weights
        if self.layer == "head" and model.classes and unit != "sentence":
            raise ProbelineError("a classifier's `head` has one vector a text. Score whole texts, or choose a layer.")
        Coverage.of_text(model.aligner, sentences).require_readable()
        of_pieces = unit == "piece" or has_query
        settings = RowSettings("piece", None, rows["view"]) if of_pieces else RowSettings(**rows)
        extraction, start = Extraction(model, sentences, settings), 0
        index = pd.DataFrame(extraction.index).rename(columns={"sentence": "number"})
        for shard in extraction.shards([self.layer]):
            x = shard[self.layer].astype(self._usage["model"]["dump_dtype"]).astype(np.float32)
            part, start = index[start : start + len(x)], start + len(x)
            if has_query:
                is_first = (part.number.diff() != 0).to_numpy() | (unit == "piece")
                x, part = as_objects(np.split(x, np.flatnonzero(is_first)[1:])), part[is_first]
            forms = {
                "sentence": lambda row: sentences[row.number].text,
                "word": lambda row: sentences[row.number].words[row.word],
                "piece": lambda row: model.tokenizer.decode([row.token]),
            }[unit]
            places = part[["number", *["word"] * (unit != "sentence")]]
            yield places.assign(form=list(map(forms, part.itertuples())), **self._said(x))

    def _said(self, x: np.ndarray) -> dict[str, np.ndarray]:
        outputs = outputs_of(self._usage["method"], self._weights, x)
        if not self.classes:
            return {"predicted": outputs[:, 0]}
        said = {"predicted": np.array(self.classes)[self._weights["classes"][outputs.argmax(axis=1)]]}
        if self._positive is not None:
            said["score"] = outputs[:, self._positive] - outputs[:, 1 - self._positive]
        if self.threshold is not None:
            said["flagged"] = said["score"] > self.threshold
        return said
