"""`draw` and `derive`, which take a model or any result that holds one."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from theorycheck.core.arguments import Grouping, Name, flag, require_choice
from theorycheck.core.errors import TheoryCheckError
from theorycheck.identify.dispatch import Given
from theorycheck.models.effects import Path
from theorycheck.models.model import Model, require_model
from theorycheck.render.contents import is_result, models_of, origin_of, picture_of
from theorycheck.render.derive.derivation import Topic, derivation_of, effect_of
from theorycheck.render.derive.steps import Derivation
from theorycheck.render.draw.drawing import MOST_PANELS, Drawing, Style, drawing_of, labelled, titled


def draw(
    *models: object,
    groups: Grouping | Iterable[Iterable[Name]] | None = None,
    titles: Sequence[str] | None = None,
    paths: Iterable[Sequence[Name] | Path] | None = None,
    weights: bool | None = None,
    arcs: bool | None = None,
    labels: Mapping[Name, str] | None = None,
    differences: bool = True,
) -> Drawing:
    """A drawing, at the model's positions or in layers; of several models, side by side.

    Parameters
    ----------
    *models
        Models, or results that hold them, such as a fit, recovery, twin, report, class or counterexample.
        A result alone is drawn with what it found, such as its witness or its standard errors. Beside
        others, or with any option but `titles`, it stands for its model, and a class for its members.
    groups
        "aog", "dog" or lists of names, to put in boxes.
    titles
        One for each model that is drawn.
    paths
        Lists of names, or what `paths` gives, to highlight instead of the differences.
    weights
        True labels every edge, and False none. By default automatic symbols are left out, as in the editor.
    arcs
        False draws each `<->` as its hidden cause, and True as an arc. By default it is an arc, as in the
        editor, unless the hidden cause has been given weights of its own.
    labels
        What to show for some variables, as mathematics such as "X*", "Y_0" or "ξ".
    differences
        Mark what several models do not share with the first.

    Examples
    --------
    >>> bow = tc.example("bow")
    >>> tc.draw(bow, paths=tc.paths(bow, "H", "Y"))
    <drawing of 1 model(s)>
    >>> tc.draw(tc.twin(bow))
    <drawing of 2 model(s)>
    """
    if not models:
        raise TheoryCheckError("there is no model to draw")
    style = Style(
        None if weights is None else flag(weights, "weights"),
        None if arcs is None else flag(arcs, "arcs"),
        flag(differences, "differences"),
    )
    is_plain = style == Style() and all(option is None for option in (groups, paths, labels))
    if is_plain and len(models) == 1 and is_result(models[0]) and (picture := picture_of(models[0])):
        return titled(picture, titles)
    held = [model for subject in models for model in _held(subject, MOST_PANELS + 1, "draw")]
    return titled(drawing_of(labelled(held, labels), groups, paths, style), titles)


def derive(
    subject: object,
    topic: Topic,
    *,
    centres: Iterable[Name] | None = None,
    cause: Name | None = None,
    outcome: Name | None = None,
    given: Given | None = None,
) -> Derivation:
    """The steps from a model to an effect's formula or to one of the paper's results, each checked by SymPy.

    Parameters
    ----------
    subject
        A model, or a result that holds one, such as a fit, recovery, twin, report, class or counterexample.
    topic
        "effect", "mixing", "transpose", "faithfulness", "swap" or "recovery". The first goes, with the graph
        known, to the identifying formulas or to a rival. The last goes from the mixing matrix to a sparsest
        model, which for an unfaithful `subject` need not be equivalent to it.
    centres
        For "swap", the centres of the member of the AOG class to go to; by default the first that differs.
    cause, outcome
        For "effect"; by default those of `subject`, or the model's exposure and outcome.
    given
        For "effect", the graph that is assumed, as in `effect`; by default that of `subject`.

    Examples
    --------
    >>> tc.derive(tc.example("proxy"), "effect", cause="T", outcome="Y").title
    'Why the effect of T on Y is identified, with the graph known'
    >>> print(tc.derive(tc.example("bow"), "swap", centres=["H"]))
    A centre swap
    1. The latent H is in the group of X, so they can trade noises. ...
    """
    (model,) = _held(subject, 1, "derive from")
    require_choice(topic, Topic, "topic")
    if centres is not None and topic != "swap":
        raise TheoryCheckError("centres belong to the topic 'swap'")
    origin = origin_of(subject)
    if topic == "effect":
        return effect_of(model, cause, outcome, given, origin)
    if any(option is not None for option in (cause, outcome, given)):
        raise TheoryCheckError("cause, outcome and given belong to the topic 'effect'")
    return derivation_of(model, topic, centres, origin)


def _held(subject: object, most: int, purpose: str) -> list[Model]:
    if not is_result(subject):
        require_model(subject)
    if not (models := list(islice(models_of(subject), most))):
        raise TheoryCheckError(f"this {type(subject).__name__} holds no model to {purpose}")
    return models
