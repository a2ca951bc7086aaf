"""The output folder, in which only files that we wrote, and nobody has changed, are replaced or removed."""

import hashlib
import secrets
from collections.abc import Mapping
from pathlib import Path

from vsa_bench.errors import VsaError, note
from vsa_bench.files import FilePath, replacing, write_text

DATABASE = "results.sqlite"
MARKER = ".vsa-bench"
"""Lists the files of the report, as ``sha256sum`` does."""
_LEFT_BY_TOOLS = {".DS_Store", ".gitkeep", ".gitignore", "Thumbs.db", "desktop.ini"}


def folder_path(folder: FilePath) -> Path:
    try:
        return Path(folder)
    except TypeError:
        raise VsaError(f"expected the path of a folder, not {folder!r:.80}") from None


def claim(folder: FilePath) -> Path:
    """Make the folder ours to write in, unless it holds someone else's files."""
    path = folder_path(folder)
    try:
        path.mkdir(parents=True, exist_ok=True)
        names = {entry.name for entry in path.iterdir()} - _LEFT_BY_TOOLS
    except (OSError, ValueError) as error:
        raise VsaError(f"cannot use the folder {path}: {getattr(error, 'strerror', error)}") from None
    if names and not names & {MARKER, DATABASE}:
        raise VsaError(f"the folder {path} holds other files, such as {min(names)}; choose a new or empty one")
    return path


def _entry(name: str, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()}  {name}\n"


def _set_aside(path: Path) -> None:
    kept = path.rename(path.with_stem(f"{path.stem}.kept-{secrets.token_hex(4)}"))
    note(f"{path} may hold your changes, so it is kept as {kept.name}")


def publish(folder: FilePath, files: Mapping[str, bytes]) -> None:
    """Put these files in the place of the last report's."""
    root, entries = Path(folder), [_entry(name, content) for name, content in files.items()]
    try:
        marker = root / MARKER
        ours = {*entries, *(marker.read_text("utf-8", "replace").splitlines(True) if marker.exists() else ())}
        write_text(marker, "".join(ours))  # so that a run killed from here on knows its files next time
        for name, content in files.items():
            (path := root / name).parent.mkdir(exist_ok=True)
            if path.exists() and _entry(name, path.read_bytes()) not in ours:
                _set_aside(path)
            with replacing(path) as file:
                file.write(content)
        for path in (*root.glob("figures/*.svg"), *root.glob("*.toml")):
            name = path.relative_to(root).as_posix()
            if name not in files and path.is_file() and _entry(name, path.read_bytes()) in ours:
                path.unlink(missing_ok=True)
        write_text(marker, "".join(entries))
    except OSError as error:
        raise VsaError(f"cannot write the report: {error.filename}: {error.strerror}") from None
