"""What a notebook shows for a result."""

from theorycheck.core.errors import TheoryCheckError
from theorycheck.core.results import Bundle
from theorycheck.render.registry.lookup import presentation_of

# The plain text is stored in the notebook's file, even where it is not displayed.
_SHOWN_LINES = 120
_SHOWN_CHARACTERS = 20_000


def mimebundle(result: object) -> Bundle:
    """Plain text, and the richest form that the result has."""
    text = _shortened(str(result))
    try:
        return {"text/plain": text} | presentation_of(result).notebook(result)
    except TheoryCheckError as error:
        return {"text/plain": f"{text}\n# shown as text: {error}"}


def _shortened(text: str) -> str:
    kept = "\n".join(text[:_SHOWN_CHARACTERS].split("\n")[:_SHOWN_LINES])
    if kept == text:
        return text
    return f"{kept}\n... {len(text) - len(kept):,} more characters are left out; print() shows them all"
