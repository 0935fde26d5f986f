"""What the theorems of Yang et al. (2022) assume of one model, and the classes that they then leave.

Theorem 2: under separability and faithfulness (a), the data give a model up to its AOG class. Theorem 3: with
faithfulness (b) too, up to its DOG class. For a model with both measured and latent variables the rules are
ours: minimality joins the assumptions, and sparsity takes the place of (b). Its classes are those of its
mixing matrix, so they hold the model only if it is faithful and minimal.
"""

from dataclasses import replace
from functools import cached_property

from theorycheck.algebra.fields import Field, Scalar
from theorycheck.algebra.residues import CHANCE
from theorycheck.core import limits
from theorycheck.core.arguments import Grouping, Names
from theorycheck.core.assumptions import Assumption
from theorycheck.core.blocks import Status, count
from theorycheck.core.errors import LimitError, listed
from theorycheck.core.verdict import Checkable, Claim, DeferredVerdict, Verdict
from theorycheck.core.witnesses import Witness, make_witness
from theorycheck.identify.unknown.faithfulness import faithfulness_a, faithfulness_clause
from theorycheck.identify.unknown.latents import Absorption, Regrouping, separability
from theorycheck.identify.unknown.members import Classes, Members, forward_view
from theorycheck.models.constraints import Edge
from theorycheck.models.duality import dual
from theorycheck.models.effects import term_budget
from theorycheck.models.mixing import overall_columns, row_labels
from theorycheck.models.model import Model, scope_of, vertex_of
from theorycheck.models.names import name_text
from theorycheck.models.orientation import MIXED_REASON, SEM_ME, orientation_of
from theorycheck.models.oriented import OrientedModel

NO_FAITHFUL_MODEL = "no faithful model has this mixing matrix"


class Assumptions:
    """The assumptions of a model whose latents are roots, each decided once, with `steps` for each search.

    `is_mixed` says that our rules for mixed models apply, as they also do to a smaller model that stands
    for a mixed one. What is past a limit raises `LimitError`, but a verdict is then undecided.
    """

    def __init__(self, model: Model, steps: int = limits.SEARCH_BUDGET, *, is_mixed: bool = False) -> None:
        self.model, self.steps = model, steps
        self.is_mixed = is_mixed or model.family == "mixed"

    @cached_property
    def view(self) -> OrientedModel:
        """The model as a SEM-ME, in which Condition 1 and faithfulness (b) are stated."""
        return OrientedModel(self.model, "equivalence class", SEM_ME if self.is_mixed else None)

    def _about(self, assumption: Checkable, verdict: Verdict) -> Verdict:
        return replace(verdict, claim=Claim(assumption, self.model))

    def _verdict(
        self, about: Checkable, status: Status, reason: str, witness: Witness | None = None
    ) -> Verdict:
        return Verdict(status, reason, scope_of(self.model), (), witness, Claim(about, self.model))

    @cached_property
    def separability(self) -> Verdict:
        return self._about("separability", separability(self.model))

    @cached_property
    def a(self) -> Verdict:
        return self._about("faithfulness_a", faithfulness_a(self.model))

    def _clause(self, clause: str) -> Verdict:
        if self.model.family == "mixed":
            return Verdict("undecided", MIXED_REASON, scope_of(self.model))
        return faithfulness_clause(self.view, clause, self.steps)

    @cached_property
    def b1(self) -> Verdict:
        return self._about("faithfulness_b1", self._clause("b1"))

    @cached_property
    def b2(self) -> Verdict:
        return self._about("faithfulness_b2", self._clause("b2"))

    @cached_property
    def b(self) -> Verdict:
        if self.b1.status == "fails" or (self.b1.status == "undecided" and self.b2.status != "fails"):
            return self._about("faithfulness_b", self.b1)
        if self.b2.status != "holds":
            return self._about("faithfulness_b", self.b2)
        return self._verdict("faithfulness_b", "holds", "no variable is replicated by fine tuning")

    @cached_property
    def smallest(self) -> Absorption | Regrouping:
        """The faithful model that has this mixing matrix and the fewest latents."""
        return Absorption(self.model) if self.a else Regrouping(self.model)

    def member_witness(self, other: Model, differs: str, variables: Names = ()) -> Witness:
        return make_witness(
            "class_member", self.model, differs=differs, variables=list(variables), other=str(other)
        )

    @cached_property
    def minimality(self) -> Verdict:
        scope, claim = scope_of(self.model), Claim("minimality", self.model)
        reason = "no faithful model with fewer latents has this mixing matrix"
        if self.model.family == "mixed":
            try:
                smallest = self.smallest
            except LimitError as error:
                return self._verdict(
                    "minimality", "undecided", f"finding the zeros of the matrix takes {error}"
                )
            if not smallest.is_confirmed:
                scope += f", {CHANCE}"
            if (saved := smallest.saved or 0) > 0:
                reason = f"a faithful model with {count(saved, 'latent')} fewer has this mixing matrix"
                if roles := [
                    f"{name_text(h)} as the noise of {name_text(z)}" for h, z in smallest.spare.items()
                ]:
                    reason += f", with {listed(roles, 4)}"
                return DeferredVerdict(
                    "fails", reason, scope, (), lambda: self.member_witness(smallest.model, "latents"), claim
                )
        if self.separability.status == "fails":
            reason += ", though one with fewer columns gives the same data: separability fails"
        return Verdict("holds", reason, scope, claim=claim)

    @cached_property
    def sparsity(self) -> Verdict:
        if not self.a or self.smallest.saved:
            reason = "it compares the members of the AOG class, which has only faithful, minimal models"
            return self._verdict("sparsity", "undecided", reason)
        if isinstance(self._sparsest, LimitError):
            return self._verdict("sparsity", "undecided", f"comparing the AOG class takes {self._sparsest}")
        if (first := self._sparsest.view.model) is self.model:
            return self._verdict("sparsity", "holds", "no member of the AOG class has fewer edges")
        reason = f"a member of the AOG class has {len(first.edges):,} edges, not {len(self.model.edges):,}"
        return self._verdict("sparsity", "fails", reason, self.member_witness(first, "edges"))

    @property
    def narrowing(self) -> tuple[str, Verdict]:
        """The assumption that narrows the AOG class to the DOG class."""
        return (Assumption.SPARSITY, self.sparsity) if self.is_mixed else (Assumption.FAITHFULNESS_B, self.b)

    def needed_for(self, grouping: Grouping) -> dict[str, Verdict]:
        """What Theorem 2 ("aog") or Theorem 3 ("dog") assumes, or its counterpart for a mixed model."""
        needed: dict[str, Verdict] = {
            Assumption.SEPARABILITY: self.separability,
            Assumption.FAITHFULNESS_A: self.a,
        }
        if self.is_mixed:
            needed[Assumption.MINIMALITY] = self.minimality
        return needed if grouping == "aog" else needed | dict([self.narrowing])

    def unmet(self, grouping: Grouping) -> str:
        """In words, the assumptions of that theorem that are not known to hold; empty if all do."""
        return " and ".join(
            f"{name} {'fails' if verdict.status == 'fails' else 'is undecided'}"
            for name, verdict in self.needed_for(grouping).items()
            if verdict.status != "holds"
        )

    @cached_property
    def has_members(self) -> bool:
        """The classes of a mixed model are empty if no faithful model has its mixing matrix."""
        return not self.is_mixed or self.smallest.saved is not None

    @cached_property
    def classes(self) -> Classes:
        if self.is_mixed and self.has_members:
            return Classes(forward_view(self.smallest.model), self.steps, self.smallest.origins)
        is_reversed = self.model.family == "ur"
        return Classes(forward_view(self.model) if is_reversed else self.view, self.steps, {})

    @cached_property
    def _sparsest(self) -> Members | LimitError:
        try:
            return self.classes.sparsest_from_first()
        except LimitError as error:
            return error

    def members(self, grouping: Grouping) -> Members:
        """A class. Where it is empty, this has no swap, and stands for the model alone."""
        if not self.has_members:
            return Members(self.classes, {}, [])
        if grouping == "aog":
            return self.classes.aog
        if not self.is_mixed:
            return self.classes.dog
        if isinstance(self._sparsest, LimitError):
            raise LimitError(str(self._sparsest))
        return self._sparsest

    def holds_model(self, grouping: Grouping) -> bool:
        """Whether the model is a member of its own class, as a SEM-ME or SEM-UR always is."""
        if not self.is_mixed:
            return True
        return bool(self.a) and not self.smallest.saved and self.members(grouping).view.model is self.model


def _mixing_entries(model: Model, field: Field) -> dict[Edge, Scalar]:
    """The non-zero entries of W^ME or W^UR, by row and column."""
    columns = overall_columns(model, field, term_budget(limits.PROOF_TERMS)).items()
    return {(row, c): entry for c, column in columns if c in model.kinds for row, entry in column.items()}


def transpose(model: Model) -> Verdict:
    """Theorem 1: of a model and its dual, W^ME (Equation 5) is the transpose of W^UR (Equation 7)."""
    scope = scope_of(model)
    if model.family == "mixed":
        return Verdict("undecided", MIXED_REASON, scope)
    other, field = dual(model), Field(model.edges.values())
    me, ur = orientation_of(model.family).edge(model, other)
    try:
        left, right = _mixing_entries(me, field), _mixing_entries(ur, field)
        agree = left == {(column, row): entry for (row, column), entry in right.items()}
        method, how = "entries", "entry by entry"
    except LimitError:
        # Comparing the weights is as exact, and far cheaper.
        agree = me.edges == {(child, parent): weight for (parent, child), weight in ur.edges.items()}
        method, how = "blocks", "since A = C^T and B = D^T (the entries are too long to expand)"
    if not agree:
        return Verdict("fails", "W^ME is not the transpose of W^UR", scope)
    # Rows and columns are in the order that `mixing_matrix` gives them.
    ur_rows = {name: index for index, name in enumerate(row_labels(ur))}
    me_columns = [name for name in me.causal_order if name in ur_rows]
    witness = make_witness(
        "transpose",
        model,
        dual=str(other),
        method=method,
        me_rows=list(me.causal_order),
        me_columns=me_columns,
        ur_rows=list(ur_rows),
        ur_columns=list(ur.causal_order),
        row_permutation=[vertex_of(ur, name) for name in me.causal_order],
        column_permutation=[ur_rows[name] for name in me_columns],
    )
    reason = f"W^ME is the transpose of W^UR, {how}"
    return Verdict("holds", reason, scope, (), witness, Claim("transpose", model))
