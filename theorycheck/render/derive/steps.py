"""A derivation and its steps, as text, Markdown and LaTeX."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from theorycheck.core.assumptions import Assumption
from theorycheck.core.results import Result, notice_lines
from theorycheck.render.derive.equations import Identity, Term
from theorycheck.render.notation import prose_latex, prose_markdown

_PREMISE = f"To find a mixing matrix from data, the paper assumes {Assumption.NON_GAUSSIAN}."


class DerivationStep:
    """One step of a `Derivation`: its sentence as `text`, and the `source` or rule that it uses.

    Each of `equations` is a tuple of equal SymPy values, in which a variable stands for its sum of noises.
    """

    def __init__(
        self, source: str, sentence: str, identities: Iterable[Identity], **mentions: Term | str
    ) -> None:
        self.source = source
        self._sentence = sentence
        self._mentions: Mapping[str, Term | str] = mentions
        self._identities = tuple(identities)
        self.text = sentence.format(**{k: m if isinstance(m, str) else m.text for k, m in mentions.items()})
        self.equations = tuple(tuple(side.value for side in found.sides) for found in self._identities)

    def _after(self, opening: str, **mentions: Term) -> "DerivationStep":
        sentence = f"{opening} {self._sentence}"
        return DerivationStep(self.source, sentence, self._identities, **self._mentions, **mentions)

    def _typeset(self, prose: Callable[[str], str]) -> tuple[str, str]:
        """The sentence with inline math, and the equations. Users' names are in math, or else escaped."""
        mentions = {k: prose(m) if isinstance(m, str) else f"${m.latex}$" for k, m in self._mentions.items()}
        sentence = self._sentence.format(**mentions)
        tall = any(side.is_tall for found in self._identities for side in found.sides)
        lines = (" \\\\[8pt]\n" if tall else " \\\\\n").join(found.latex() for found in self._identities)
        return sentence, f"\\begin{{aligned}}\n{lines}\n\\end{{aligned}}"

    def __repr__(self) -> str:
        return "\n".join([f"{self.text} [{self.source}]", *(f"     {found}" for found in self._identities)])


@dataclass(frozen=True, repr=False)
class Derivation(Result):
    """What `derive` returns: `steps` whose every equation SymPy has checked for one model, within `scope`.

    `notices` are the model's, and the warnings of the fit or recovery that it came from.
    """

    title: str
    steps: tuple[DerivationStep, ...]
    scope: str
    notices: tuple[str, ...] = ()
    premise: str = _PREMISE

    def _opening(self) -> list[str]:
        return notice_lines(self.notices)

    def _closing(self) -> list[str]:
        return [f"SymPy checked every equation for this model, {self.scope}.", self.premise]

    def __str__(self) -> str:
        steps = (f"{number}. {step!r}" for number, step in enumerate(self.steps, 1))
        return "\n".join([self.title, *self._opening(), *steps, *self._closing()])

    def __repr__(self) -> str:
        return f"<derivation: {self.title}, {len(self.steps)} steps>"


def derivation_markdown(derivation: Derivation) -> str:
    parts = [f"**{prose_markdown(derivation.title)}**", *map(prose_markdown, derivation._opening())]
    for number, step in enumerate(derivation.steps, 1):
        sentence, equations = step._typeset(prose_markdown)
        parts += [f"**{number}.** {sentence} *({step.source})*", f"$$\n{equations}\n$$"]
    return "\n\n".join([*parts, f"*{prose_markdown(' '.join(derivation._closing()))}*"])


def derivation_latex(derivation: Derivation) -> str:
    lines = [rf"\paragraph{{{prose_latex(derivation.title)}.}}", *map(prose_latex, derivation._closing())]
    lines += [rf"\par {prose_latex(notice)}" for notice in derivation._opening()]
    lines.append(r"\begin{enumerate}")
    for step in derivation.steps:
        sentence, equations = step._typeset(prose_latex)
        lines += [rf"\item {sentence} \emph{{({step.source})}}", r"\[", equations, r"\]"]
    return "\n".join([*lines, r"\end{enumerate}"])
