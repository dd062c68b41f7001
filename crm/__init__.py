"""Bayesian counterfactual risk minimization: the package behind the book.

The names in ``__all__`` are public, with the members that the book's package page lists.
"""

from crm import betting, bounds, divergences, estimators, mixed_logit, stability
from crm._bandits import FiniteBandit
from crm._certify.api import learn_certified
from crm._comparison import Comparison
from crm._evaluate import compare, evaluate
from crm._linear.learn import learn, learn_mixed_logit
from crm._log import Log
from crm._mixed_logit_policy import MixedLogitPolicy
from crm._policies import Certificate, Policy, SoftmaxPolicy
from crm._policy_file import load_policy
from crm._results import Report
from crm._tables.api import compare_table, evaluate_table, learn_table

__version__ = "0.2.0"
__all__ = [
    "Certificate",
    "Comparison",
    "FiniteBandit",
    "Log",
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
    "stability",
]
