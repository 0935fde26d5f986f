"""The immutable linear model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from operator import attrgetter
from types import MappingProxyType
from typing import Any, NoReturn, TypeVar

import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.core import limits
from theorycheck.core.arguments import ModelFamily, Name, flag, require_choice
from theorycheck.core.errors import TheoryCheckError, quoted, unknown_name
from theorycheck.core.results import Result
from theorycheck.graphs.components import loops_in_order
from theorycheck.graphs.dag import Dag, causal_order, find_cycle
from theorycheck.models.assembly import Assembly
from theorycheck.models.bidirected import Causes, with_hidden_causes
from theorycheck.models.constraints import (
    UNCONSTRAINED,
    Arcs,
    Constraint,
    Constraints,
    Edge,
    Kinds,
    Roles,
    Weights,
    parameters_in,
)
from theorycheck.models.contents import Contents, GaussianMarks
from theorycheck.models.language.edits import with_added, with_removed, with_values
from theorycheck.models.language.places import placed
from theorycheck.models.looks import PLAIN, Looks, Positions
from theorycheck.models.loops import FaultyLoop, require_solvable
from theorycheck.models.marks import GAUSSIAN, GAUSSIAN_ERROR
from theorycheck.models.names import (
    Names,
    clean_name,
    clean_names,
    edge_text,
    names_text,
)
from theorycheck.models.networkx_graphs import assemble_networkx, networkx_graph
from theorycheck.models.text import statements, wrapped

Derived = TypeVar("Derived")
_FEEDBACK_HINT = "if feedback is meant, put the text in digraph { }, or build the model with feedback=True"
MARKS_SET_ASIDE = "fixed, tied and constrained parameters were set free, as only a known graph uses them"
GAUSSIAN_SET_ASIDE = "every noise was taken as non-Gaussian, as only a known graph uses the Gaussian marks"
ARCS_AS_CAUSES = "with the graph unknown, each <-> was read as one hidden cause that acts linearly"
# The notices of how a model is read with the graph unknown, each with its words in a verdict's scope.
READINGS = {
    MARKS_SET_ASIDE: "ignoring what is fixed, tied or constrained",
    GAUSSIAN_SET_ASIDE: "ignoring the Gaussian marks",
    ARCS_AS_CAUSES: "with each <-> as one linear cause",
}
_TAKE_LOOPS = "check, effect, explains and remedies take loops, with the graph known"


class CycleError(FaultyLoop):
    """The graph has a directed cycle, whose variables are `cycle`."""


class EmptyModel(TheoryCheckError):
    """There is no variable, which only the editor's canvas can do without."""


class Model(Result):
    """A weighted directed graph whose variables are observed, measured (with error) or latent.

    It is immutable. Models are equal if their kinds, weights, `<->`, constraints and marks are, roles aside.

    Parameters
    ----------
    edges : mapping or iterable
        Weights by (parent, child), or pairs, or (parent, child, weight) triples. A weight is a number, an
        expression as text or SymPy, or None for a symbol of its own.
    variables : iterable of names
        Adds variables with no edge, and fixes the order.
    measured, latent : iterable of names
        The variables of these kinds; the rest are observed.
    gaussian, gaussian_error : iterable of names
        The variables whose noise, and the measured ones whose error, may be Gaussian.
    fixed : iterable of (parent, child)
        The edges whose weights the analyst knows.
    tied : iterable of iterables of (parent, child)
        The sets of edges that the analyst knows to have equal weights.
    feedback : bool
        Allow loops.

    Examples
    --------
    >>> tc.Model({("X", "Y"): 0.5, ("H", "X"): "p", ("H", "Y"): None}, latent=["H"])
    tc.parse('H [latent]; X -> Y [beta="1/2"]; H -> X [beta=p]; H -> Y')
    """

    _contents: Contents
    loops: tuple[Names, ...]
    notices: Names
    causal_order: Names

    def __init__(
        self,
        edges: Mapping[Any, Any] | Iterable[Any] = (),
        *,
        variables: Iterable[Name] = (),
        measured: Iterable[Name] = (),
        latent: Iterable[Name] = (),
        gaussian: Iterable[Name] = (),
        gaussian_error: Iterable[Name] = (),
        fixed: Iterable[tuple[Name, Name]] = (),
        tied: Iterable[Iterable[tuple[Name, Name]]] = (),
        feedback: bool = False,
    ) -> None:
        parts = Assembly(feedback=flag(feedback, "feedback"))
        for name in clean_names(variables):
            parts.add_variable(name)
        parts.add_edges(edges)
        parts.mark_all(measured=measured, latent=latent, gaussian=gaussian, gaussian_error=gaussian_error)
        parts.mark_edges(fixed=fixed, tied=tied)
        self._fill(parts.finish())

    def _fill(self, contents: Contents) -> None:
        kinds, edges = contents.kinds, contents.edges
        if not kinds:
            raise EmptyModel("the model is empty: it needs at least one variable")
        limits.enforce(len(edges), limits.EDGES, "edges")
        names = list(kinds)
        number = {name: index for index, name in enumerate(names)}
        pairs = [(number[parent], number[child]) for parent, child in edges]
        order = causal_order(len(names), pairs)
        loops = []
        if len(order) < len(names):
            if not contents.feedback:
                _refuse_cycle(tuple(names[vertex] for vertex in find_cycle(pairs, order)))
            parts = loops_in_order(len(names), pairs)
            order = [vertex for part in parts for vertex in part]
            loops = [tuple(names[vertex] for vertex in part) for part in parts if len(part) > 1]
            for loop in loops:
                require_solvable(loop, edges)
        vars(self).update(
            _contents=contents,
            loops=tuple(loops),
            notices=contents.notices,
            causal_order=tuple(names[vertex] for vertex in order),
        )

    @property
    def kinds(self) -> Kinds:
        """Each variable's kind: "observed", "measured" or "latent"."""
        return MappingProxyType(self._contents.kinds)

    @property
    def edges(self) -> Weights:
        """Each (parent, child) pair's weight."""
        return MappingProxyType(self._contents.edges)

    @property
    def bidirected(self) -> frozenset[frozenset[str]]:
        """The pairs of variables that a `<->` joins."""
        return frozenset(map(frozenset, self._contents.arcs))

    @cached_property
    def gaussian(self) -> frozenset[str]:
        """The variables whose noise may be Gaussian."""
        return frozenset(name for name, word in self._contents.gaussian if word == GAUSSIAN)

    @property
    def roles(self) -> Roles:
        """dagitty's marks (exposure, outcome, adjusted, selected), which change no verdict."""
        return MappingProxyType(self._contents.roles)

    @property
    def positions(self) -> Positions:
        """The `pos` of each variable that has one, to the right and downward. Only drawings use it."""
        return MappingProxyType(self._contents.looks.positions)

    @property
    def labels(self) -> Mapping[str, str]:
        """The `math` of each variable that has one, which drawings show in place of its name."""
        return MappingProxyType(self._contents.looks.labels)

    @property
    def fixed(self) -> frozenset[Edge]:
        """The edges whose weights the analyst knows, as (parent, child) pairs."""
        return self._contents.constraints.fixed

    @property
    def tied(self) -> tuple[frozenset[Edge], ...]:
        """The sets of edges that the analyst knows to have equal weights."""
        return self._contents.constraints.tied

    @property
    def variables(self) -> Names:
        """The names, in the order in which they were given."""
        return tuple(self.kinds)

    @cached_property
    def symbols(self) -> tuple[sympy.Symbol, ...]:
        """The free symbols of the weights and constraints, by name."""
        return tuple(sorted(self._contents.symbols(), key=attrgetter("name")))

    @cached_property
    def family(self) -> ModelFamily:
        """With measured variables "me", or "mixed" beside a latent or a `<->`; and otherwise "ur"."""
        kinds = set(self.kinds.values())
        if "measured" not in kinds:
            return "ur"
        return "mixed" if "latent" in kinds or self._contents.arcs else "me"

    @cached_property
    def _position(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.causal_order)}

    @cached_property
    def _dag(self) -> Dag:
        if self.loops:
            loop = self.loops[0]
            raise CycleError(
                f"this needs an acyclic model, and {names_text(loop)} lie on a loop; {_TAKE_LOOPS}", loop
            )
        parents = [0] * len(self.kinds)
        for parent, child in self.edges:
            parents[self._position[child]] |= 1 << self._position[parent]
        return Dag(parents)

    def subs(self, values: Mapping[Any, Any] | None = None, /, **named: Any) -> Model:
        """The model with numbers or expressions in place of symbols, all replaced at once.

        Parameters
        ----------
        values : mapping
            The new value of each symbol, or of each symbol's name.
        **named
            The same, as keywords.
        """
        if values is not None and not isinstance(values, Mapping):
            raise TheoryCheckError("subs takes a mapping from symbols to values, such as {'a': 2}")
        reader = WeightReader()
        known = {symbol.name: symbol for symbol in self.symbols}
        exact = {}
        for key, value in [*(values or {}).items(), *named.items()]:
            name = str(key)
            if name not in known:
                raise unknown_name(name, known, "symbol")
            if name in exact:
                raise TheoryCheckError(f"the symbol {quoted(name)} is given two values")
            with placed(f"the value of {quoted(name)}"):
                exact[name] = reader.read(value)
        return self._less(with_values(self._contents, exact))

    def add(self, text: str) -> Model:
        """The model with more variables, edges, marks or constraints. All else is kept.

        Parameters
        ----------
        text : str
            Statements in the model language. A weight or a kind replaces the present one. A loop needs
            `digraph { }`, unless the model allows feedback already.

        Examples
        --------
        >>> tc.parse("X -> Y [beta=2]").add("X -> Y [fixed]; I -> X")
        tc.parse('X -> Y [beta=2, fixed]; I -> X')
        """
        return _blaming_loops(*with_added(self._contents, text))

    def remove(self, text: str) -> Model:
        """The model without some variables, edges, marks or constraints. All else is kept.

        Parameters
        ----------
        text : str
            Statements in the model language. A variable goes with its edges, but `X [latent]` and
            `X -> Y [fixed]` remove only the mark.

        Examples
        --------
        >>> tc.parse("I -> X -> Y; X <-> Y").remove("I; X <-> Y")
        tc.parse('X -> Y')
        """
        return self._less(with_removed(self._contents, text))

    @staticmethod
    def _less(contents: Contents) -> Model:
        model = build_model(*contents)
        lost = [name for name in contents.definitions if name not in model._contents.definitions]
        notices = [f"the definition of {name} went with its parameter" for name in lost]
        return changed(model, notices=(*model.notices, *notices)) if lost else model

    def to_networkx(self) -> Any:
        """A `networkx.DiGraph`. Nodes have a "kind", and edges a "weight" and their marks.

        So that NetworkX sees the confounding, each `<->` is a latent node with the attribute "bidirected".
        """
        return networkx_graph(self._contents, loops=bool(self.loops))

    @staticmethod
    def from_networkx(
        graph: Any, *, measured: Iterable[Name] = (), latent: Iterable[Name] = (), feedback: bool = False
    ) -> Model:
        """The model of a directed NetworkX graph.

        Parameters
        ----------
        graph : networkx.DiGraph
            A node's attributes may mark it, as `kind="measured"`, `hidden=True` and `observed="no"` do. An
            edge's `weight` or `beta` is its weight, and `fixed` and `tied` mark it. Any other attribute
            draws a notice.
        measured, latent : iterable of names
            Further variables of these kinds.
        feedback : bool
            Allow loops, as the graph's attribute `feedback` does.

        Examples
        --------
        >>> import networkx
        >>> graph = networkx.DiGraph([("U", "X")])
        >>> graph.nodes["U"]["observed"] = "no"
        >>> tc.Model.from_networkx(graph)
        tc.parse('U [latent]; U -> X')
        """
        parts = assemble_networkx(graph)
        parts.feedback |= flag(feedback, "feedback")
        return assembled(parts, measured, latent)

    @cached_property
    def _key(self) -> tuple[object, ...]:
        arcs = frozenset((frozenset(pair), value) for pair, value in self._contents.arcs.items())
        return (
            frozenset(self.kinds.items()),
            frozenset(self.edges.items()),
            arcs,
            self._contents.constraints,
            self._contents.gaussian,
        )

    def __eq__(self, other: object) -> bool:
        return self._key == other._key if isinstance(other, Model) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key)

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError("a Model is immutable")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[Any, ...]:
        return build_model, tuple(self._contents)

    @cached_property
    def _statements(self) -> list[str]:
        return statements(self._contents)

    def __str__(self) -> str:
        return wrapped(self._statements, self._contents, loops=bool(self.loops))

    def __repr__(self) -> str:
        text = "; ".join(self._statements)
        return f"tc.parse({f'digraph {{ {text} }}' if self.loops else text!r})"


def _refuse_cycle(cycle: Names) -> NoReturn:
    if len(cycle) <= 20:
        shown = edge_text(*cycle, cycle[0])
    else:
        shown = (
            f"{edge_text(*cycle[:10])} -> ({len(cycle) - 15:,} more) -> {edge_text(*cycle[-5:], cycle[0])}"
        )
    raise CycleError(f"the graph has a cycle: {shown}; {_FEEDBACK_HINT}", cycle)


def build_model(
    kinds: Kinds,
    edges: Weights,
    notices: Iterable[str] = (),
    roles: Roles | None = None,
    constraints: Constraints = UNCONSTRAINED,
    feedback: bool = False,
    looks: Looks = PLAIN,
    arcs: Arcs | None = None,
    gaussian: GaussianMarks = frozenset(),
    definitions: Mapping[str, Constraint] | None = None,
) -> Model:
    """A model from clean names and non-zero weights in the form that `Field.expression` gives."""
    model = Model.__new__(Model)
    # Copies, since the caller may go on to change its own.
    kinds, edges, roles, arcs = dict(kinds), dict(edges), dict(roles or {}), dict(arcs or {})
    gaussian = frozenset(
        (name, word)
        for name, word in gaussian
        if name in kinds and (word == GAUSSIAN or kinds[name] == "measured")
    )
    looks, constraints = looks.kept(kinds), constraints.unpickled()
    present = parameters_in(kinds, edges, arcs) if definitions else set()
    defined = {
        name: each for name, each in (definitions or {}).items() if present.issuperset(each.parameters)
    }
    model._fill(
        Contents(kinds, edges, tuple(notices), roles, constraints, feedback, looks, arcs, gaussian, defined)
    )
    return model


def contents_of(model: Model) -> Contents:
    return model._contents


def looks_of(model: Model) -> Looks:
    """A copy of the model's positions and labels."""
    return model._contents.looks.kept(model.kinds)


def with_looks(model: Model, looks: Looks) -> Model:
    return changed(model, looks=looks)


def with_positions(model: Model, positions: Positions) -> Model:
    return with_looks(model, Looks(dict(positions), model._contents.looks.labels))


def changed(model: Model, **parts: Any) -> Model:
    """The model with other values for some fields of its `Contents`."""
    return build_model(*model._contents._replace(**parts))


def gaussian_errors(model: Model) -> frozenset[str]:
    """The measured variables whose error may be Gaussian."""
    return frozenset(name for name, word in model._contents.gaussian if word == GAUSSIAN_ERROR)


def with_gaussian(model: Model, noises: Iterable[str], errors: Iterable[str]) -> Model:
    """The model with just these Gaussian marks."""
    marks = {*((name, GAUSSIAN) for name in noises), *((name, GAUSSIAN_ERROR) for name in errors)}
    return changed(model, gaussian=marks)


def arcs_of(model: Model) -> Arcs:
    return model._contents.arcs


def _expansion(model: Model) -> tuple[Model, Causes]:
    contents, causes = with_hidden_causes(model._contents)
    return build_model(*contents), causes


def expanded(model: Model) -> Model:
    """The model with a latent root for each `<->`, as whatever needs a mixing matrix takes it."""
    require_model(model)
    return remembered(model, _expansion)[0] if model._contents.arcs else model


def hidden_causes(model: Model) -> Causes:
    """The latents of `expanded(model)` that stand for a `<->`, each with its two ends."""
    return remembered(model, _expansion)[1] if model._contents.arcs else {}


def assembled(parts: Assembly, measured: object = (), latent: object = ()) -> Model:
    """The model that has been gathered, with the kinds that the caller adds."""
    parts.mark_all(measured=measured, latent=latent)
    model = _blaming_loops(parts.finish(), parts)
    if not parts.notes_loops:
        return model
    notices = [f"{names_text(loop)} lie on a loop, which was read as feedback" for loop in model.loops]
    # With no loop, `model.add` should go on refusing one.
    return changed(model, notices=(*model.notices, *notices), feedback=bool(notices))


def _blaming_loops(contents: Contents, parts: Assembly) -> Model:
    """A faulty loop is blamed on the last of its edges to be stated."""
    try:
        model = build_model(*contents)
        return _with_own_variances(model) if str(parts.format) in ("1", "2") else model
    except FaultyLoop as error:
        loop = set(error.cycle)
        places = [
            place for edge, place in parts.places.items() if loop.issuperset(edge) and edge in contents.edges
        ]
        with placed(places[-1] if places else None):
            raise


def _with_own_variances(model: Model) -> Model:
    """Before format 3 a variance leaves out what a `<->` adds, so then each `<->` has to be a latent."""
    constraints = constraints_of(model)
    named = {part for other in constraints.others for part in other.parameters}
    ends = {(name,) for pair in model._contents.arcs for name in pair}
    # Only format 3 can name a covariance.
    if named.isdisjoint(ends) or any(len(part) == 3 for part in named):
        return model
    notice = (
        "before format 3 var() leaves out what a <-> adds, so each <-> was read as a latent; "
        "with format=3, or none, it is the whole"
    )
    free = expanded(changed(model, constraints=constraints._replace(others=())))
    return changed(free, constraints=constraints, notices=(*model.notices, notice))


def require_model(model: object) -> None:
    if not isinstance(model, Model):
        hint = "make one with tc.parse(text), tc.read(path) or tc.Model.from_networkx(graph)"
        raise TheoryCheckError(f"expected a Model, not {type(model).__name__}: {hint}")


def remembered(model: Model, derive: Callable[[Model], Derived]) -> Derived:
    """`derive(model)`, worked out once for this very model: an equal one can differ in order and notices."""
    memory: dict[object, Derived] = vars(model).setdefault("_derived", {})
    if derive not in memory:
        memory[derive] = derive(model)
    return memory[derive]


def constraints_of(model: Model) -> Constraints:
    return model._contents.constraints


def children_of(model: Model) -> list[list[int]]:
    """For each place in causal order, those of its children, loops or not."""
    children: list[list[int]] = [[] for _ in model.kinds]
    for parent, child in model.edges:
        children[model._position[parent]].append(model._position[child])
    return children


def graph_of(model: Model) -> Dag:
    """The unweighted graph of the directed edges, whose vertex i is `model.causal_order[i]`."""
    return model._dag


def vertex_of(model: Model, name: object) -> int:
    """The place in causal order of the variable that a user names."""
    cleaned = clean_name(name)
    if cleaned not in model._position:
        raise unknown_name(cleaned, model.variables)
    return model._position[cleaned]


def name_of(model: Model, name: object) -> str:
    """The variable that a user names, as the model spells it."""
    return model.causal_order[vertex_of(model, name)]


def with_role(model: Model, role: str) -> list[str]:
    return [name for name in model.causal_order if role in model.roles.get(name, ())]


def family_of(model: Model, family: ModelFamily | None) -> ModelFamily:
    """The family to read `model` in. Only one whose variables are all observed leaves a choice."""
    if family is None:
        return model.family
    require_choice(family, ModelFamily, "family")
    if family != model.family and (family == "mixed" or set(model.kinds.values()) != {"observed"}):
        raise TheoryCheckError(f"the model is of the family {model.family!r}, not {family!r}")
    return family


def scope_of(*models: Model) -> str:
    """Where a verdict about these models applies."""
    scope = (
        "generic in the symbols" if any(expanded(model).symbols for model in models) else "at these weights"
    )
    notices = {notice for model in models if not model._contents.constraints for notice in model.notices}
    return ", ".join([scope, *(words for notice, words in READINGS.items() if notice in notices)])
