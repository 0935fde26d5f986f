"""Telling one claim from another, so that a checkpoint is resumed only by the claim that made it."""

import hashlib
from collections.abc import Iterator
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType

from theorycheck.formats.migrations import stored_module
from theorycheck.search.claims import FileClaim, ModelPredicate

# Values nested deeper than this are left out, which keeps the walk within Python's stack.
_DEEPEST = 20


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _parts(value: object, home: object, path: tuple[int, ...]) -> str:
    """What decides the behaviour of `value`, as text that is the same in every process."""
    if id(value) in path or len(path) > _DEEPEST:
        return "..."
    inner = partial(_parts, home=home, path=(*path, id(value)))
    if isinstance(value, FileClaim):
        return repr((value.source, value.name))
    if isinstance(value, FunctionType) and (home is None or value.__module__ == home):
        known = value.__globals__
        used = {name: known[name] for name in _names_in(value.__code__) if name in known}
        cells = [cell.cell_contents for cell in value.__closure__ or () if "empty" not in repr(cell)[-7:]]
        content = [value.__code__, value.__defaults__, value.__kwdefaults__, used]
        return _parts(content, value.__module__, (*path, id(value))) + inner(cells, home=None)
    if isinstance(value, CodeType):
        return inner([value.co_code, value.co_consts, value.co_names])
    if isinstance(value, partial):
        return inner([value.func, value.args, value.keywords])
    if isinstance(value, MethodType):
        return inner([value.__func__, value.__self__])
    if isinstance(value, FunctionType | ModuleType | type):
        module = str(getattr(value, "__module__", ""))
        return f"{stored_module(module, value.__name__)}.{value.__name__}"
    if isinstance(value, dict):
        return inner(list(value.items()))
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(inner, value))}]"
    if isinstance(value, set | frozenset):
        return f"{{{', '.join(sorted(map(inner, value)))}}}"
    if " at 0x" not in (text := repr(value)):
        return text
    call = type(value).__call__ if callable(value) else None
    return inner([type(value), call, getattr(value, "__dict__", None)])


def fingerprint(function: ModelPredicate | None) -> str | None:
    """A digest of a function's code, of the values that it holds and of the helpers beside it."""
    if function is None:
        return None
    return hashlib.sha256(_parts(function, None, ()).encode(errors="replace")).hexdigest()[:32]
