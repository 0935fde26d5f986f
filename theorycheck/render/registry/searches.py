"""The results of searches and rechecks."""

import sys
from typing import Any

from theorycheck.auditing.results import Audit, AuditedClaim
from theorycheck.identify.unknown.exceptions import Degeneracy, Exceptions
from theorycheck.identify.unknown.twins import Twin
from theorycheck.render.draw.verdicts import witness_picture
from theorycheck.render.html import searches
from theorycheck.render.registry.presentation import Presentation, as_html, as_table
from theorycheck.render.tables.searches import audit_table, census_table, exceptions_table
from theorycheck.search.census import Census
from theorycheck.search.results import SearchResult
from theorycheck.verification.recheck import Verification

PRESENTATIONS: tuple[Presentation[Any], ...] = (
    Presentation(
        Twin,
        models=lambda twin: [twin.model],
        picture=lambda twin: witness_picture(twin.witness),
        notebook=as_html(searches.twin_html),
        json=Twin.to_dict,
    ),
    Presentation(
        SearchResult,
        models=lambda result: [result.counterexample],
        picture=lambda result: witness_picture(result.witness),
        notebook=as_html(searches.search_html),
        json=SearchResult.to_dict,
    ),
    Presentation(
        Exceptions,
        models=lambda exceptions: [exceptions.model],
        notebook=as_table(exceptions_table),
        json=Exceptions.to_dict,
        tables=lambda exceptions: [exceptions_table(exceptions)],
    ),
    Presentation(Verification, notebook=as_html(searches.verification_html), json=Verification.to_dict),
    Presentation(Degeneracy, json=Degeneracy.to_dict),
    Presentation(
        Census,
        notebook=as_table(census_table),
        json=Census.to_dict,
        tables=lambda census: [census_table(census)],
    ),
    Presentation(
        Audit,
        notebook=as_table(audit_table, most=sys.maxsize),
        json=Audit.to_dict,
        tables=lambda audit: [audit_table(audit)],
    ),
    Presentation(AuditedClaim, models=lambda claim: [claim.counterexample], json=AuditedClaim.to_dict),
)
