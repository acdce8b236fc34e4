import bifmech
from bifmech_domains.cancer_metabolism.model import CancerMetabolism
@bifmech.hookimpl
def bifmech_domains(): return [CancerMetabolism]
