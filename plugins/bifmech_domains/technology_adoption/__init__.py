"""The technology-adoption domain."""

from collections.abc import Iterator

from bifmech import Section, Study, hookimpl
from bifmech_domains.technology_adoption.model import AdoptionModel, TechnologyAdoption


@hookimpl
def bifmech_domains() -> list[type[TechnologyAdoption]]:
    return [TechnologyAdoption]


@hookimpl
def bifmech_report_sections(study: Study) -> Iterator[Section]:
    if isinstance(study.domain, AdoptionModel):
        from bifmech_domains.technology_adoption import instruments, market, support

        has_target = not study.plan().delay
        if has_target:
            yield market.lock_in(study)
        if study.plan().schedule:
            yield from support.sections(study)
        if (
            has_target
            and study.plan().verdict != "no-gain"
            and study.stable_states().shape[1] > 1
            and not study.simulate().lasts
        ):
            yield instruments.which_side(study)
            yield instruments.subsidy_against_tax(study)
