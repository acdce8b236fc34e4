"""The tumour-competition domain."""

from collections.abc import Iterator

from bifmech import Section, Strategy, Study, hookimpl
from bifmech_domains.tumour_competition.model import TumourCompetition


@hookimpl
def bifmech_domains() -> list[type[TumourCompetition]]:
    return [TumourCompetition]


@hookimpl
def bifmech_strategies(study: Study) -> Iterator[Strategy]:
    if isinstance(study.domain, TumourCompetition):
        from bifmech_domains.treatments import regimens

        yield from regimens.fixed_regimens(study)
        if study.free_levers:
            yield from regimens.adaptive_regimens(study, regimens.as_published(study))


@hookimpl
def bifmech_report_sections(study: Study) -> Iterator[Section]:
    if isinstance(study.domain, TumourCompetition):
        from bifmech_domains.tumour_competition import sections

        yield sections.tumour(study)
        if study.plan().outcome.doses:
            yield sections.dosing(study)
