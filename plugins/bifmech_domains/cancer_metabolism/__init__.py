"""The cancer-metabolism domain."""

from collections.abc import Iterator

from bifmech import Section, Strategy, Study, hookimpl
from bifmech_domains.cancer_metabolism.model import CancerMetabolism, Metabolism


@hookimpl
def bifmech_domains() -> list[type[CancerMetabolism]]:
    return [CancerMetabolism]


@hookimpl
def bifmech_strategies(study: Study) -> Iterator[Strategy]:
    if isinstance(study.domain, Metabolism):
        from bifmech_domains.cancer_metabolism.regimens import regimens

        yield from regimens(study)


@hookimpl
def bifmech_report_sections(study: Study) -> Iterator[Section]:
    if isinstance(study.domain, Metabolism):
        from bifmech_domains.cancer_metabolism import dosing, regimens, size, tumour

        yield tumour.section(study)
        if study.domain.size:
            yield size.section(study)
        if study.plan().schedule:
            yield dosing.course(study)
        if study.plan().switches:
            yield dosing.tipping(study)
        if not study.plan().delay:
            yield regimens.section(study)
