"""The technology-adoption domain."""

from collections.abc import Iterator

from bifmech import Section, Study, hookimpl
from bifmech_domains.technology_adoption.model import TechnologyAdoption


@hookimpl
def bifmech_domains() -> list[type[TechnologyAdoption]]:
    return [TechnologyAdoption]


@hookimpl
def bifmech_report_sections(study: Study) -> Iterator[Section]:
    if isinstance(study.domain, TechnologyAdoption):
        from bifmech_domains.technology_adoption import instruments, market

        yield market.lock_in(study)
        if study.plan().schedule:
            yield market.support(study)
        if study.plan().verdict != "no-gain" and len(study.separatrix()):
            yield instruments.which_side(study)
            yield instruments.subsidy_against_tax(study)
