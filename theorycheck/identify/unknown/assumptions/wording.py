"""The names of the assumptions, and their violations in the model's own terms."""

from collections.abc import Sequence

from theorycheck.core.errors import listed
from theorycheck.models.names import name_text
from theorycheck.models.orientation import Orientation


def replication_text(
    orientation: Orientation, members: Sequence[str], variable: str, apart_from: str | None = None
) -> str:
    """That `members` replicate `variable`, and what that means for total effects."""
    (near, far), (relatives, _) = orientation.edge("on", "of"), orientation.edge("ancestors", "descendants")
    but = "" if apart_from is None else f" other than {name_text(apart_from)}"
    effects = f"the effects {near} {name_text(variable)} {far} its {relatives}{but}"
    if not members:
        return f"{effects} are all zero"
    names = listed([name_text(name) for name in members])
    relation = "multiple" if len(members) == 1 else "combination"
    return f"{{{names}}} replicates {name_text(variable)}: {effects} are a {relation} of those {near} {names}"
