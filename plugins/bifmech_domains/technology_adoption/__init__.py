import bifmech
from bifmech_domains.technology_adoption.model import TechnologyAdoption
@bifmech.hookimpl
def bifmech_domains(): return [TechnologyAdoption]
