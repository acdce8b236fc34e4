"""For the tests of a plugin."""

from bifmech.domain.declaration import BaseDomain
from bifmech.domain.trial import domain_faults, required_parameters


def check_domain(domain: type[BaseDomain] | BaseDomain) -> None:
    """Try a domain as bifmech will use it.

    Args:
        domain: A class, to try at its defaults, or an instance, to try at its values.

    Raises:
        AssertionError: Naming the mistakes found.

    >>> import bifmech
    >>> check_domain(bifmech.load("tax-two-sectors").domain)
    """
    if isinstance(domain, type) and (required := required_parameters(domain)):
        values = ", ".join(f"{name}=..." for name in required)
        raise AssertionError(f"give values for the required parameters: check_domain({domain.__name__}({values}))")
    if faults := domain_faults(domain):
        raise AssertionError("\n".join(faults))
