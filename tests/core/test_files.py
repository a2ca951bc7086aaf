"""Replacing a file keeps who may read it."""

import os
import stat
from pathlib import Path

import pytest

import vsa_bench as vsa
from vsa_bench.files import replacing, write_text

pytestmark = pytest.mark.skipif(os.name != "posix", reason="modes and owners are POSIX's")


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.fixture
def old(tmp_path):
    previous = os.umask(0o022)
    (tmp_path / "old").write_text("old")
    yield tmp_path / "old"
    os.umask(previous)


@pytest.mark.parametrize("kept", [0o600, 0o640, 0o400, 0o666, 0o755])
def test_the_mode_is_kept_and_the_draft_is_never_more_open(old, kept):
    old.chmod(kept)
    os.utime(old, (0, 0))
    with replacing(old) as file:
        assert not mode(file.name) & ~kept
        file.write(b"new")
    assert (mode(old), old.read_text()) == (kept, "new") and old.stat().st_mtime > 0


def test_a_codebook_through_a_link_and_a_new_file(old):
    old.chmod(0o600)
    (link := old.with_name("link")).symlink_to(old)
    book = vsa.scheme("bsc", 64).codebook(["a"])
    book.save(link)
    book.save(old.with_name("new"))
    assert link.is_symlink() and vsa.load(old) == book and (mode(old), mode(old.with_name("new"))) == (0o600, 0o644)


def test_the_owner_is_kept_or_else_another_group_gains_nothing(old, monkeypatch):
    if os.geteuid():
        pytest.skip("only root can make a file of another's")
    os.chown(old, 12345, 54321)
    old.chmod(0o664)
    write_text(old, "new")
    assert (old.stat().st_uid, old.stat().st_gid, mode(old)) == (12345, 54321, 0o664)

    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "chown", refuse)
    write_text(old, "newer")
    assert mode(old) == 0o644


def test_a_draft_is_closed_before_it_is_removed(old, monkeypatch):
    closed, unlink = [], Path.unlink
    monkeypatch.setattr(Path, "unlink", lambda path, **more: (closed.append(file.closed), unlink(path, **more)))
    with pytest.raises(KeyboardInterrupt), replacing(old) as file:
        raise KeyboardInterrupt
    assert closed == [True] and list(old.parent.iterdir()) == [old] and old.read_text() == "old"


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(vsa.VsaError, match="pipe"):
        write_text(tmp_path / "pipe", "new")
    assert (tmp_path / "pipe").is_fifo()
