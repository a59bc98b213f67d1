"""What the usual headings and row names of a table of results mean. A new name is one entry."""

import re

from protocol.core._metrics import METRICS

ROLES = ("model", "dataset", "row", "seed", "fold", "repeat", "group", "y_true", "y_pred", "score")


def _each(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Headings without their case, spacing and punctuation. "name", "id" and so on may follow.
HEADINGS = {
    "model": _each(
        "model classifier clf framework algorithm algo alg method estimator learner approach "
        "system architecture arch flow pipeline technique network modeltype scheme keyscheme"
    ),
    "dataset": _each("dataset data task problem benchmark corpus database ds keydataset"),
    "fold": _each("fold split resample cvfold kfold outerfold keyfold partition"),
    "seed": _each("seed randomseed randomstate rngseed"),
    "repeat": _each("repeat repetition rep replicate replication keyrun"),
    "group": _each("group"),
    "row": _each("row id idx index sample instance example image file uid guid case"),
    "y_true": _each(
        "ytrue truth true truelabel trueclass truey truevalue actual actuallabel actualclass "
        "actualvalue groundtruth groundtruthlabel gt gtlabel gold goldlabel ytest yactual obs "
        "observed expected real reallabel labeltrue targettrue"
    ),
    "y_pred": _each(
        "ypred pred prediction predicted predict predlabel predictedlabel predictionlabel "
        "predclass predictedclass predictedvalue predy yhat ypredicted ypredict response "
        "labelpred"
    ),
    "metric": _each("metric measure"),
}
# These name the true labels only beside predictions, and give way to the ones above.
LABEL_HEADINGS = _each("label target class y outcome reference correct")
PROBABILITY_HEADINGS = _each(
    "p prob proba probability probabilities yprob yproba ypredproba ypredprob predprob predproba "
    "predictedprob predictedprobability yscore score"
)
# A seed for each, or a split for each: the two call for different tests.
RUN_HEADINGS = _each("run trial iteration iter itr")
_ENDINGS = ("", "s", "name", "names", "id", "ids", "idx", "index", "no", "nr", "num", "number")

ERROR = "error_rate"
SCORE = "score"  # of a metric that the heading does not name
_METRIC_WORDS = {
    "accuracy": "accuracy acc accuracies top1 top1acc top1accuracy percentcorrect correct ca",
    "balanced_accuracy": "balancedaccuracy balancedacc balacc bacc bac",
    "f1_macro": "f1macro macrof1",
    "f1": "f1 fmeasure f1measure",
    "mcc": "mcc matthewscorrcoef matthewscorrelation",
    "roc_auc": "rocauc auc auroc aucroc roc areaunderroc areaunderroccurve rocaucovr rocaucovo",
    "log_loss": "logloss nll crossentropy",
    "brier": "brier brierloss",
    "sensitivity": "sensitivity sens tpr",
    "specificity": "specificity spec tnr",
    "precision": "precision prec ppv",
    "average_precision": "averageprecision ap auprc aupr prauc aucpr",
    ERROR: "error errors err errorrate errorrates mmce ce misclassification misclassificationrate "
    "top1err top1error zerooneloss percentincorrect",
    "kappa": "kappa cohenkappa cohenskappa kappastatistic",
    "f1_weighted": "f1weighted weightedf1",
    SCORE: "score scores value result performance",
}
_METRICS = {word: name for name, text in _METRIC_WORDS.items() for word in text.split()}
_METRICS |= {name.replace("_", ""): name for name in METRICS}
# A table's metric that serves for the one that is asked for, if the table lacks that.
STAND_INS = {"accuracy": ERROR, "sensitivity": "recall", "recall": "sensitivity"}
STAND_INS |= dict.fromkeys(("f1_macro", "f1_weighted"), "f1")
# No analysis is offered for these, but they are no models and no datasets.
_METRICS |= {
    word: word
    for word in _each(
        "gmean dice iou jaccard npv fpr fnr ece f2 f1micro microf1 top5 top5acc top5accuracy "
        "precisionmacro macroprecision precisionweighted recallmacro macrorecall recallweighted"
    )
}
# Models and files are called so too, such as one that was trained with cross-entropy.
_SHORT = _each("ca ce ap bac spec sens prec roc nll crossentropy correct")
_QUALIFIERS = _each(
    "test testing mean avg average cv val valid validation eval holdout oof final overall score "
    "pct percent percentage neg classif classification predictive metric metrics"
)

_SPREAD = _each("std sd stdev stddev dev deviation standard var variance se sem stderr ci")
_COST = _each(
    "time times seconds secs sec ms minutes hours duration runtime walltime elapsed latency memory "
    "mem rank ranks"
)
_LOSSES = _COST | _SPREAD | _each("loss rmse mse mae regret fpr fnr ece")
_ALSO_NAMES = _each("dev se sem ci var")  # of datasets, unless a word such as "std" is beside
_AVERAGES = _each(
    "avg ave av average averages mean means median total totals overall summary μ "
    "mittelwert durchschnitt moyenne media média promedio среднее 平均"
)
_STATISTICS = _SPREAD - _ALSO_NAMES | _AVERAGES
_STATISTICS |= _each(
    "sum min max minimum maximum best worst count win wins won ties losses rank ranks ranking "
    "ranked pvalue wilcoxon friedman mpce wtl wdl pval diff difference improvement δ σ"
)
_FILLERS = _ALSO_NAMES | _each(
    "of no num number n the per all and vs times arithmetic geometric tie loss draw"
)
# A row that sums up the others has one of the first words, and none but the second beside it.
_SUMMARIES = _STATISTICS | _COST - _each("ms mem sec")
_SUMMARIES |= _each("geomean gmean iqm iqr range better worse ttest sig significance params")
_BESIDE_SUMMARIES = (
    _FILLERS
    | _QUALIFIERS
    | _each(
        "datasets data sets folds geo harmonic macro micro weighted across over rate train "
        "training inference s ms sec m"
    )
)
_SIZES = _each(
    "size length classes features attributes instances samples examples rows columns dim params "
    "parameters epochs train training fit predict inference s id delta gain gap p imbalance "
    "ratio ir timestamp date year cpu gpu wall clock flops missing threshold support"
)
_OTHER_ROWS = _each("train training val valid validation dev")
# What is saved beside predictions: the usual features of 0 and 1, and facts about a row.
_NO_ANSWERS = re.compile(
    r"(is|has|sex|gender) .*|sex|gender|male|female|(sample )?weight|agree|"
    r"(.* )?(flag|ok|wrong|misclassified)"
)
_MODELS = re.compile(
    r"\b(sv[mc]|knn|\dnn|k nn|rf|lr|dt|nb|gnb|mlp|ann|lda|qda|gbm|gbdt|xgb|lgbm|cart|j48|c4 5)\b|"
    r"forest|boost|bayes|logistic|regression|neighbo|tree|perceptron|lightgbm|bagging|classifier|"
    r"\b(fcn|gru|vit|t5|gcn|gat|ours|proposed|baseline|ridge|model|method|alg|clf)\d*\b|cnn|rnn|"
    r"\b(majority|dummy|random|chance|guess|coin|zero ?r|constant|ensemble)\b|"
    r"lstm|bert|gpt|llama|vgg|rocket|former|inception|(res|dense|mobile|efficient|alex|le|tab) ?net"
)
_DATASETS = re.compile(
    r"\b(iris|wine|glass|sonar|ionosphere|vehicle|yeast|ecoli|pima|diabetes|adult|german|wdbc|zoo|"
    r"breast|heart|digits|spambase|segment|vowel|svhn|imagenet|imdb|sst2?|[mqs]nli|qqp|mrpc|cola|"
    r"rte|cora|citeseer|pubmed|mutag|proteins|data ?set|task)\d*\b|mnist|cifar|ag news"
)
_NUMBERED = re.compile(
    r"(?:(fold|split|resample|cv|k|f)|(seed|r|run|trial|iter|iteration|itr)|(rep|repeat))? ?(\d+)"
)
# As in "cv_fold_3", "3rd fold", "Fold 3/5" and caret's "Fold3.Rep2".
_FOLD = re.compile(
    r"(?:cv |outer |test )?(?:fold ?(\d+)(?: (?:of |rep ?)?\d+)?|(\d+)(?:st|nd|rd|th) fold)"
)


def words(name: object) -> list[str]:
    """Return the words of a heading in lower case: "testAccuracy (%)" is test and accuracy."""
    return re.findall(
        r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID$)", " ", str(name)).lower()
    )


def is_heading(name: str, known: frozenset[str]) -> bool:
    key = "".join(words(re.sub(r"^(params|config|tags)[./]", "", name)))  # as trackers export them
    return any(key.endswith(end) and key.removesuffix(end) in known for end in _ENDINGS)


def names_an_id(name: str) -> bool:
    """Tell whether a heading is that of names, among which 1.1 and 1.10 are two."""
    return any(is_heading(name, HEADINGS[role]) for role in ROLES[:7])


def is_probability(name: str) -> bool:
    found = words(name)
    return is_heading(name, PROBABILITY_HEADINGS) or (
        bool(found) and found[0] in ("prob", "proba", "probability")
    )


def is_made_up(name: str) -> bool:
    """Tell whether a heading is one that programs give to a column that has none."""
    return bool(re.fullmatch(r"|column_\d+|Unnamed: \d+.*|index|level_\d|\.\.\.\d+", name.strip()))


def is_unheaded(name: str) -> bool:
    """Tell whether a first column has no heading of its own: "folds:" heads the other ones."""
    return is_made_up(name) or bool(re.fullmatch(r"X|#|No\.?|.*:|.+[/\\].+", name.strip()))


def metric_named(name: object, short: bool = False) -> str | None:
    """Return the metric that a heading names, SCORE, or None if it names none."""
    found = words(name)
    plain = [word for word in found if word not in _QUALIFIERS]
    keys = ("".join(found), "".join(w for w in found if w in plain or w == "average"))
    usable = [key for key in (*keys, "".join(plain)) if short or key not in _SHORT]
    named = next((_METRICS[key] for key in usable if key in _METRICS), None)
    return named or (SCORE if not plain and {"score", "mean"} & set(found) else None)


def split_heading(name: str) -> tuple[str, str | None]:
    """Return the model and the metric of a heading such as "svm_test_acc"."""
    parts = re.split(r"([\W_]+)", name.strip())
    for at in range(1, len(parts), 2):
        start, end = "".join(parts[:at]), "".join(parts[at + 1 :])
        if (metric := metric_named(end)) not in (None, SCORE):
            return start, metric
    for at in range(len(parts) - 2, 0, -2):
        start, end = "".join(parts[:at]), "".join(parts[at + 1 :])
        if (metric := metric_named(start)) not in (None, SCORE):
            return end.strip("()[]"), metric
    return name, None


def is_loss(name: object) -> bool:
    """Tell whether a name ends in something of which less is better, and that is no metric."""
    found = words(name)
    beside_mean = is_spread(str(name)) and not {"mean", "avg"}.isdisjoint(found)
    return not _LOSSES.isdisjoint(found[-1:]) and not beside_mean


def says_loss(file_name: str) -> bool:
    """Tell whether a file or a column is named for what is no score, as "ucr_runtime" is."""
    last = re.split(r"[\W_]+", file_name)[-1].lower()
    return is_loss(file_name) and last in _LOSSES - _ALSO_NAMES - {"ms", "mem"}


def is_spread(name: str) -> bool:
    found = [word.rstrip("0123456789") for word in words(name) if not word.isdigit()]  # ci95
    return not _SPREAD.isdisjoint(found[-1:] + found[:1])


def is_cost(name: str) -> bool:
    """Tell whether a heading is that of a time, a rank or a training score, whatever it holds."""
    found = words(name)
    if {"train", "training"} & set(found) and not _METRICS.keys().isdisjoint(found):
        return True
    last = re.findall(r"[^\W_]+", re.sub(r"[(\[](m?s|h|min)[)\]]$", " sec", name.lower()))[-1:]
    # Time-CNN and InceptionTime are models.
    return not _COST.isdisjoint(last) or (_is_generic(found) and not _COST.isdisjoint(found))


def is_no_score(ending: str) -> bool:
    """Tell whether words beside a model's name, such as "time (s)", rule out its test score."""
    found = words(ending)
    known = _COST | _SPREAD - {"dev"} | _each("train training lower upper")
    return not known.isdisjoint(found) and _is_generic(list({*found} - known - {"low", "high"}))


def is_near_a_score(name: str) -> bool:
    """Tell whether a heading is that of a training score or a bound, which resemble test scores."""
    return not (_OTHER_ROWS | _each("ci lower upper")).isdisjoint(words(name))


def is_of_other_rows(name: str, headings: list[str]) -> bool:
    """Tell whether a heading, such as "svm_val", has a twin for the test rows."""
    found = words(name)
    twin = ["test" if word in _OTHER_ROWS else word for word in found]
    return twin != found and twin in map(words, headings)


def is_no_answer(name: str) -> bool:
    return _NO_ANSWERS.fullmatch(" ".join(words(name))) is not None


def may_be_no_model(name: str) -> bool:
    """Tell whether a heading may be that of a size or a statistic. A model can be "max" too."""
    return _is_generic(words(name)) or is_spread(name) or is_loss(name)


def _is_generic(found: list[str]) -> bool:
    known = _COST | _STATISTICS | _SIZES | _FILLERS | _QUALIFIERS
    return all(word in known or word in _METRICS for word in found)


def is_summary(name: object) -> bool:
    """Tell whether a row's name, such as "Avg. rank" or "W/T/L", says that it sums up others."""
    found = words(name)
    if "".join(found) in _SUMMARIES or found[:1] in (["avg"], ["average"]):
        return True
    if re.fullmatch(r"\d\d%|[Aa]ll( [Dd]ata ?sets| folds)?|Top-1", str(name)):  # ALL is a dataset
        return True
    rest = [word for word in found if word not in _SUMMARIES]
    known = _BESIDE_SUMMARIES | _METRICS.keys()
    return len(rest) < len(found) and all(w in known or w.isdigit() for w in rest)


def is_average(word: str) -> bool:
    return word.lower() in _AVERAGES | _each("all geomean gmean iqm")


def is_checkable(word: str) -> bool:
    """Tell whether the values of a row would show that it is the summary of this name."""
    return word in _each("wins won ties losses count rank ranks best worst min max sum diff")


def is_tally(name: object) -> bool:
    """Tell whether a summary cannot be a model's name, as "mean" and "max" can."""
    return is_summary(name) and bool({"wins", "rank", "ranks", "std", "sd"} & set(words(name)))


def names_a_model(name: str) -> bool:
    return bool(_MODELS.search(" ".join(words(name)))) or says_predicted(name)


def says_predicted(name: str) -> bool:
    return any(each.startswith("pred") for each in words(name))


def stand_turned(datasets: list[str], models: list[str]) -> bool:
    """Tell whether well-known names say that the supposed datasets are models, and vice versa."""

    def lean(given: list[str]) -> float:
        spelled = [" ".join(words(name)) for name in given]
        votes = (bool(_MODELS.search(each)) - bool(_DATASETS.search(each)) for each in spelled)
        return sum(votes) / max(len(given), 1)

    return lean(datasets) - lean(models) >= 0.2


def is_metric(name: object, short: bool = False) -> bool:
    return metric_named(name, short) not in (None, SCORE)


def numbered(name: object) -> tuple[str, int] | None:
    """Return the role and the number of a name such as "Fold 3"; no role for a bare number."""
    spelled = " ".join(words(name))
    if fold := _FOLD.fullmatch(spelled):
        spelled = f"fold {fold[1] or fold[2]}"
    found = _NUMBERED.fullmatch(spelled)
    if not found or len(found[4]) > 18 or metric_named(name):
        return None
    role = "fold" if found[1] else "seed" if found[2] else "repeat" if found[3] else ""
    return role, int(found[4])
