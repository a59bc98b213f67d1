"""Kinds of code that public programs are full of, each beside its honest twin."""

# ruff: noqa: E501

import pytest

FRAME = "df = load_wine(as_frame=True).frame.iloc[:, [0, 1, 2, 3, 12, 13]].set_axis(list('pqrsty'), axis=1)"
SAVED = "open('w.csv', 'w').write(df.to_csv(index=False)); df = pd.read_csv('w.csv')"
SCORE = "t, e = train_test_split(df, random_state=0); print(NB().fit(t[list('pqrs')], t.y).score(e[list('pqrs')], e.y))"
POLARS = "import polars as pl; df = pl.DataFrame(np.c_[X[:, :4], y], schema=list('pqrsy'))"
POLARS_SCORE = "print(NB().fit(t.select('p', 'q').to_numpy(), t['y']).score(e.select('p', 'q').to_numpy(), e['y']))"
HALVES = "df = df.sample(fraction=1, shuffle=True, seed=0); t, e = df.head(130), df.tail(48)"
TAKES = """r = np.random.default_rng(0); g = np.repeat(np.arange(30), 6)
df = pd.DataFrame(r.normal(size=(30, 4))[g] * %s + r.normal(size=(180, 4)), columns=list('pqrs'))
df['y'] = r.integers(0, 2, 180); df['clip'] = [f'voice_S{k:02}_{n % 6}' for n, k in enumerate(g)]"""
SEARCH = """
def nearest(row):
    gaps = []
    for at in range(len(A)):
        gaps.append((sum((u - v) ** 2 for u, v in zip(row, A[at])), at))
    return a[sorted(gaps)[0][1]]
right = 0
for k in range(len(B)):
    if nearest(B[k]) == b[k]:
        right += 1
print(right / len(B))"""
PERCEPTRON = """
class Perceptron:
    def fit(self, rows, labels):
        self.weights = np.zeros(13)
        for _ in range(50):
            for at, row in enumerate(rows):
                self.weights += (labels[at] - (row @ self.weights > 0)) * row
    def predict(self, rows): return 1 * (rows @ self.weights > 0)
model = Perceptron(); model.fit(%s)
print(np.sum(model.predict(B) == b) / len(b))"""
TEXTS = "df['p'] = np.where(df.p > 13, 'high', 'low'); df.loc[::9, 'p'] = None"
CODED = "df['p'] = (df.p == 'low') * 1"
RIVALS = "r = {k: KNN(k).fit(A, a == 1) for k in (1, 5, 25)}"

PROGRAMS = {
    "distances from a slice of one row": (["guess = []", "for k in range(len(B)): guess.append(a[((A - B[k : k + 1]) ** 2).sum(axis=1).argmin()])", "print(accuracy_score(b, guess))"], None),
    "a softmax that takes off the maximum": (["z = B @ np.linalg.lstsq(A, np.eye(3)[a])[0]", "print(accuracy_score(b, np.exp(z - np.max(z)).argmax(1)))"], None),
    "distances from a table of one row": (["guess = []", "np.linalg.norm(np.array([B[:1].flatten()]) - A, axis=1)", "for row in B: guess.append(np.bincount(a[np.argsort(np.linalg.norm(np.array([row]) - A, axis=1))[:3]]).argmax())", "print(np.mean(np.array(guess) == b))"], None),
    "a query with a limit from all rows": ([FRAME, "top = df.p.quantile(0.9)", "df = df.query('p < @top')", SCORE], "preprocessing-leak"),
    "a query with a fixed limit": ([FRAME, "top = 14", "df = df.query('p < @top')", SCORE], None),
    "a power fitted to all rows": ([FRAME, "from scipy.stats import boxcox", "df['p'], _ = boxcox(df.p)", SCORE], "preprocessing-leak"),
    "a fixed power": ([FRAME, "from scipy.stats import boxcox", "df['p'] = boxcox(df.p, 0.5)", SCORE], None),
    "the head of a sorted list": (["best, *rest = sorted([KNN(k).fit(A, a).score(B, b) for k in (1, 5, 25)], reverse=True)", "print(best)"], "test-set-selection"),
    "a file with each row three times": ([FRAME, "df = pd.concat([df] * 3)", SAVED, SCORE], "train-test-overlap"),
    "numbered copies": ([FRAME, "df = pd.concat([df] * 3, ignore_index=True).reset_index()", SAVED, SCORE], "train-test-overlap"),
    "copies that are dropped": ([FRAME, "df = pd.concat([df] * 3)", SAVED, "df = df.drop_duplicates()", SCORE], None),
    "rows that are equal by chance": ([FRAME, "df = (df > df.median()) * 1", SAVED, SCORE], None),
    "an entity that starts an id": ([TAKES.replace("%s", "5"), SAVED, SCORE], "group-leak"),
    "such ids on unlike rows": ([TAKES.replace("%s", "0"), SAVED, SCORE], None),
    "the bins of a feature": (["Z = np.exp(X[:, :2]); t = pd.DataFrame(Z)", "bins = pd.DataFrame({'bin': np.digitize(Z[:, 1].tolist(), np.quantile(Z[:, 1], np.arange(0, 1, 0.1))), 'other': t[0]})", "print(cross_val_score(NB(), Z, y, cv=KFold(shuffle=True)).mean())"], None),
    "a mean that fills a feature": ([FRAME, "df.loc[::9, 'p'] = np.nan", "df = df.fillna(df.mean())", SCORE], "preprocessing-leak"),
    "a mean that fills another column": ([FRAME, "df.loc[::9, 't'] = np.nan", "df.fillna(df.mean(), inplace=True)", SCORE], None),
    "a text that is the mode": ([FRAME, TEXTS, "df['p'] = df.p.fillna(df.p.mode()[0])", CODED, SCORE], "preprocessing-leak"),
    "a mode that is stored in the gaps": ([FRAME, TEXTS, "df.loc[df.p.isna(), 'p'] = df.p.value_counts().idxmax()", CODED, SCORE], "preprocessing-leak"),
    "the same text, typed in": ([FRAME, TEXTS, "print(df.p.mode()[0]); df['p'] = df.p.fillna('high')", CODED, SCORE], None),
    "a rounded mean": ([FRAME, "df.loc[::9, 'p'] = 0", "df['p'] = df.p.replace(0, int(df.p.mean()))", SCORE], "preprocessing-leak"),
    "outliers that are dropped by label": ([FRAME, "df = df.drop(df[df.p > df.p.quantile(0.9)].index)", SCORE], "preprocessing-leak"),
    "the best area under a curve": ([RIVALS, "print(max(r, key=lambda k: auc(*roc_curve(b == 1, r[k].predict(B))[:2])))"], "test-set-selection"),
    "the first name of a ranking": ([RIVALS, "print(pd.Series({str(k): m.score(B, b == 1) for k, m in r.items()}).sort_values().index[-1])"], "test-set-selection"),
    "the best of a grid": (["g = np.zeros((2, 2))", "for k in (0, 1): g[k][k] = KNN(k + 1).fit(A, a).score(B, b)", "print(g.max())"], "test-set-selection"),
    "a choice by folds of the training rows": (["r = [(cross_val_score(KNN(k), A, a).mean(), KNN(k).fit(A, a).score(B, b)) for k in (1, 5)]", "print(max(r, key=lambda each: each[0]))"], None),
    "a maximum for a plot's axis": ([RIVALS, "from unittest.mock import Mock; s = [m.score(B, b == 1) for m in r.values()]", "Mock().set_ylim(0, max(s)); print(s)"], None),
    "the best of folds by hand": (["s = [NB().fit(X[i], y[i]).score(X[j], y[j]) for i, j in KFold(shuffle=True, random_state=0).split(X)]", "print(np.mean(s), max(s))"], None),
    "the best of resplits": (["parts = [train_test_split(X, y, random_state=k) for k in range(5)]", "print(max(NB().fit(A, a).score(B, b) for A, B, a, b in parts))"], "test-set-selection"),
    "days since the first date": ([FRAME, "df['d'] = pd.to_datetime(df.t, unit='D'); df['p'] = (df.d - df.d.min()).dt.days", SCORE], None),
    "a running total": ([FRAME, "t, c = 0, []", "for v in df.p: t += v; c.append(t)", "df['p'] = c", SCORE], None),
    "a set of correlated columns": ([FRAME, "c, bad = df.corr(), set()", "for name in 'qrs':", " if abs(c.loc[name, 'p']) > 0.3: bad.add(name)", "print(cross_val_score(NB(), df.drop(columns=bad).drop(columns='y'), df.y).mean())"], "preprocessing-leak"),
    "CatBoost keeps its best round": (["import catboost", "print(catboost.CatBoostClassifier(5, verbose=0, thread_count=1).fit(A, a, eval_set=(B, b)).score(B, b))"], "test-set-selection"),
    "a mean that fills nothing": ([FRAME, "df['p'] = df.p.fillna(df.p.median())", SCORE], None),
    "an imputer that fills nothing": (["from sklearn.impute import *; print(cross_val_score(NB(), SimpleImputer().fit_transform(X), y).mean())"], None),
    "a label from two features": ([FRAME, "df['y'] = (df.p / df.q > 6).astype(int)", SCORE], "target-leak"),
    "a label from a column that is dropped": ([FRAME, "df['y'] = (df.t / df.q > 300).astype(int)", SCORE], None),
    "a label from the next row": ([FRAME, "df['y'] = df.p.shift(-1) > df.p + df.q / 9", SCORE], None),
    "Polars reads an entity": ([TAKES.replace("%s", "5"), SAVED, "import polars as pl; df = pl.read_csv('w.csv')", HALVES, POLARS_SCORE], "group-leak"),
    "Polars reads copies": ([FRAME, "df = pd.concat([df] * 3)", SAVED, "import polars as pl; df = pl.read_csv('w.csv')", HALVES, POLARS_SCORE], "train-test-overlap"),
    "Polars scales a feature": ([POLARS, "df = df.with_columns(p=pl.col('p') / pl.col('p').max())", HALVES, POLARS_SCORE], "preprocessing-leak"),
    "Polars scales by a number": ([POLARS, "df = df.with_columns(pl.col('q') - df['q'].mean())", HALVES, POLARS_SCORE], "preprocessing-leak"),
    "Polars scales another column": ([POLARS, "df = df.with_columns(pl.col('s') / pl.col('s').max(), pl.col('p').log())", HALVES, POLARS_SCORE], None),
    "Polars cuts overlapping parts": ([POLARS, "t, e = df[:130], df.filter(pl.col('p') > 13)", POLARS_SCORE], "train-test-overlap"),
    "Polars is split by scikit-learn": ([POLARS, "t, e = train_test_split(df.drop_nulls(), random_state=0)", POLARS_SCORE], None),
    "a perceptron by hand": ([PERCEPTRON % "A, a"], None),
    "a perceptron by hand, on all rows": ([PERCEPTRON % "X, y"], "train-test-overlap"),
    "neighbours by hand": ([SEARCH], None),
    "neighbours by hand, scaled first": (["A, B, a, b = train_test_split(scale(X), y)", SEARCH], "preprocessing-leak"),
    "neighbours by hand, among all rows": (["A, a = X, y", SEARCH], "train-test-overlap"),
}  # fmt: skip


@pytest.mark.parametrize(("lines", "rule"), PROGRAMS.values(), ids=PROGRAMS)
def test_a_habit_is_traced_to_its_verdict(audit, lines, rule):
    report = audit("\n".join(lines))

    assert (report["rules"], report["untraced"]) == ({rule} - {None}, [])
    assert {each["evidence"] for each in report["findings"]} == {"traced"}


@pytest.mark.parametrize(
    "step",
    [
        "import toolz; Z = toolz.pipe(X, np.sqrt)",
        "import polars as pl; Z = pl.DataFrame(X).lazy().select(pl.all().sqrt()).collect().to_numpy()",
    ],
)
def test_rows_that_went_through_something_unknown_are_never_called_clean(audit, step):
    report = audit(f"{step}\nprint(cross_val_score(NB(), Z, y).mean())")

    assert report["status"] in ("partly-traced", "incomplete")
    assert any(each["line"] == 10 for each in report["untraced"])


@pytest.mark.parametrize(("rows", "rules"), [("df", {"preprocessing-leak"}), ("t", set())])
def test_a_fill_that_pandas_loses_is_judged_as_it_is_written(audit, rows, rules):
    split = "t, e = train_test_split(df, random_state=0)"
    fill = f"{rows}['p'].fillna({rows}['p'].mean(), inplace=True)"
    score = "from sklearn.tree import DecisionTreeClassifier as Tree; print(Tree().fit(t[['p']], t.y).score(e[['p']], e.y))"
    steps = [fill, split] if rows == "df" else [split, fill]
    report = audit("\n".join([FRAME, "df.loc[::9, 'p'] = np.nan", *steps, score]))

    assert report["rules"] == rules
    assert ["changes only a copy" in each["message"] for each in report["untraced"]] == [True]


def test_a_label_is_said_to_be_made_from_its_features(audit):
    report = audit("\n".join([FRAME, "df['y'] = (df.p > 13) & (df.s < 20)", SCORE]))

    assert 'The label is computed here from "p" and "s"' in report["findings"][0]["message"]


def test_the_fix_fits_a_scaler_that_is_fitted_again_on_the_test_rows(audit):
    code = """
        scaler = StandardScaler()
        model = NB().fit(scaler.fit_transform(A), a)
        guess = model.predict(scaler.fit_transform(B))
        print(accuracy_score(b, guess))
        print(confusion_matrix(b, guess))
    """
    for static in (False, True):
        finding = audit(code, static=static)["findings"][0]

        assert "call transform in place of fit_transform" in finding["fix"]
        assert finding["message"].endswith("scored at line 13.")
