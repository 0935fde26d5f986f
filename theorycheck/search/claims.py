"""A user's claim: loading it from a file, reading its answer, and recognising it in a checkpoint."""

import hashlib
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import sympy

from theorycheck.core.errors import TheoryCheckError, printable, quoted, unknown_name
from theorycheck.core.files import read_text
from theorycheck.core.verdict import OPEN_ANSWERS, OpenAnswer, UndecidedError, Verdict
from theorycheck.formats.migrations import stored_module
from theorycheck.identify.moments.claims import holds
from theorycheck.models.model import Model
from theorycheck.models.terms import Undefined

# A claim or a premise: it returns a bool or a Verdict.
ModelPredicate = Callable[[Model], Any] | Callable[[Model, str, str], Any]
Answer = Verdict | bool
# A cause and an outcome, or nothing for a claim about the whole model.
Pair = tuple[str, ...]

# Enough of a user's exception to recognise it.
_QUOTED_CHARACTERS = 500


class ClaimError(TheoryCheckError):
    """A claim or premise raised an exception, or gave no answer.

    Parameters
    ----------
    message : str
        What went wrong.
    model : Model, optional
        The model that it was asked about; kept as `model`.

    Examples
    --------
    >>> try:
    ...     tc.find_counterexample(lambda model: None, "ur", max_nodes=2)
    ... except tc.ClaimError as error:
    ...     error.model
    tc.parse('X1')
    """

    def __init__(self, message: str, model: Model | None = None) -> None:
        super().__init__(message)
        self.model = model


def _described(error: BaseException, path: str | None = None) -> str:
    """The exception, at its last line in the user's file: `path`, or else the first that is not this one."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
    places = [
        f" ({f.filename}, line {f.lineno})" for f in frames if f.filename == (path or frames[0].filename)
    ]
    return printable(f"{type(error).__name__}: {str(error)[:_QUOTED_CHARACTERS]}{''.join(places[-1:])}")


def _accepts(function: ModelPredicate, count: int, *, follow_wrapped: bool) -> bool:
    try:
        inspect.signature(function, follow_wrapped=follow_wrapped).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:
        # A built-in function with no signature.
        return True
    return True


def takes_pair(function: ModelPredicate, role: str) -> bool:
    """Whether a claim or premise needs a cause and an outcome after the model."""
    if not callable(function):
        raise TheoryCheckError(f"the {role} must be a function of a Model, not {type(function).__name__}")
    function = function.function if isinstance(function, FileClaim) else function
    alone, with_pair = (_accepts(function, count, follow_wrapped=False) for count in (1, 3))
    if not alone and not with_pair:
        raise ClaimError(f"the {role} must take (model) or (model, cause, outcome)")
    if alone and with_pair:
        # A decorator that passes on any arguments leaves it to the function inside.
        alone, with_pair = (_accepts(function, count, follow_wrapped=True) for count in (1, 3))
    return with_pair and not alone


def case_text(model: Model, pair: Pair) -> str:
    return repr(model) + (f" with cause {pair[0]} and outcome {pair[1]}" if pair else "")


def ask(function: Callable[..., Any], model: Model, pair: Pair, role: str) -> Answer:
    """What a claim or premise says of `model`, and of `pair` unless that is empty."""
    read: list[OpenAnswer] = []
    token = OPEN_ANSWERS.set(read)
    try:
        answer = function(model, *pair)
    except UndecidedError as error:
        return Verdict("undecided", str(error), "")
    except (Exception, SystemExit) as error:
        message = f"the {role} raised {_described(error)} on {case_text(model, pair)}"
        raise ClaimError(message, model) from error
    finally:
        OPEN_ANSWERS.reset(token)
    # The claim could have taken an open answer for a yes or a no. But with the graph unknown, a claim about a
    # whole model is left to deal with `identified` being None.
    for unsure in read:
        if pair or not unsure.for_pairs_only:
            return Verdict("undecided", unsure.reason() if callable(unsure.reason) else unsure.reason, "")
    if isinstance(answer, Answer):
        return answer
    is_numpy_bool = getattr(answer, "dtype", None) == "bool" and getattr(answer, "shape", None) == ()
    if is_numpy_bool or answer is sympy.true or answer is sympy.false:
        return bool(answer)
    raise ClaimError(
        f"the {role} must return a bool or a Verdict, but returned {type(answer).__name__} "
        f"{quoted(answer)} on {case_text(model, pair)}",
        model,
    )


@cache
def _run_file(path: str, source: str) -> ModuleType:
    module = ModuleType(f"theorycheck_claims_{hashlib.sha256(source.encode()).hexdigest()[:16]}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    # As for a script, the files beside it can be imported.
    sys.path.append(str(Path(path).parent))
    try:
        with redirect_stdout(sys.stderr):
            # The one place where a user's file runs: a claim is a program, and is asked for as one.
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))  # noqa: S102
    except (Exception, SystemExit) as error:
        raise TheoryCheckError(f"cannot load {quoted(path, 300)}: {_described(error, path)}") from None
    return module


class FileClaim:
    """The function that "file.py:function" names. It travels to workers as source, so they need no file."""

    def __init__(self, reference: str) -> None:
        path, _, self.name = reference.rpartition(":")
        if not path or not self.name.isidentifier():
            raise TheoryCheckError(f"a claim is written file.py:function, not {quoted(reference, 300)}")
        self.source = read_text(path)
        self.path = str(Path(path).resolve())
        defined = vars(_run_file(self.path, self.source))
        if self.name not in defined:
            raise unknown_name(self.name, (name for name in defined if callable(defined[name])), "function")
        if not callable(defined[self.name]):
            raise TheoryCheckError(f"{quoted(self.name)} in {quoted(path, 300)} is not a function")

    @property
    def function(self) -> Any:
        return getattr(_run_file(self.path, self.source), self.name)

    def __call__(self, model: Model, *pair: str) -> Any:
        # Standard output is for the result.
        with redirect_stdout(sys.stderr):
            return self.function(model, *pair)


def identity_claim(text: str, model: Model, cause: str, outcome: str) -> Answer:
    """An identity in which X and Y stand for a cause and an outcome. It is true where it has no value."""
    try:
        return holds(model, re.sub(r"\b[XY]\b", lambda name: cause if name[0] == "X" else outcome, text))
    except Undefined:
        return True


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
