"""Everything that the paper's theory says about one model, each part worked out when first asked for."""

from functools import cached_property

from theorycheck.core.arguments import Grouping, Name, require_choice
from theorycheck.core.assumptions import MODEL_CLASSES, Assumption
from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.core.verdict import Claim, Verdict
from theorycheck.identify.question import Question
from theorycheck.identify.unknown.answers import Answers, Finding
from theorycheck.identify.unknown.classes import EdgeCondition, EquivalenceClass, class_of, edge_conditions
from theorycheck.identify.unknown.theory import transpose
from theorycheck.models.model import Model, expanded, name_of, scope_of
from theorycheck.models.names import edge_text
from theorycheck.models.orientation import SEM_UR
from theorycheck.models.oriented import OrientedModel
from theorycheck.models.roots import rewire_latents


class Verdicts:
    """`model` is the model as checked, with its latents as roots, and `given_model` the model as typed.

    `rewired` says whether the two differ. `question` holds the class of models.
    """

    def __init__(self, model: Model, budget: int) -> None:
        self.given_model = model
        self.model = rewire_latents(model)
        self.family = self.model.family
        self.notices = self.model.notices
        self.rewired = self.model.edges != expanded(model).edges
        self.scope = scope_of(self.model) + (", with latents rewired to roots" if self.rewired else "")
        self.question = Question("model", assumptions=(MODEL_CLASSES[self.family], Assumption.NON_GAUSSIAN))
        self._answers = Answers(self.model, budget, self.scope, rewired=self.rewired)
        self._assumptions = self._answers.assumptions
        self._findings: dict[Question, Finding] = {}

    @cached_property
    def transpose(self) -> Verdict:
        """Theorem 1, for the model and its dual."""
        not_covered = self._assumptions.not_covered
        return transpose(self.model) if not_covered is None else not_covered

    @property
    def separability(self) -> Verdict:
        """Assumption 1: the mixing matrix has no zero column and no two proportional ones."""
        return self._assumptions.separability

    @property
    def faithfulness_a(self) -> Verdict:
        """No total effect on a descendant is zero."""
        return self._assumptions.a

    @property
    def faithfulness_b(self) -> Verdict:
        """Both of (b1) and (b2)."""
        return self._assumptions.b

    @property
    def faithfulness_b1(self) -> Verdict:
        """No variable is replicated by fine tuning."""
        return self._assumptions.b1

    @property
    def faithfulness_b2(self) -> Verdict:
        """No u-leaf or latent is replicated by fine tuning, apart from one of its neighbours."""
        return self._assumptions.b2

    @property
    def minimality(self) -> Verdict:
        """No faithful model with fewer latents has the mixing matrix. A SEM-ME or SEM-UR always passes."""
        return self._assumptions.minimality

    @property
    def sparsity(self) -> Verdict:
        """No member of the AOG class has fewer edges. In a mixed model it takes the place of (b)."""
        return self._assumptions.sparsity

    @cached_property
    def edge_conditions(self) -> tuple[EdgeCondition, ...]:
        """Condition 1 for each edge into a u-leaf, and Condition 2 for each edge out of a latent."""
        found = edge_conditions(self._assumptions.view)
        if self._assumptions.is_mixed:
            found += edge_conditions(OrientedModel(self.model, orientation=SEM_UR))
        return found

    @cached_property
    def aog(self) -> EquivalenceClass:
        """The class of the ancestral ordered grouping."""
        return class_of(self._assumptions, "aog")

    @cached_property
    def dog(self) -> EquivalenceClass:
        """The class of the direct ordered grouping."""
        return class_of(self._assumptions, "dog")

    def _class(self, grouping: Grouping) -> EquivalenceClass | Verdict:
        """A class, or why it is undecided."""
        try:
            return self.aog if grouping == "aog" else self.dog
        except LimitError as error:
            return Verdict("undecided", f"finding the class takes {error}", self.scope)

    def class_is_complete(self, grouping: Grouping = "dog") -> Verdict:
        """Whether the data single out a class.

        Parameters
        ----------
        grouping : {"dog", "aog"}
            The class, and with it the theorem: 3 for "dog", and 2 for "aog".
        """
        require_choice(grouping, Grouping, "grouping")
        theorem = "Theorem 2" if grouping == "aog" else "Theorem 3"
        if self._assumptions.is_mixed:
            theorem = "its definition"
        if unmet := self._assumptions.unmet(grouping):
            reason = f"{unmet}, so {theorem} does not say that the data single out this class"
            return Verdict("undecided", reason, self.scope)
        needed = (*self._assumptions.needed_for(grouping), *self.question.assumptions)
        reason = f"the data single out this class by {theorem}, assuming {', '.join(needed)}"
        return Verdict("holds", reason, self.scope, needed, claim=Claim("class", self.model, level=grouping))

    def _finding(self, question: Question) -> Finding:
        if question not in self._findings:
            self._findings[question] = self._answers.find(question)
        return self._findings[question]

    def _verdict(self, question: Question) -> Verdict:
        return self._answers.verdict(question, self._finding(question))

    @cached_property
    def model_identified(self) -> Verdict:
        """Whether graph and weights are determined, up to the names and scales of latents."""
        return self._verdict(Question("model"))

    @cached_property
    def structure_identified(self) -> Verdict:
        """Whether the graph is determined, up to the names of latents."""
        return self._verdict(Question("structure"))

    def edge_identified(self, parent: Name, child: Name) -> Verdict:
        """Whether every model that the assumptions allow has an edge.

        Parameters
        ----------
        parent, child : str or int
            The ends of an edge of the model.
        """
        return self._verdict(Question("edge", self._edge(parent, child)))

    def weight_identified(self, parent: Name, child: Name) -> Verdict:
        """Whether every model that the assumptions allow gives an edge the same weight.

        Parameters
        ----------
        parent, child : str or int
            The ends of an edge of the model.
        """
        return self._verdict(Question("weight", self._edge(parent, child)))

    def _edge(self, parent: Name, child: Name) -> tuple[str, str]:
        edge = (name_of(self.model, parent), name_of(self.model, child))
        if edge not in self.model.edges:
            rewired = " once its latents are rewired to roots" if edge in self.given_model.edges else ""
            raise TheoryCheckError(f"the model has no edge {edge_text(*edge)}{rewired}")
        return edge
