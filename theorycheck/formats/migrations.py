"""What earlier releases stored, turned into today's form at the door, so that the rest knows only that."""

from collections.abc import Callable, Mapping
from typing import Any

from theorycheck.core.assumptions import MODEL_CLASSES, Assumption, assumption_data
from theorycheck.core.results import Json, ResultKind

# A result with no `kind` is of the first here whose keys it has. Of five or more it may lack one, so that
# `verify` rejects it for the loss and does not pass over the rest.
_SIGNATURES: dict[str, ResultKind] = {
    "model transpose separability edge_conditions identified": "report",
    "given family identified only_scale_missing not_by_covariances": "known_report",
    "cause effect remedies complete unsettled": "remedies",
    "changes by_covariances effect": "remedy",
    "method model sparsest unique rival": "recovery",
    "method given edges noises converged": "given_fit",
    "method model absent_edges mixing_matrix open_effects": "fit",
    "cause intervals given identification advice": "given_effect",
    "cause intervals status assuming grouping identified": "effect_estimate",
    "cause outcome grouping values identified status": "effect",
    "name statement refuted counterexample status": "audited_claim",
    "counterexample checked met_premise undecided status": "search",
    "twin noise_scales level format status": "twin_search",
    "format level status scope": "comparison",
    "status reason scope assumptions witness": "verdict",
    "grouping complete members omitted class_size": "class",
    "groups class_size group_product": "class",
    "max_nodes structures claims": "audit",
    "total unique_aog unique_dog": "census",
    "model parts exceptions": "exceptions",
    "title rows columns matrix": "matrix",
    "format model C D": "blocks",
    "format model A B": "blocks",
    "row column paths total": "entry",
    "format model free size": "dual",
    "format effects": "effects",
}
_KEYS = [(set(keys.split()), kind) for keys, kind in _SIGNATURES.items()]

# The phrases that stood for assumptions before those had ids.
_PHRASES = {
    "independent non-Gaussian noises": "NON_GAUSSIAN",
    "noises that are uncorrelated but for each <->": "UNCORRELATED",
    "linear relations": "LINEAR",
    "generic weights": "GENERIC",
    "the graph as drawn": "OWN_GRAPH",
    "the given graph": "GIVEN_GRAPH",
    "each latent or <-> is one cause that acts linearly on just its children": "LINEAR_CAUSES",
    "separability": "SEPARABILITY",
    "faithfulness (a)": "FAITHFULNESS_A",
    "faithfulness (b)": "FAITHFULNESS_B",
    "faithfulness (b1)": "FAITHFULNESS_B1",
    "faithfulness (b2)": "FAITHFULNESS_B2",
    "minimality": "MINIMALITY",
    "sparsity": "SPARSITY",
    "separability once the inseparable latents are merged into other noises": "MERGED_SEPARABILITY",
    "minimality once the spare latents are absorbed": "ABSORBED_MINIMALITY",
    "sparsity once the spare latents are absorbed": "ABSORBED_SPARSITY",
}
# After a graph and ", with its " came some of these, joined by " and ".
_MARKS = {"fixed weights", "ties", "constraints"}

# What a witness of each kind is about.
_SHOWS = {
    "transpose": "transpose",
    "inseparable": "separability",
    "cancellation": "faithfulness_a",
    "replication": "faithfulness_b",
}

# A checkpoint's digest names an imported function or class by its module. Stored checkpoints give these
# modules to the public names, so they must stay as they are wherever the code goes.
_STORED_NAMES = {
    "errors": "LimitError TheoryCheckError",
    "estimate.estimator": "SEMEstimator",
    "estimate.fitting": "fit",
    "estimate.ica": "overcomplete_ica",
    "estimate.score": "score",
    "estimate.simulate": "perturbed_matrix random_model sample",
    "formats.adjacency": "from_adjacency",
    "formats.examples": "example",
    "formats.language": "parse",
    "formats.reading": "read",
    "identify.classes": "equivalence_class",
    "identify.equivalence": "equivalent",
    "identify.report": "Report check effect",
    "models.canonical": "canonical_form",
    "models.duality": "dual duals",
    "models.effects": "paths total_effect",
    "models.mixing": "mixing_matrix",
    "models.model": "Model",
    "models.roots": "rewire_latents",
    "recovery.api": "recover",
    "render.derivation": "derive",
    "render.drawing": "draw",
    "render.export": "export write",
    "search.auditing": "audit",
    "search.catalogue": "structures",
    "search.claims": "ClaimError",
    "search.counterexamples": "find_counterexample",
    "search.counting": "census",
    "search.tuning": "exceptions",
    "search.twins": "noise_scales twin",
    "verdict": "Verdict",
    "verification.recheck": "verify",
}


def stored_module(module: str, name: str) -> str:
    """The module under which a checkpoint knows the function or class `name` of `module`."""
    if module.startswith("theorycheck."):
        for stored, names in _STORED_NAMES.items():
            if name in names.split():
                return f"theorycheck.{stored}"
    return module


def stored_kind(data: Mapping[str, Any]) -> ResultKind | None:
    """The kind of a result that was stored without one, or None if `data` is no result."""
    kind = next((kind for keys, kind in _KEYS if len(keys.difference(data)) <= (len(keys) >= 5)), None)
    # A user's own data could well have the two keys of a list of effects.
    if kind == "effects":
        entries = data["effects"]
        if not (isinstance(entries, list) and all(isinstance(e, dict) and "status" in e for e in entries)):
            return None
    return kind


def _model_in(*holders: Any) -> str | None:
    """The first model that one of these names, in itself or its claim or its witness."""
    parts = (part for holder in holders for part in (holder, holder.get("claim"), holder.get("witness")))
    return next((p["model"] for p in parts if isinstance(p, dict) and isinstance(p.get("model"), str)), None)


def _assumptions(phrase: str) -> list[str]:
    """A phrase that no release wrote is left as it is, and so has no id."""
    graph, _, marks = phrase.partition(", with its ")
    if marks and _MARKS.issuperset(marks.split(" and ")):
        return [*_assumptions(graph), Assumption.CONSTRAINTS]
    return [Assumption[_PHRASES[phrase]] if phrase in _PHRASES else phrase]


def _with_ids(value: Any, model: str | None, family_of: Callable[[str], Any]) -> Any:
    """A copy of `value` in which all assumptions have ids. `model` is that of the result around it."""
    if isinstance(value, list):
        return [_with_ids(item, model, family_of) for item in value]
    if not isinstance(value, dict):
        return value
    model = _model_in(value) or model
    data = {
        key: item if key == "witness" else _with_ids(item, model, family_of) for key, item in value.items()
    }
    if "assumptions" not in data or "assumes" in data:
        return data
    named = [each for phrase in data["assumptions"] for each in _assumptions(phrase)]
    # A yes with the graph unknown went without its class of models, and before claims without its noises.
    if model is not None and data.get("status") == "holds" and Assumption.FAITHFULNESS_A in named:
        named.append(MODEL_CLASSES[family_of(model)])
        if "claim" not in data:
            named.append(Assumption.NON_GAUSSIAN)
    return data | assumption_data(named)


def _claim(verdict: Json) -> Json | None:
    """What a verdict from before claims is about, in the widest reading that its witness allows."""
    witness = verdict.get("witness") or {}
    kind = witness.get("kind")
    if verdict["kind"] == "twin_search":
        return {"about": "no_twin", "level": verdict["level"]}
    if kind == "twin" and witness["differs"] == "model" and not verdict["assumes"]:
        return {"about": "no_twin", "level": "mixing"}
    if kind in ("twin", "merger"):
        return {"about": witness["differs"], "variables": witness["variables"], "level": "aog"}
    # Only its scope told a recovery's verdict from a comparison.
    about = "unique" if verdict["scope"].startswith("among ") else _SHOWS.get(str(kind))
    return {"about": about} if about else None


def migrated_result(stored: Json, kind: str, family_of: Callable[[str], str]) -> Json:
    """A result of `kind` that was stored without one, with all that `verify` reads of one today.

    `family_of` gives the family of a model from its text.
    """
    data = stored | {"kind": kind}
    if kind == "effects":
        # One witness named the model for the rest.
        data.setdefault("model", _model_in(*(entry for entry in data["effects"] if "model" not in entry)))
    elif kind == "class" and data.get("members"):
        # The model was the first member, unless that one alone was picked by its centres.
        if (len(data["members"]), data["omitted"]) != (1, 0) or data["class_size"] == 1:
            data.setdefault("model", data["members"][0])
    elif kind == "report" and data["family"] == "mixed" and "minimality" not in data:
        # The first release decided little of a mixed model.
        undecided = {"status": "undecided", "scope": "", "assumptions": []}
        data |= {"minimality": undecided, "sparsity": undecided}
        data["edge_conditions"] = data["edge_conditions"] or None
    data = dict(_with_ids(data, None, family_of))
    if "claim" not in data and kind in ("verdict", "twin_search") and (claim := _claim(data)):
        data["claim"] = {"variables": [], "level": None, "model": _model_in(data)} | claim
    return data
