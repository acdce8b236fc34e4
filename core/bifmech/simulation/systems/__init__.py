"""The seam between the mathematics and all that uses it. Which kind of system a domain gets is decided here, once."""

from bifmech.domain.declaration import BaseDomain, Domain
from bifmech.domain.populations import PopulationDomain
from bifmech.simulation.systems.base import System


def system_for(domain: BaseDomain, size: int) -> System:
    """Each kind is imported only when needed, as loading its kernels takes time."""
    if isinstance(domain, Domain):
        from bifmech.simulation.systems.two_by_two import TwoByTwo

        return TwoByTwo(domain, size)
    assert isinstance(domain, PopulationDomain)  # the registry admits no other kind
    from bifmech.simulation.systems.general import General

    return General(domain, size)
