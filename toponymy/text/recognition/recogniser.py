"""Run the trained tagger on a text, and load and save its checkpoint."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np

from toponymy.paths import CHECKPOINTS_DIRECTORY
from toponymy.runtime.model_card import CheckpointFormat
from toponymy.runtime.onnx_session import create_session
from toponymy.text.document import Mention
from toponymy.text.recognition import sliding_window
from toponymy.text.recognition.decoding import (
    ROLES,
    PlattCalibration,
    compute_role_probabilities,
    decode_spans,
)
from toponymy.text.recognition.tokenizer import TaggerTokenizer
from toponymy.types import FloatArray, IntArray, ProgressCallback

TAGGER_CHECKPOINT_DIRECTORY = CHECKPOINTS_DIRECTORY / "tagger"
MODEL_FILENAME = "tagger.onnx"
TOKENIZER_FILENAME = "tokenizer.json"
TAGGER_CHECKPOINT_FORMAT = CheckpointFormat(
    "tagger", version=1, filenames=[MODEL_FILENAME, TOKENIZER_FILENAME]
)


class Recogniser:
    """A trained tagger. It has no mutable state, so threads can share an instance.

    Parameters
    ----------
    model
        Computes the logits of one window of tokens; see `load_onnx_tagger`.
    tokenizer
        The tokenizer that the model was trained with.
    calibration
        Maps the model's role probabilities to confidences. Default: the identity.
    """

    def __init__(
        self,
        model: sliding_window.TaggerFunction,
        tokenizer: TaggerTokenizer,
        calibration: PlattCalibration | None = None,
    ) -> None:
        self._model = model
        self._tokenizer = tokenizer
        self._calibration = calibration or PlattCalibration()

    @classmethod
    def load(cls, folder: str | PathLike[str] = TAGGER_CHECKPOINT_DIRECTORY) -> Self:
        """Load a tagger from a checkpoint.

        Parameters
        ----------
        folder
            The checkpoint directory. Default: the shipped checkpoint.

        Returns
        -------
        Recogniser
            The tagger, with the calibration that its card records.

        Raises
        ------
        CheckpointError
            If a file is missing, damaged or from a newer release.
        """
        model_path, tokenizer_json, calibration = load_tagger_checkpoint(Path(folder))
        return cls(load_onnx_tagger(model_path), TaggerTokenizer(tokenizer_json), calibration)

    def predict(
        self, text: str, advance: ProgressCallback = lambda _fraction: None
    ) -> list[Mention]:
        """Find every place name in a text and classify its role, in linear time.

        Parameters
        ----------
        text
            English text of any length.
        advance
            Called after each window with the fraction of tokens processed, from 0 to 1.

        Returns
        -------
        list of Mention
            Non-overlapping mentions in text order, with roles but without places.
        """
        tokens = self._tokenizer.tokenize(text)
        logits = sliding_window.compute_token_logits(tokens, self._tokenizer, self._model, advance)
        spans = decode_spans(logits, tokens.gaps)
        offsets = [
            (int(tokens.start_offsets[span[0]]), int(tokens.end_offsets[span[-1]]))
            for span in spans
        ]
        surface_forms = [" ".join(text[start:end].casefold().split()) for start, end in offsets]
        probabilities = compute_role_probabilities(logits, spans, surface_forms)
        roles = [ROLES[index] for index in probabilities.argmax(axis=1)]
        raw_confidences = probabilities.max(axis=1)
        confidences = self._calibration(raw_confidences)
        return [
            Mention(start, end, text[start:end], role, confidence, raw_confidence=raw_confidence)
            for (start, end), role, confidence, raw_confidence in zip(
                offsets, roles, confidences.tolist(), raw_confidences.tolist(), strict=True
            )
        ]


def load_tagger_checkpoint(checkpoint_directory: Path) -> tuple[Path, str, PlattCalibration]:
    """Validate a tagger checkpoint against its card, and read it.

    Parameters
    ----------
    checkpoint_directory
        The directory that contains `card.json`.

    Returns
    -------
    model_path : Path
        The ONNX file.
    tokenizer_json : str
        The serialized tokenizer.
    calibration : PlattCalibration
        The card's calibration, or the identity if it has none.

    Raises
    ------
    CheckpointError
        If a file is missing, damaged or from a newer release.
    """
    calibration = PlattCalibration(
        **TAGGER_CHECKPOINT_FORMAT.read_card(checkpoint_directory).get("calibration", {})
    )
    # A path saves memory: ONNX Runtime would retain bytes in addition to its copy of the weights.
    return (
        checkpoint_directory / MODEL_FILENAME,
        (checkpoint_directory / TOKENIZER_FILENAME).read_bytes().decode(),
        calibration,
    )


def save_tagger_checkpoint(
    checkpoint_directory: Path, onnx_model: bytes, tokenizer_json: str, card: Mapping[str, object]
) -> None:
    """Write a tagger checkpoint.

    Parameters
    ----------
    checkpoint_directory
        The output directory. Other files in it are kept.
    onnx_model, tokenizer_json
        The serialized model and tokenizer.
    card
        The fields of `card.json`, to which the format version and checksums are added.
    """
    TAGGER_CHECKPOINT_FORMAT.save_checkpoint(
        checkpoint_directory,
        {MODEL_FILENAME: onnx_model, TOKENIZER_FILENAME: tokenizer_json.encode()},
        card,
    )


def load_onnx_tagger(onnx_model: bytes | Path) -> sliding_window.TaggerFunction:
    """Create a function that runs an exported tagger on one window.

    Windows are not batched: activations are quantized over a whole batch, so one window would
    change the logits of another.

    Parameters
    ----------
    onnx_model
        The serialized model, or its path.

    Returns
    -------
    TaggerFunction
        Maps inputs of shape (token count, 3) to logits of shape (token count, `LOGIT_COUNT`).
    """
    session = create_session(onnx_model)

    def compute_logits(inputs: IntArray) -> FloatArray:
        return np.asarray(session.run(None, {"inputs": inputs[None]})[0][0])

    return compute_logits
