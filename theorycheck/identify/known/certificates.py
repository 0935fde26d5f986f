"""Witnesses on a given graph: a rival for a no, and for a yes the case split that leaves no other value."""

from collections.abc import Sequence
from typing import Any

from theorycheck.core.witnesses import Witness, make_witness
from theorycheck.graphs.dag import bits
from theorycheck.identify.known.answers import GraphAnswers, Spread
from theorycheck.identify.known.engine.cases import Branch, needed_steps
from theorycheck.identify.known.engine.directions import ZERO
from theorycheck.identify.known.engine.narrowing import Deduction
from theorycheck.identify.known.engine.quantities import NoValue, Quantity, Reading
from theorycheck.identify.known.engine.rivals import Rival
from theorycheck.identify.question import Question


class Certifier:
    """Writes the search's findings with names in place of numbers."""

    def __init__(self, answers: GraphAnswers) -> None:
        self._answers, self._graph = answers, answers.graph
        self._opening = answers.search().opening
        answers.unmetered()

    def _column(self, direction: int) -> str | None:
        found = self._answers.directions
        return None if direction == ZERO else found.truth.names[found.leaders[direction]]

    def _nodes(self, nodes: Sequence[int]) -> list[str]:
        return [self._graph.names[node] for node in nodes]

    def _reason(self, step: Deduction) -> dict[str, Any]:
        columns = [self._column(direction) for direction in bits(step.directions)]
        if step.by == "counting":
            return {"by": step.by, "columns": columns}
        if step.by == "rank":
            return {"by": step.by, "equations": self._nodes(self._graph.block_of[step.node].members)}
        return {"by": step.by, "node": self._graph.names[step.node]} | (
            {"keeps": columns} if step.by == "span" else {}
        )

    def _case(self, branch: Branch, values: Sequence[Reading | None]) -> dict[str, Any]:
        data: dict[str, Any] = {"steps": list(map(self._reason, branch.needs()[0]))}
        if branch.excluded is not None:
            return data | {"excluded": self._reason(branch.excluded)}
        if branch.split is None:
            return data | {"value": None if branch.value is NoValue.UNDEFINED else values.index(branch.value)}
        cases = [{"column": self._column(d), **self._case(case, values)} for d, case in branch.cases.items()]
        return data | {"split": self._graph.names[branch.split], "cases": cases}

    def _proof(self, parts: Sequence[tuple[tuple[str, ...], Quantity, Spread]]) -> dict[str, Any]:
        """The steps that hold before any split, and then a case split for each quantity."""
        reads, splits = 0, []
        for variables, quantity, spread in parts:
            assert spread.survey is not None and spread.survey.proof is not None
            proof = spread.survey.proof
            reads |= proof.needs()[1]
            about = {"variables": list(variables), "equations": self._nodes(quantity.solved)}
            splits.append(about | self._case(proof, spread.values))
        return {
            "steps": list(map(self._reason, needed_steps(self._opening.steps, reads)[0])),
            "splits": splits,
        }

    def _witness(self, kind: str, **details: Any) -> Witness:
        graph = {} if self._answers.is_own else {"graph": str(self._graph.model)}
        return make_witness(kind, self._answers.model, **details, **graph)

    def _about(self, question: Question) -> dict[str, Any]:
        unscaled = self._nodes(sorted(self._answers.unscaled)) if question.about == "model" else []
        return {"about": question.about, "variables": list(question.variables), "up_to_scale": unscaled}

    @staticmethod
    def _rival(rival: Rival) -> dict[str, Any]:
        return {"other": str(rival.model), "noises": rival.noises}

    def _fitted(self, spread: Spread) -> dict[str, Any]:
        return {} if self._answers.is_own else {"fitted": self._rival(spread.rivals[0])}

    def identified(
        self, question: Question, parts: Sequence[tuple[tuple[str, ...], Quantity, Spread]]
    ) -> Witness:
        fitted = self._fitted(parts[0][2]) if parts else {}
        return self._witness("cases", **self._about(question), **fitted, proof=self._proof(parts))

    def not_identified(self, question: Question, quantity: Quantity, spread: Spread) -> Witness:
        if spread.count == "none":
            return self.no_explanation()
        _, second, *further = spread.rivals
        details = self._about(question) | self._fitted(spread) | self._rival(second)
        if question.about != "model":
            details["further"] = list(map(self._rival, further))
            if spread.count == "finite":
                details["proof"] = self._proof([(question.variables, quantity, spread)])
            elif spread.count == "infinite" and (family := second.family(quantity)) is not None:
                details["family"] = {"symbol": family[0], "other": str(family[1])}
        return self._witness("rival", **details)

    def explanation(self, rival: Rival) -> Witness:
        return self._witness("explanation", **self._rival(rival))

    def no_explanation(self) -> Witness:
        return self._witness("no_explanation", proof=self._case(self._opening, []))
