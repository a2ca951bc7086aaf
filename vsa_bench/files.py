"""Reading users' text files, and writing files without risk to what is there."""

import io
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from vsa_bench.errors import VsaError, describe_bytes, note

FilePath = str | os.PathLike[str]
MAX_FILE_BYTES = 1 << 26
# Only one code page: in a short file, nothing tells one from another.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def read_bytes(path: FilePath, what: str, max_bytes: int = MAX_FILE_BYTES) -> bytes:
    try:
        with open(os.fspath(path), "rb") as file:
            data = file.read(max_bytes + 1)
    except (TypeError, ValueError):
        raise VsaError(f"expected the path of the {what}, not {path!r:.80}") from None
    except OSError as error:
        raise VsaError(f"cannot read the {what} {path}: {error.strerror}") from None
    if len(data) > max_bytes:
        raise VsaError(f"the {what} {path} is larger than the limit of {describe_bytes(max_bytes)}")
    return data


def decoded(data: bytes, name: str, encoding: str | None = None) -> str:
    """Text with any line ends made newlines, and without a byte-order mark. ``name`` stands for it in messages."""

    import chardet

    found = encoding or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    try:
        text = io.TextIOWrapper(io.BytesIO(data), found or "utf-8").read()
    except (LookupError, TypeError):
        raise VsaError(f"unknown encoding {encoding!r}; examples are utf-8, mac-roman and cp1250") from None
    except ValueError:
        raise VsaError(f"{name} is not {encoding or 'UTF-8, UTF-16 or Windows-1252'} text; save it as UTF-8") from None
    if not encoding and found == "Windows-1252" and not data.isascii():
        note(f"{name} is not UTF-8, and was read as {found}")
    return text.removeprefix("\ufeff")


def read_text(path: FilePath, what: str, max_bytes: int = MAX_FILE_BYTES, encoding: str | None = None) -> str:
    """The text of a file as people save it, with any line ends made newlines and no byte-order mark.

    Args:
        path: The file.
        what: What it holds, for messages.
        max_bytes: A larger file is refused.
        encoding: By default UTF-8, UTF-16 or Windows-1252, whichever fits.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := Path(folder, "words.txt")).write_text("one two", "utf-16")
    ...     read_text(path, "word list")
    'one two'
    """
    return decoded(read_bytes(path, what, max_bytes), f"the {what} {path}", encoding)


def _take_access(draft: Path, target: Path, old: os.stat_result) -> None:
    """Give a draft the owner, group, mode and access list of the file that it will replace."""
    if hasattr(os, "chown"):
        with suppress(OSError):  # only root can give a file away
            os.chown(draft, old.st_uid, -1)
        with suppress(OSError):  # and others only to a group of their own
            os.chown(draft, -1, old.st_gid)
    with suppress(OSError):  # as on FAT, which has one mode for all files
        if draft.stat().st_gid == old.st_gid:
            shutil.copystat(target, draft)
        else:  # the draft's group may do only what anyone could
            draft.chmod(old.st_mode & (0o707 | old.st_mode << 3 & 0o070))
        os.utime(draft)


@contextmanager
def replacing(path: FilePath) -> Iterator[IO[bytes]]:
    """A file to write that takes the place of ``path`` only once it is whole, and is never open to more users."""
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    try:
        old = target.stat() if target.exists() else None
        if old and not stat.S_ISREG(old.st_mode):
            raise VsaError(f"cannot write {path}: it is a {'directory' if target.is_dir() else 'device or pipe'}")
        try:
            with open(draft, "xb", opener=partial(os.open, mode=old.st_mode & 0o600 if old else 0o666)) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if old:
                _take_access(draft, target, old)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)  # only once it is closed, as Windows demands
    except OSError as error:
        raise VsaError(f"cannot write {path}: {error.strerror}") from None


def write_text(path: FilePath, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
