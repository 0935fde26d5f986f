"""Models from files."""

import os
from collections.abc import Iterable

from theorycheck.errors import TheoryCheckError, printable
from theorycheck.files import read_text
from theorycheck.formats.language import parse
from theorycheck.models.model import Model


def read(
    path: str | os.PathLike[str], *, measured: Iterable[str | int] = (), latent: Iterable[str | int] = ()
) -> Model:
    """The model in the file at `path`. `measured` and `latent` mark variables that it mentions."""
    text = read_text(path)
    try:
        return parse(text, measured=measured, latent=latent)
    except TheoryCheckError as error:
        source = "standard input" if path == "-" else printable(str(path))
        raise type(error)(f"{source}: {error}") from None
