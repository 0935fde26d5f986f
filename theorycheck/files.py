"""Reading text as people save it, and writing files whole or not at all."""

import codecs
import os
import shutil
import sys
import uuid
from pathlib import Path

from theorycheck import limits
from theorycheck.errors import TheoryCheckError, quoted

# UTF-32 comes first because its little-endian mark starts with that of UTF-16.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_bytes(path: str | os.PathLike[str], limit: int = limits.TEXT_SIZE) -> bytes:
    """The content of a file, or of standard input for "-"."""
    if not isinstance(path, str | os.PathLike):
        raise TheoryCheckError(f"expected a path, not {type(path).__name__}")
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


def _likely_encodings(data: bytes) -> tuple[str, ...]:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return (encoding,)
    if b"\0" in data:
        return ("utf-16-le" if data[1::2].count(0) > data[::2].count(0) else "utf-16-be",)
    return ("utf-8", "cp1252")


def decode(data: bytes, source: str) -> str:
    """Text from UTF-8, UTF-16, UTF-32 or Windows-1252 bytes, with every line end as a line feed."""
    for encoding in _likely_encodings(data):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise TheoryCheckError(f"{quoted(source, 300)} is not text in UTF-8, UTF-16 or Windows-1252")


def read_text(path: str | os.PathLike[str], limit: int = limits.TEXT_SIZE) -> str:
    """The text of a file, or of standard input for "-"."""
    return decode(read_bytes(path, limit), str(path))


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replace the file at `path` in one step, so that a crash leaves either the old or the new one."""
    data = content.encode() if isinstance(content, str) else content
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{uuid.uuid4().hex}.part"
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            # A pipe or device is written to, never replaced.
            Path(path).write_bytes(data)
            return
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
