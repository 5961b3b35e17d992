from . import datasets as datasets
from . import plots as plots
from . import sklearn as sklearn
from . import study as study
from .diagnostics.report import Diagnosis as Diagnosis
from .diagnostics.report import diagnose as diagnose
from .priors.coefficients import AIC as AIC
from .priors.coefficients import BIC as BIC
from .priors.coefficients import Criterion as Criterion
from .priors.coefficients import EmpiricalBayes as EmpiricalBayes
from .priors.coefficients import GPrior as GPrior
from .priors.coefficients import PointG as PointG
from .priors.mixtures import HyperG as HyperG
from .priors.mixtures import HyperGN as HyperGN
from .priors.mixtures import MixtureOfG as MixtureOfG
from .priors.mixtures import ZellnerSiow as ZellnerSiow
from .priors.models import Bernoulli as Bernoulli
from .priors.models import BetaBinomial as BetaBinomial
from .priors.models import Dilution as Dilution
from .priors.models import ModelPrior as ModelPrior
from .priors.models import Uniform as Uniform
from .reading.table import read_table as read_table
from .regression.evidence import jeffreys as jeffreys
from .regression.fit import Fit as Fit
from .regression.fitting import fit as fit
from .search.sampler import MCMC as MCMC

__version__: str
