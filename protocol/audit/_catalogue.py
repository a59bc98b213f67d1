"""What the names in libraries mean, for the tracer and the static pass alike."""

# They learn a table's width or its list of categories, and nothing from the values' distribution.
HARMLESS = {
    "LabelEncoder", "LabelBinarizer", "MultiLabelBinarizer", "OneHotEncoder", "OrdinalEncoder",
    "DictVectorizer", "PolynomialFeatures", "MissingIndicator", "GaussianRandomProjection",
    "SparseRandomProjection", "RBFSampler", "SkewedChi2Sampler", "PolynomialCountSketch",
    "Normalizer", "Binarizer", "FunctionTransformer", "HashingVectorizer", "FeatureHasher",
    "AdditiveChi2Sampler",
}  # fmt: skip
PREDICTIONS = {
    "predict", "predict_proba", "predict_log_proba", "decision_function", "score_samples",
    "staged_predict", "staged_predict_proba", "staged_decision_function", "inplace_predict",
    "predict_classes", "predict_on_batch", "predict_generator",
}  # fmt: skip
CURVES = {"roc_curve", "precision_recall_curve", "det_curve"}
OPTIMISERS = {
    "optimize", "minimize", "minimize_scalar", "differential_evolution", "brute", "fmin",
    "gp_minimize", "forest_minimize", "fminbound", "dual_annealing",
}  # fmt: skip
EXTREMES = {"max", "amax", "nanmax", "min", "amin", "nanmin"}
PICKS = {"argmax", "nanargmax", "idxmax", "argmin", "nanargmin", "idxmin"}
SORTS = {"sorted", "sort", "argsort", "sort_values", "nlargest", "nsmallest"}
# Each sums up a column in a number that can go on to shape the features.
STATISTICS = {
    "sum", "mean", "std", "var", "min", "max", "amin", "amax", "median", "quantile", "percentile",
    "ptp", "mode", "describe", "skew", "kurt", "kurtosis", "average", "value_counts", "corr", "cov",
    "corrwith", "agg", "aggregate", "nanmean", "nanstd", "nanvar", "nanmin", "nanmax", "nanmedian",
    "nansum", "nanpercentile", "nanquantile", "corrcoef",
}  # fmt: skip
# Each value of the result stays in its row, but depends on all rows.
POOLING = {
    "rank", "rankdata", "zscore", "qcut", "scale", "minmax_scale", "maxabs_scale", "robust_scale",
    "quantile_transform", "power_transform", "winsorize", "whiten", "detrend",
}  # fmt: skip
# Without `lmbda`, these fit it to all rows, and return it beside the values.
POWERS = {"boxcox", "yeojohnson"}
GAPS = {"isna", "isnull", "notna", "notnull", "isnan", "isfinite", "isinf"}
WINDOWS = {"rolling", "expanding", "ewm"}
# A maximum that sets a plot's axis chooses nothing.
AXES = {
    f"{verb}{axis}{part}" for verb in ("", "set_") for axis in "xy" for part in ("lim", "ticks")
}
DRAWINGS = {"text", "annotate", "axhline", "hlines", "bar", "barh", "scatter", "plot", "set_title"}
PLOTTING = {"matplotlib", "seaborn", "plotly", "pylab"}
# A function of any other library may do anything to the rows that it is given.
UNDERSTOOD = {
    "numpy", "pandas", "scipy", "sklearn", "imblearn", "statsmodels", "xgboost", "lightgbm",
    "catboost", "torch", "keras", "tensorflow", "polars", "tqdm", "protocol", "builtins", "copy",
    "math", "statistics", "collections", "itertools", "operator", "_operator", "re",
}  # fmt: skip


def greater_is_better(metric: str) -> bool | None:
    """Return None for a score written by hand, whose direction is not known."""
    if metric == "score":
        return None
    return metric.startswith("neg_") or not metric.endswith(("error", "loss", "deviance"))


def is_loss(name: str) -> bool:
    """Tell the name of one of PyTorch's losses."""
    return name.lower().endswith("loss") or "cross_entropy" in name
