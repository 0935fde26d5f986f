"""Reading text as people save it, and writing files whole or not at all."""

import errno
import json
import logging
import os
import shutil
import sys
import uuid
from pathlib import Path

from theorycheck.core import limits
from theorycheck.core.arguments import FilePath, require_path
from theorycheck.core.errors import TheoryCheckError, quoted

# Beautiful Soup logs what `decode` raises, and with no handler the line would go to standard error.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def read_bytes(path: FilePath, limit: int = limits.TEXT_SIZE) -> bytes:
    """The content of a file, or of standard input for "-"."""
    require_path(path)
    try:
        if path == "-":
            data = sys.stdin.buffer.read(limit + 1)
        else:
            with open(path, "rb") as file:
                data = file.read(limit + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise TheoryCheckError(f"cannot read {quoted(path, 300)}: {cause}") from None
    limits.enforce(len(data), limit, f"bytes in {quoted(path, 300)}")
    return data


def read_sheet(path: FilePath, limit: int = limits.TEXT_SIZE) -> tuple[bytes, str | None]:
    """The content of a file, and the sheet if one is named as in `book.xlsx#Sheet`."""
    if isinstance(path, str) and ".xlsx#" in path and not os.path.exists(path):
        stem, _, sheet = path.partition(".xlsx#")
        return read_bytes(f"{stem}.xlsx", limit), sheet
    return read_bytes(path, limit), None


def decode(data: bytes, source: str) -> str:
    """Text from UTF-8, UTF-16, UTF-32 or Windows-1252 bytes, with every line end as a line feed."""
    from bs4 import UnicodeDammit

    found = UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "windows-1252"])
    text = found.unicode_markup or ""
    if "\0" in text or (text and found.contains_replacement_characters):
        raise TheoryCheckError(f"{quoted(source, 300)} is not text in UTF-8, UTF-16 or Windows-1252")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: FilePath, limit: int = limits.TEXT_SIZE) -> str:
    """The text of a file, or of standard input for "-"."""
    return decode(read_bytes(path, limit), str(path))


def write_atomically(path: FilePath, content: str | bytes) -> None:
    """Replace the file at `path` in one step, so that a crash leaves either the old or the new one."""
    data = content.encode() if isinstance(content, str) else content
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{uuid.uuid4().hex}.part"
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            # A pipe or device is written to, never replaced.
            Path(path).write_bytes(data)
            return
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
        try:
            with open(draft, "xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise TheoryCheckError(f"cannot write {quoted(path, 300)}: {error.strerror}") from None
