"""One type, function or symbol, by what each section knows of it."""

from bcsurvey.reports.catalogue import sections_of
from bcsurvey.reports.document import Heading
from bcsurvey.reports.explanations.lookup import Blocks
from bcsurvey.reports.scope import Scope


def blocks(scope: Scope, subject: str) -> Blocks:
    for section in sections_of(scope):
        if section.about_name and (found := list(section.about_name(scope, subject))):
            yield from (Heading(section.title), *found)
