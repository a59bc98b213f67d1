"""Fit and score candidates on the rows that are given; it knows of no vault and no ledger.

Searches and final fits are cut into tasks (`_trials`, `_fits`), of which `strategies` choose.
`execution` runs them, and `sharing` does once what several of them have in common.
"""

from protocol.search._baselines import BASELINES, baseline, baseline_limit, check_baseline
from protocol.search._fit_params import FitParams, weight_parameter
from protocol.search._fits import Fit, fitted_model, repeat_trial, run_fits
from protocol.search._model import (
    Model,
    Params,
    Rows,
    seed_filled,
    seed_parameters,
    with_other_seeds_kept,
    with_params,
)
from protocol.search._problems import kernel_problems, model_problems
from protocol.search._scorers import Served, examined, runs_backwards, scorer_name, served
from protocol.search._scoresheet import ONLY, OWN_LABELS, Scorer, Scoresheet, takes_sample_weight
from protocol.search._scoring import MetricScorer, scorer_for
from protocol.search._spaces import (
    as_listed,
    candidates,
    most_candidates,
    on_edge,
    space_text,
    value_range,
)
from protocol.search._task import NAN_SCORE, Result, error_text, is_passing
from protocol.search._traits import (
    is_known_to_repeat,
    is_pairwise,
    library_notes,
    takes_weights,
    uses_seed,
)
from protocol.search._trial_spaces import Proposal, check_optuna, replay
from protocol.search._trials import Search, Strategy, Trial, best, full, run_searches
from protocol.search.execution._jobs import Job, make_fold
from protocol.search.execution._packing import Packer
from protocol.search.execution._row_files import parked
from protocol.search.execution._standby import Standby
from protocol.search.execution._workers import Workers
from protocol.search.libraries._library import keywords_of
from protocol.search.libraries._parts import cloned, final_step, is_estimator
from protocol.search.sharing._tokens import token
from protocol.search.strategies._inner import Size, inner_trials
from protocol.search.strategies._race import Race, enough_folds, raced_trials, shared_fits
from protocol.search.strategies._tpe import Tpe, as_function, has_choice

__all__ = [
    "BASELINES",
    "NAN_SCORE",
    "ONLY",
    "OWN_LABELS",
    "Fit",
    "FitParams",
    "Job",
    "MetricScorer",
    "Model",
    "Packer",
    "Params",
    "Proposal",
    "Race",
    "Result",
    "Rows",
    "Scorer",
    "Scoresheet",
    "Search",
    "Served",
    "Size",
    "Standby",
    "Strategy",
    "Tpe",
    "Trial",
    "Workers",
    "as_function",
    "as_listed",
    "baseline",
    "baseline_limit",
    "best",
    "candidates",
    "check_baseline",
    "check_optuna",
    "cloned",
    "enough_folds",
    "error_text",
    "examined",
    "final_step",
    "fitted_model",
    "full",
    "has_choice",
    "inner_trials",
    "is_estimator",
    "is_known_to_repeat",
    "is_pairwise",
    "is_passing",
    "kernel_problems",
    "keywords_of",
    "library_notes",
    "make_fold",
    "model_problems",
    "most_candidates",
    "on_edge",
    "parked",
    "raced_trials",
    "repeat_trial",
    "replay",
    "run_fits",
    "run_searches",
    "runs_backwards",
    "scorer_for",
    "scorer_name",
    "seed_filled",
    "seed_parameters",
    "served",
    "shared_fits",
    "space_text",
    "takes_sample_weight",
    "takes_weights",
    "token",
    "uses_seed",
    "value_range",
    "weight_parameter",
    "with_other_seeds_kept",
    "with_params",
]
