"""The function and options of the call that fits a model, which decide its defaults."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from theorycheck.core.arguments import flag, require_choice
from theorycheck.core.errors import TheoryCheckError, nearest, quoted

_AUTOMATIC = ("auto.fix.first", "auto.fix.single", "auto.var", "auto.cov.lv.x", "auto.cov.y", "fixed.x")
# The switches that each function turns on, in lavaan 0.7-2 and semopy 2.3.11.
FUNCTIONS = dict.fromkeys(("sem", "cfa", "growth"), _AUTOMATIC) | {"lavaan": ("fixed.x",), "semopy": ()}
_LAVAAN_SWITCHES = (
    *_AUTOMATIC,
    *("auto.cov.x", "conditional.x", "orthogonal", "orthogonal.x", "orthogonal.y", "std.lv"),
)
_SEMOPY_SWITCHES = ("mimic.lavaan", "cov.diag")
# These concern the data, the estimator, the means or the printout, and no path or covariance.
_NO_EFFECT = re.compile(
    r"""data | sample\.(cov|mean|nobs).* | sampling\.weights.* | cluster | missing | std\.ov | ov\.order
    | estimator.* | likelihood | mimic | se(\..*)? | (scaled\.|standard\.)?test | bootstrap | wls\.v | nacov
    | (observed\.)?information.* | (optim|check|h1|baseline|em|gamma|omega|ridge)(\..*)? | control | start
    | rstarts | bounds | bad\.marker\.crit | ceq\.simple | representation | parameterization
    | meanstructure | int\.[ol]v\.free | marker\.int\.zero | auto\.(th|delta|efa) | do\.fit | implied | loglik
    | store\.vcov | verbose | warn | debug | parallel | ncpus | cl | iseed""",
    re.VERBOSE,
)
# Harmless while they are NULL or FALSE.
_UNSUPPORTED = {
    "group": "groups are not supported: give the model of one group",
    "ordered": "a linear model has no ordinal variables",
    "constraints": "write the constraints in the model's text",
    "effect.coding": "free the first loadings with NA*, and constrain the sum of each factor's",
    "correlation": "fix the variances in the model's text",
}


class Options(NamedTuple):
    """The options of a call in a script, with its function among them."""

    place: object
    written: Mapping[str, object]


class Call(NamedTuple):
    """A function, and the switches that are on."""

    function: str
    switches: frozenset[str]

    @property
    def name(self) -> str:
        return {"semopy": "semopy", "lavaan": "lavaan()"}.get(self.function, f"lavaan's {self.function}()")


def settings_of(options: object) -> dict[str, str | bool]:
    """The function and the switches among a call's options. Any other that changes the model is refused."""
    if not isinstance(options, Mapping):
        raise TheoryCheckError(
            f'lavaan takes options such as {{"function": "cfa", "std.lv": True}}, not {quoted(options)}'
        )
    settings = {}
    for written, value in options.items():
        # lavaan takes std.lv, std_lv and Std.LV alike.
        key = str(written).lower().replace("_", ".")
        if key in settings:
            raise TheoryCheckError(f"the option {quoted(written)} is given twice")
        if key == "function":
            require_choice(value, FUNCTIONS, "function")
            settings[key] = value
        elif key in (*_LAVAAN_SWITCHES, *_SEMOPY_SWITCHES):
            settings[key] = flag(value, f"the option {quoted(written)}")
        elif key in _UNSUPPORTED:
            if value is not None and value is not False:
                raise TheoryCheckError(f"the option {quoted(written)} changes the model: {_UNSUPPORTED[key]}")
        elif not _NO_EFFECT.fullmatch(key):
            match = nearest(key, ("function", *_LAVAAN_SWITCHES))
            hint = f": did you mean {quoted(match)}?" if match else ""
            raise TheoryCheckError(
                f"the option {quoted(written)} is not understood, and may change the model{hint}"
            )
    return settings


def refuse_options(options: object) -> None:
    """For a model in any other syntax."""
    if options is not None:
        raise TheoryCheckError("options for lavaan were given, and this model is not in lavaan's syntax")


def call_of(settings: Mapping[str, str | bool]) -> Call:
    function = str(settings["function"])
    given = {key: value for key, value in settings.items() if key != "function"}
    for key in given:
        if (key in _SEMOPY_SWITCHES) != (function == "semopy"):
            raise TheoryCheckError(f"{Call(function, frozenset()).name} has no option {quoted(key)}")
    switches = dict.fromkeys(FUNCTIONS[function], True) | given
    return Call(function, frozenset(key for key, is_on in switches.items() if is_on))
