import bifmech
from bifmech_domains.taxation.model import Taxation
@bifmech.hookimpl
def bifmech_domains(): return [Taxation]
