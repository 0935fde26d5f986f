import theorycheck as tc


def violated(model):
    """The parts of faithfulness that fail, by `check`, which shares no search with the exceptions."""
    report = tc.check(model)
    verdicts = {"a": report.faithfulness_a, "b1": report.faithfulness_b1, "b2": report.faithfulness_b2}
    if report.family == "mixed":
        verdicts = {"a": report.faithfulness_a}
    return {part for part, verdict in verdicts.items() if not verdict}
