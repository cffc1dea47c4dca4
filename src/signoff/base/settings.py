"""A command's options as a TOML file: read with --config, and written by every run."""

import difflib
import os
import tomllib
from collections.abc import Collection, Iterable, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import tomli_w

from signoff.base.database import shown_address
from signoff.base.errors import InputError

SETTINGS_FILE = "settings.toml"
SETTINGS_FORMAT = 1

_PATHS = (
    *("gate", "table", "outcomes", "out", "reference", "dictionary"),
    *(
        "explanations",
        "attributions",
        "lexicon",
        "guidelines",
        "study",
        "panel",
        "policy",
        "illustration",
    ),
)
_PATHS_OR_NAMES = ("model", "embedder")
_TEXTS = ("title", "encoding", "sheet", "date", "text")
_SWITCHES = ("overwrite", "json", "events_only", "lower_is_worse")


def read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.expanduser().read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{file} is not TOML in UTF-8. Save it with that encoding.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{file} is not TOML: {error}. Text needs quotes, and a Windows path needs single ones."
        ) from None


def read_settings(
    path: str | os.PathLike[str], command: str, own: Collection[str], known: Collection[str]
) -> tuple[dict[str, Any], list[str]]:
    """A file's options for a command, and the names passed over. Paths are from its folder."""
    file = Path(path).expanduser()
    found = read_toml(file)
    if found.pop("format", SETTINGS_FORMAT) != SETTINGS_FORMAT:
        raise InputError(f"{file} is not of settings format {SETTINGS_FORMAT}. Upgrade signoff.")
    written_by, settings = found.pop("command", command), {}
    for key, value in found.items():
        name = key.lower().replace("-", "_")
        if name not in known or name in ("config", "progress"):
            near = "".join(
                f" Did you mean {n!r}?" for n in difflib.get_close_matches(name, known, 1)
            )
            raise InputError(f"{file} has {key!r}, which is not an option.{near}")
        if name in settings:
            raise InputError(f"{file} gives {name!r} twice. Remove one.")
        if name in _SWITCHES and not isinstance(value, bool):
            raise InputError(f"In {file}, {key!r} must be true or false, with no quotes.")
        if (
            name in _PATHS
            or (name == "db" and "://" not in str(value))
            or (name in _PATHS_OR_NAMES and (file.parent / str(value)).exists())
        ):
            value = file.parent / Path(str(value)).expanduser()
        if name == "tables":
            several = value if isinstance(value, list) else [value]
            value = [file.parent / Path(str(each)).expanduser() for each in several]
        settings[name] = str(value) if name in _TEXTS else value
    others = set()  # what another command wrote, and would mean something else here
    if written_by != command:
        others = {"rate", "confidence", *(() if "at" in settings else ["window"])}
        others |= {"table", "outcomes"} if command in ("validate", "decide", "monitor") else set()
    unused = [name for name in settings if name not in own or name in others]
    return {name: settings[name] for name in settings if name not in unused}, unused


def settings_text(command: str, options: Mapping[str, Any]) -> str:
    """The file that repeats a run. What only Python can hold, such as a frame, is just named."""
    settings: dict[str, Any] = {"format": SETTINGS_FORMAT, "command": command}
    notes = [f"# To repeat this run: signoff {command} --config THIS_FILE --out ..."]
    for name, value in options.items():
        if value is None or name in ("config", "progress"):
            continue
        named = isinstance(value, str | os.PathLike)
        several = value if isinstance(value, list | tuple) else [value]
        if name == "tables" and all(isinstance(each, str | os.PathLike) for each in several):
            settings[name] = [str(Path(each).expanduser().absolute()) for each in several]
        elif named and name == "db":
            settings[name] = shown_address(value)
        elif named and (name in _PATHS or (name in _PATHS_OR_NAMES and Path(value).exists())):
            settings[name] = str(Path(value).expanduser().absolute())
        elif not named and name in (*_PATHS, *_PATHS_OR_NAMES, "ipc", "db", "tables"):
            notes.append(f"# Give {name} again: it was a {type(value).__name__}, not a file.")
        else:
            settings[name] = _plain(value)
    return "\n".join([*notes, tomli_w.dumps(settings)])


def _plain(value: Any) -> Any:
    if isinstance(value, str | bool):
        return value
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, Iterable) else str(value)
