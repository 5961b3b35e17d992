from . import study as study
from .model_priors import Uniform as Uniform
from .priors import BIC as BIC
