"""Writing files whole or not at all."""

import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from signoff.base.errors import InputError


def check_free(path: Path, *, overwrite: bool) -> None:
    """Refuse a path that writing would destroy, or that cannot hold a file."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if blocker := next((parent for parent in path.parents if parent.is_file()), None):
        raise InputError(f"{blocker} is a file, not a folder. Choose another --out.")
    if path.exists() and not overwrite:
        raise InputError(
            f"{path} already exists. Choose another --out, or replace it with --overwrite."
        )


@contextmanager
def whole_file(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Give a draft path that becomes `path` if the block ends well, and vanishes if not."""
    draft = path.with_name(f".{secrets.token_hex(6)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(0o600 if private else 0o666)
        if path.exists() and not private:
            draft.chmod(path.stat().st_mode)  # a private file stays private
        yield draft
        draft.replace(path)
    except OSError as error:
        raise _unwritable(path, error) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_texts(texts: Mapping[Path, str], *, overwrite: bool) -> None:
    """Write several files. None is put in place until all are complete, and the first is last."""
    for path in texts:
        check_free(path, overwrite=overwrite)
    with ExitStack() as drafts:
        for path, text in texts.items():
            drafts.enter_context(whole_file(path)).write_text(text, "utf-8", newline="\n")


@contextmanager
def whole_folder(path: Path, pattern: str, *, overwrite: bool, keep: bool) -> Iterator[Path]:
    """A draft folder. If `keep`, and the block ends well, its files of `pattern` become `path`."""
    if keep and path.exists():
        if not path.is_dir() or not all(each.match(pattern) for each in path.iterdir()):
            raise InputError(
                f"{path} holds files that signoff did not write. Choose another --out."
            )
        if not overwrite and any(path.iterdir()):
            raise InputError(f"{path} already exists. Choose another --out, or add --overwrite.")
    draft, old = (path.with_name(f".{secrets.token_hex(6)}.part") for _ in range(2))
    try:
        draft.mkdir(parents=True)
        yield draft
        if keep:
            for stray in [each for each in draft.iterdir() if not each.match(pattern)]:
                stray.unlink(missing_ok=True)
            if path.exists():
                path.rename(old)
            draft.rename(path)
    except OSError as error:
        raise _unwritable(path, error) from error
    finally:
        for each in (draft, old):
            shutil.rmtree(each, ignore_errors=True)


def _unwritable(path: Path, error: OSError) -> InputError:
    return InputError(
        f"Cannot write {path}: {error.strerror or error}. Check the disk's room and your rights, "
        "or choose another --out."
    )
