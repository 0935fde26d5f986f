import gzip
import os
import subprocess
import sys

import pytest

import theorycheck as tc
from theorycheck.core.files import decode, write_atomically


def test_a_failed_write_leaves_the_old_file_whole(tmp_path, monkeypatch):
    path = tmp_path / "model.txt"
    write_atomically(path, "old")

    def disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(tc.TheoryCheckError, match="No space left"):
        write_atomically(path, "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_unicode_with_or_without_a_mark(encoding, mark):
    assert decode(f"{mark}Größe → 睡眠\r\na\rb".encode(encoding), "file") == "Größe → 睡眠\na\nb"
    assert decode(mark.encode(encoding), "file") == ""


@pytest.mark.parametrize(
    "data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", gzip.compress(b"A -> B", mtime=0), bytes(64)]
)
def test_a_binary_file_is_refused_in_one_line(tmp_path, data):
    (tmp_path / "file").write_bytes(data)
    command = [sys.executable, "-m", "theorycheck", "check", tmp_path / "file"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "is not text" in result.stderr
