"""Getting the user's model: by import, or from a LightGBM or XGBoost file. Never from a pickle."""

import importlib
import os
import re
import subprocess
import sys
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from signoff.base.errors import InputError

_IMPORT = re.compile(r"[\w.]+:[\w.]+")
_PATIENCE = 60  # seconds
_MISSING_LIBRARY = 7


def load_model(model: Any) -> Any:
    """A model as it is, or the one that a path or 'package.module:name' names."""
    if not isinstance(model, str | os.PathLike):
        return model
    path = Path(model).expanduser()
    if path.is_file():
        return _from_file(path)
    if not _IMPORT.fullmatch(str(model)):
        raise InputError(
            f"There is no file {path}. Give --model a LightGBM or XGBoost file, or "
            "package.module:name."
        )
    module, name = str(model).split(":")
    sys.path.append(here := str(Path.cwd()))
    try:
        return reduce(getattr, name.split("."), importlib.import_module(module))
    except Exception as error:
        raise InputError(f"Cannot import {model}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(here)


def _from_file(path: Path) -> Any:
    """Both libraries can be killed by a damaged file, so another process tries it first."""
    try:
        with path.open("rb") as file:
            head = file.read(64).removeprefix(b"\xef\xbb\xbf").lstrip()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if not head.startswith((b"tree", b"{")):
        raise InputError(
            f"{path} is not a LightGBM text file or an XGBoost JSON or UBJSON file. signoff opens "
            "no pickle: load it in a module of your own, and give --model module:name."
        )
    library = "lightgbm" if head.startswith(b"tree") else "xgboost"
    command = [sys.executable, "-P", "-m", __name__, library, str(path)]
    try:
        status = subprocess.run(command, capture_output=True, timeout=_PATIENCE).returncode
    except subprocess.TimeoutExpired:
        status = 1
    if status == _MISSING_LIBRARY:
        raise InputError(f"{path} needs {library}. Install it with: pip install {library}")
    if status:
        raise InputError(
            f"{path} is damaged, or is no model that {library} can use. Save it again."
        )
    return _booster(library, path)


def _booster(library: str, path: Path) -> Any:
    module = importlib.import_module(library)
    if library == "xgboost":
        booster = module.Booster(model_file=bytearray(path.read_bytes()))
        # A classifier that stopped early predicts with its best trees, and a bare booster with all.
        best = booster.attr("scikit_learn") and booster.attr("best_iteration")
        return booster[: int(best) + 1] if best else booster
    text = path.read_text("utf-8-sig")  # with its line endings as LightGBM wrote them
    sizes = re.search(r"^tree_sizes=(.*)$", text, re.MULTILINE)
    if "\nend of trees" not in text or not sizes or len(sizes[1].split()) != text.count("\nTree="):
        raise ValueError("trees are missing")
    return module.Booster(model_str=text)


def _try(library: str, path: Path) -> None:
    sys.modules.update(dict.fromkeys(["sklearn"] * (library == "lightgbm")))  # type: ignore[arg-type]
    try:
        booster = _booster(library, path)
    except ModuleNotFoundError:
        sys.exit(_MISSING_LIBRARY)
    if library == "lightgbm":
        for tree in booster.dump_model()["tree_info"]:  # it walks every branch
            _check_branch(tree["tree_structure"], booster.num_feature())
        booster.predict(np.zeros((2, booster.num_feature())), pred_contrib=True)
    else:
        booster.get_dump(with_stats=True)
        booster.get_score()
        booster.inplace_predict(np.zeros((2, booster.num_features())), validate_features=False)


def _check_branch(node: dict[str, Any], features: int) -> None:
    if "split_feature" in node:
        if not 0 <= node["split_feature"] < features:
            raise ValueError("a split has no feature")
        _check_branch(node["left_child"], features)
        _check_branch(node["right_child"], features)


if __name__ == "__main__":
    _try(sys.argv[1], Path(sys.argv[2]))
