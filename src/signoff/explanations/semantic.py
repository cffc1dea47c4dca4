"""S, the likeness of a text to clinical knowledge (Yu et al., section 2.3), from its five parts."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from signoff.base.arrays import FloatArray
from signoff.base.errors import InputError
from signoff.explanations.lexicon import Guidelines, Lexicon, any_of

S_WEIGHTS = {
    "guidelines": 0.30,
    "knowledge": 0.25,
    "reasoning": 0.20,
    "terminology": 0.15,
    "indicators": 0.10,
}
MINILM = "all-MiniLM-L6-v2"

_ONNX = f"Xenova/{MINILM}"
_BATCH = 16
_FULL_TERMS, _FULL_INDICATORS = 4, 3


@cache
def load_embedder(name: str) -> Any:
    """MiniLM by name, which is downloaded once, or from a folder with no use of the network."""
    if not find_spec("fastembed"):
        raise InputError(
            "S needs fastembed, which the extra 'explain' installs only on Python 3.14. Use that "
            "version or, once onnxruntime has a build for yours, run: pip install fastembed"
        )
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from huggingface_hub.constants import HF_HUB_CACHE
    from loguru import logger

    logger.disable("fastembed")
    folder = Path(name).expanduser()
    local = folder.is_dir()
    if local and not all(
        (folder / each).is_file() for each in ("onnx/model.onnx", "tokenizer.json")
    ):
        raise InputError(
            f"{folder} must hold onnx/model.onnx and the tokenizer's files of {_ONNX}."
        )
    if not local and str(name).rpartition("/")[2] != MINILM:
        raise InputError(
            f"--embedder is {str(name)!r}. It must be {MINILM}, or a folder that holds it."
        )
    if all(each["model"] != _ONNX for each in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(_ONNX, PoolingType.MEAN, True, ModelSource(hf=_ONNX), 384)
    try:
        return TextEmbedding(
            _ONNX, HF_HUB_CACHE, specific_model_path=str(folder) if local else None
        )
    except Exception as error:  # the hub's, the tokenizer's and ONNX's errors share no base
        raise InputError(
            f"Cannot load {name}: {str(error).splitlines()[0][:200]} With no network, copy the "
            f"files of {_ONNX} to a folder, and give it as --embedder."
        ) from error


def embed(
    embedder: Any, texts: Sequence[str], tick: Callable[[float], None] = lambda done: None
) -> FloatArray:
    """Unit vectors. Texts of like length go together, since a batch is padded to its longest."""
    distinct = sorted({*texts}, key=lambda text: (len(text), text))
    vectors = {}
    for text, vector in zip(distinct, embedder.embed(distinct, _BATCH), strict=True):
        vectors[text] = vector
        tick(len(vectors) / len(distinct))
    return np.array([vectors[text] for text in texts], float)


def semantic_parts(
    texts: Sequence[str],
    values_given: Sequence[int],
    embedder: Any,
    lexicon: Lexicon,
    guidelines: Guidelines,
    tick: Callable[[float], None],
) -> FloatArray:
    """(texts, parts). `values_given` counts the findings whose true value each text gives."""
    vectors = embed(embedder, texts, tick)
    statements = guidelines.statements
    sets = [each.text for each in guidelines.guidelines], statements.knowledge, statements.reasoning
    nearest = [(vectors @ embed(embedder, each).T).max(axis=1).clip(0, 1) for each in sets]
    keywords = [word for each in lexicon.categories.values() for word in each]
    keywords += [word for each in lexicon.findings for word in (*each.above, *each.below)]

    def distinct(words: Sequence[str]) -> FloatArray:
        pattern = re.compile(any_of(word.lower() for word in words))
        return np.array(
            [len({*pattern.findall(t.lower().replace("_", " "))}) for t in texts], float
        )

    terms = distinct(keywords) / _FULL_TERMS
    indicators = (distinct(lexicon.words.evidence) + values_given) / _FULL_INDICATORS
    # Rounded, since a vector's last digits depend on the batch that it was in.
    return np.column_stack([*nearest, terms, indicators]).clip(0, 1).round(4)
