"""The taxation domain."""

from collections.abc import Iterator

from bifmech import Section, Strategy, Study, hookimpl
from bifmech_domains.taxation.model import Taxation, TaxModel
from bifmech_domains.welfare import winners


@hookimpl
def bifmech_domains() -> list[type[Taxation]]:
    return [Taxation]


@hookimpl
def bifmech_strategies(study: Study) -> Iterator[Strategy]:
    if isinstance(study.domain, TaxModel):
        from bifmech_domains.taxation.regimes import regimes

        yield from regimes(study)


@hookimpl
def bifmech_report_sections(study: Study) -> Iterator[Section]:
    if isinstance(study.domain, TaxModel):
        from bifmech_domains.taxation import accounts, tipping

        if steps := study.plan().schedule or study.own_schedule:
            baseline, reform = study.simulate(), study.simulate(steps)
            yield accounts.appraisal(study, baseline, reform)
            yield winners(study, baseline, reform)
        if not study.plan().delay:
            yield tipping.section(study)
