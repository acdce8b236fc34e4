"""For the tests of a plugin."""

from bifmech.domain.checks import domain_faults
from bifmech.domain.declaration import Domain


def check_domain(domain: type[Domain] | Domain) -> None:
    """Try a domain at its defaults; raises AssertionError naming each mistake found."""
    if faults := domain_faults(domain if isinstance(domain, type) else type(domain)):
        raise AssertionError("\n".join(faults))
