"""Bayesian counterfactual risk minimization: the package behind the book.

The names in ``__all__`` are public, with the members that the book's package page lists.
"""

from crm import betting, bounds, divergences, estimators, mixed_logit, stability
from crm._certificates.api import learn_certified
from crm._evaluation.api import compare, evaluate
from crm._learning.api import learn, learn_mixed_logit
from crm._objects.bandits import FiniteBandit
from crm._objects.log import Log
from crm._objects.policy import Certificate, Policy
from crm._objects.results import Comparison, Report
from crm._objects.softmax import MixedLogitPolicy, SoftmaxPolicy
from crm._tool.api import compare_table, evaluate_table, learn_table
from crm._tool.load import load_policy
from crm._tool.log_options import LogOptions
from crm._tool.plot import plot
from crm._tool.version import __version__ as __version__

__all__ = [
    "Certificate",
    "Comparison",
    "FiniteBandit",
    "Log",
    "LogOptions",
    "MixedLogitPolicy",
    "Policy",
    "Report",
    "SoftmaxPolicy",
    "betting",
    "bounds",
    "compare",
    "compare_table",
    "divergences",
    "estimators",
    "evaluate",
    "evaluate_table",
    "learn",
    "learn_certified",
    "learn_mixed_logit",
    "learn_table",
    "load_policy",
    "mixed_logit",
    "plot",
    "stability",
]
