"""Follow significance tests, and the levels that their p-values are held against."""

from typing import Any

import numpy as np

from protocol.audit._events import Judgement, Printout, Score, SignificanceTest
from protocol.audit.tracing.engine._call import Call
from protocol.audit.tracing.engine._compute import follow_function, operands, statistic
from protocol.audit.tracing.engine._lineage import Lineage, summary, union
from protocol.audit.tracing.engine._marks import LatestSpread, tests_in
from protocol.audit.tracing.engine._scores import emit_score
from protocol.audit.tracing.engine._tracer import Tracer
from protocol.audit.tracing.engine._values import NUMBERS, length_of

_ASSUME_INDEPENDENCE = {
    "ttest_rel", "ttest_ind", "ttest_1samp", "wilcoxon", "mannwhitneyu", "ranksums", "f_oneway",
    "kruskal", "friedmanchisquare", "ztest", "brunnermunzel", "alexandergovern", "tukey_hsd",
    "permutation_test", "sign_test", "median_test", "ks_2samp", "ttest_ind_from_stats",
    "anova_oneway", "pairwise_tukeyhsd", "paired_t", "welch_t", "anova",
}  # fmt: skip
# These check a test's assumptions, and nobody announces them as findings.
_CHECKS = {"shapiro", "normaltest", "levene", "bartlett", "jarque_bera", "fligner", "anderson"}
_PAIRS_WITH_P = {"ttest_ind", "ztest", "proportions_ztest", "proportions_chisquare", "sign_test"}
_ADJUSTMENTS = {"multipletests", "fdrcorrection", "false_discovery_control", "adjust"}
_INTERVALS = {"interval", "proportion_confint", "proportion_ci", "bootstrap", "accuracy_interval"}


def follow_statistics(tracer: Tracer, call: Call) -> None:
    found = operands(tracer, call.inputs, call.place)
    inputs = summary(lineage for _, lineage in found)
    if call.name in _ADJUSTMENTS:
        tracer.emit(Judgement(call.place, tests_in(inputs), None))
        return
    if call.name in _INTERVALS:
        tracer.emit(Printout(tracer.tick(), inputs.scores, spread=True))
    if call.name in ("sf", "cdf") and inputs.scores:
        _follow_tail(tracer, call, inputs)
        return
    pvalue = _pvalue(call)
    if pvalue is None or call.name in _CHECKS:
        follow_function(tracer, call)
        return
    for _, lineage in found:
        if lineage.is_table and (truth := lineage.columns[0].truth):
            score = emit_score(tracer, call.place, "score", lineage, truth, kind="by-hand")
            tracer.emit(Printout(tracer.tick(), frozenset([score])))
    samples = tuple(
        (length_of(value) or len(lineage.scores), lineage.scores)
        for value, lineage in found
        if lineage.scores and (length_of(value) or call.name.endswith("from_stats"))
    )
    pvalues = tuple(np.ravel(pvalue).astype(float).tolist())
    independent = call.name in _ASSUME_INDEPENDENCE
    test = SignificanceTest(tracer.tick(), call.place, call.name, pvalues, samples, independent)
    tracer.emit(test)
    tracer.tests.append(test)
    reads = union(lineage.ancestry for _, lineage in found)
    lessons = [
        tracer.lesson("statistic", call.name, call.place, each.rows, each.reads | reads)
        for _, lineage in found
        if lineage.is_table
        for each in [statistic(tracer, call, lineage)]
    ]
    learned = summary([inputs], lessons).columns
    for member in call.result if isinstance(call.result, tuple) else [call.result]:
        tracer.tag(member, Lineage(columns=learned))
    tracer.tag(pvalue, Lineage(columns=learned, marks=frozenset([test])))


def _pvalue(call: Call) -> Any:
    if call.library == "statsmodels" and call.name in _PAIRS_WITH_P:
        return call.result[1]
    return None if isinstance(call.result, np.ndarray) else getattr(call.result, "pvalue", None)


def _follow_tail(tracer: Tracer, call: Call, inputs: Lineage) -> None:
    """Follow a p-value computed by hand. It is a plain t-test if its statistic is the plain one."""
    given = call.argument(0, "x")
    if not isinstance(given, NUMBERS):
        return
    samples: tuple[tuple[int, frozenset[Score]], ...] = ()
    plain = False
    for values, scores in tracer.memory(LatestSpread):
        samples = ((len(values), scores),)
        errors = [values.std(ddof=ddof) / np.sqrt(len(values)) for ddof in (0, 1)]
        plain = any(np.isclose(abs(given) * error, abs(values.mean())) for error in errors)
    tail = min(float(call.result), 1 - float(call.result))
    test = SignificanceTest(tracer.tick(), call.place, "This t-test", (2 * tail,), samples, plain)
    tracer.emit(test)
    tracer.values[test] = {tail, 2 * tail}
    tracer.tag(call.result, Lineage(marks=frozenset([test])))
