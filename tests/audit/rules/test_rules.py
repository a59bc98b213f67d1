"""Each way of writing a fault gets its rule, and the honest twin of it gets none."""

# ruff: noqa: E501

import pytest

CV = "print(cross_val_score(NB(), Z, y).mean())"
FRAME = "df = load_wine(as_frame=True).frame.iloc[:, [0, 1, 2, 13]].set_axis(list('pqry'), axis=1)"
FRAME_CV = "print(cross_val_score(NB(), df.drop(columns='y'), df.y).mean())"
KS = "s = {k: KNN(k).fit(A, a).score(B, b) for k in (1, 3, 5)}"
FOLDS = "u, v = (cross_val_score(m, X, y, cv=6) for m in (NB(), KNN())); from scipy import stats"
HITS = """from scipy import stats
h = [(KNN(k).fit(A, a).predict(B) == b) * 1.0 for k in (1, 3, 9, 27, 60)]
ps = [stats.ttest_rel(e, np.arange(45) % 2).pvalue for e in h]"""
VISITS = """r = np.random.default_rng(0); g = np.repeat(np.arange(30), 6)
Z = r.normal(size=(30, 4))[g] + r.normal(0, .3, (180, 4)); y = r.integers(0, 2, 30)[g]"""

FAULTY = {
    "preprocessing-leak": [
        ("Z = X.copy(); Z -= Z.mean(0)", CV),
        ("Z = X.copy()", "for j in range(13):\n c = Z[:, j]; c /= c.std()", CV),
        ("Z = X.copy()", "for j in range(3): Z[:, j] = Z[:, j] / np.median(Z[:, j])", CV),
        ("from scipy.stats import zscore; Z = zscore(X)", CV),
        ("Z = np.where(X > 900, np.nanmean(X, axis=0), X)", CV),
        ("Z = X[:, X.var(axis=0) > 1]", CV),
        ("Z = X @ np.linalg.svd(X, full_matrices=False)[2][:3].T", CV),
        ("Z = X.dot(np.linalg.eigh(np.cov(X.T))[1][:, -2:])", CV),
        ("Z = X[:, np.argsort([abs(np.corrcoef(c, y)[0, 1]) for c in X.T])[-3:]]", CV),
        ("from sklearn.feature_selection import *", "Z = X[:, f_classif(X, y)[0].argsort()[:4]]", CV),
        ("from sklearn.feature_selection import *", "Z = X[:, SelectKBest(k=2).fit(X, y).get_support()]", CV),
        ("s = StandardScaler().fit(np.vstack([A, B]))", "print(NB().fit(s.transform(A), a).score(s.transform(B), b))"),
        ("s = MinMaxScaler().fit_transform(X[:, :1]); W = np.array([s[i - 5 : i, 0] for i in range(5, 178)])", "print(NB().fit(W[:125], y[5:130]).score(W[125:], y[130:]))"),
        ("m = X.mean(0)", "print(NB().fit(A - m, a).score(B - m, b))"),
        ("from sklearn.pipeline import *", "Z = make_pipeline(Normalizer(), RobustScaler()).fit_transform(X)", CV),
        ("import scipy.sparse as sp; Z = MaxAbsScaler().fit_transform(sp.csr_matrix(X))", "print(KNN().fit(Z[::2], y[::2]).score(Z[1::2], y[1::2]))"),
        (FRAME, "df.loc[::9, 'p'] = np.nan", "df.fillna({'p': df.p.mean()}, inplace=True)", FRAME_CV),
        (FRAME, "df.loc[df.q > 3, 'q'] = df.q.median()", FRAME_CV),
        (FRAME, "df[['p', 'q']] = df[['p', 'q']].apply(lambda c: c / c.max())", FRAME_CV),
        (FRAME, "m = df.p.mean(); df.p = df.p.apply(lambda v: v - m)", FRAME_CV),
        (FRAME, "df['p'] = pd.qcut(df.p, 4, labels=False)", FRAME_CV),
        (FRAME, "df['p'] = df.p.round().map(df.p.round().value_counts())", FRAME_CV),
        (FRAME, "df['p'] = df.p.clip(*df.p.quantile([.1, .9]))", FRAME_CV),
        (FRAME, "df = df[df.corr().y.abs().nlargest(3).index]", FRAME_CV),
        (FRAME, "c = df.corr().y; df = df.drop(columns=[k for k in c.index if abs(c[k]) < .1])", FRAME_CV),
        (FRAME, "df['k'] = df.p.round(); df = df.join(df.groupby('k').q.mean().rename('m'), on='k')", FRAME_CV),
        (FRAME, "df = df[(df.p - df.p.mean()).abs() < 1.5 * df.p.std()]", FRAME_CV),
    ],
    "train-test-overlap": [
        ("print(NB().fit(B, b).score(B, b))",),
        ("print(NB().fit(np.r_[A, B], np.r_[a, b]).score(B, b))",),
        ("print(NB().fit(A, a).score(X, y))",),
        ("m = NB().fit(A, a); print(m.score(B, b)); m.fit(X, y); print(m.score(B, b))",),
        ("Z, y = np.repeat(X, 2, axis=0), y.repeat(2)", "print(cross_val_score(NB(), Z, y, cv=KFold(3, shuffle=True)))"),
        ("r = np.random.default_rng(0)", "Z, y = np.vstack([X, X + r.normal(size=X.shape)]), np.tile(y, 2)", CV),
        ("r = np.random.default_rng(0); i, j = r.choice(178, 120), r.choice(178, 50)", "print(NB().fit(X[i], y[i]).score(X[j], y[j]))"),
        ("for i, j in KFold(3).split(X): print(NB().fit(X, y).score(X[j], y[j]))",),
        ("g = GridSearchCV(KNN(), {'n_neighbors': [1, 3]}).fit(X, y); print(g.score(B, b))",),
        (FRAME, "t, e = df.loc[:120], df.loc[100:]", "print(NB().fit(t[['p']], t.y).score(e[['p']], e.y))"),
        (FRAME, "df = pd.concat([df, df], ignore_index=True)", FRAME_CV),
        (FRAME, "df.to_csv('a.csv', index=False); df.tail(60).to_csv('b.csv', index=False)", "t, e = pd.read_csv('a.csv'), pd.read_csv('b.csv')", "print(NB().fit(t[['p']], t.y).score(e[['p']], e.y))"),
        (FRAME, "open('a.csv', 'w').write(df.to_csv(index=False)); open('b.csv', 'w').write(df.tail(60).to_csv(index=False))", "t, e = pd.read_csv('a.csv'), pd.read_csv('b.csv')", "print(NB().fit(t[['p']], t.y).score(e[['p']], e.y))"),
        ("d = [f'w{i} v{i % 3}' for i in range(60)]; t = [i % 3 for i in range(60)]", "from sklearn.feature_extraction.text import *", "v = HashingVectorizer(n_features=9)", "print(KNN().fit(v.transform(d[:45]), t[:45]).score(v.transform(d[30:]), t[30:]))"),
    ],
    "test-set-selection": [
        (KS, "print(max(s.values()))"),
        (KS, "print(pd.Series(s).idxmax(), pd.Series(s).max())"),
        (KS, "print(pd.Series(s).nlargest(1))"),
        (KS, "print(sorted(s.values())[-1])"),
        (KS, "print(max((v, k) for k, v in s.items()))"),
        ("best = 0", "for k in (1, 3, 5): best = max(best, KNN(k).fit(A, a).score(B, b))", "print(best)"),
        ("print(max(cross_val_score(KNN(k), X, y).mean() for k in (1, 3, 5)))",),
        ("m = max((KNN(k).fit(A, a) for k in (1, 3, 5)), key=lambda m: m.score(B, b))", "print(m.score(B, b))"),
        ("m, n = NB().fit(A, a), KNN().fit(A, a)", "w = m if m.score(B, b) > n.score(B, b) else n", "print(f1_score(b, w.predict(B), average='macro'))"),
        ("_, t = validation_curve(KNN(), X, y, param_name='n_neighbors', param_range=[1, 3, 5])", "print(t.mean(axis=1).max())"),
        ("g = GridSearchCV(KNN(), {'n_neighbors': [1, 3]}).fit(X, y)", "print(pd.DataFrame(g.cv_results_).mean_test_score.max())"),
        ("g = GridSearchCV(KNN(), {'n_neighbors': [1, 3]}).fit(B, b)", "print(KNN(**g.best_params_).fit(A, a).score(B, b))"),
        ("from joblib import Parallel, delayed", "f = lambda k: KNN(k).fit(A, a).score(B, b)", "print(np.max(Parallel(2)(delayed(f)(k) for k in (1, 3, 5))))"),
        ("p = NB().fit(A, a == 1).predict_proba(B)[:, 1]; t = np.linspace(0, 1, 21)", "s = ((p[:, None] > t) == (b == 1)[:, None]).mean(axis=0)", "print(t[s.argmax()], s.max())"),
    ],
    "target-leak": [
        ("Z = np.c_[X, y]", CV),
        ("Z = np.column_stack([X, y + np.random.default_rng(0).normal(size=178)])", CV),
        (FRAME, "df['k'] = np.where(df.y == 1, df.p, 0)", FRAME_CV),
        (FRAME, "df['k'] = df[['p', 'y']].sum(axis=1)", FRAME_CV),
        (FRAME, "df = df.eval('k = y * q')", FRAME_CV),
        (FRAME, "df['k'] = 0; df.loc[df.y == 2, 'k'] = 1", FRAME_CV),
        (FRAME, "df['k'] = df.groupby(df.p.round()).y.transform('mean')", FRAME_CV),
        (FRAME, "df['k'] = df.groupby('y').p.transform('mean')", FRAME_CV),
        (FRAME, "print(cross_val_score(NB(), df.select_dtypes('number'), df['y']).mean())"),
        (FRAME, "Z = Normalizer().fit_transform(df)", "y = df.y", CV),
    ],
    "group-leak": [
        (VISITS, "print(cross_val_score(NB(), Z, y, cv=ShuffleSplit(2, random_state=0)).mean())"),
        (VISITS, "for i, j in KFold(3, shuffle=True).split(Z, y, g): print(NB().fit(Z[i], y[i]).score(Z[j], y[j]))"),
        (VISITS, "d = pd.DataFrame(Z.tolist()).assign(id=[f'u{i}' for i in g], y=y).set_index('id')", "t, e = train_test_split(d, random_state=0)", "print(NB().fit(t[[0, 1]], t.y).score(e[[0, 1]], e.y))"),
    ],
    "dependent-samples-test": [
        (FOLDS, "print(stats.ttest_1samp(u - v, 0))"),
        (FOLDS, "print(stats.mannwhitneyu(list(u), v.tolist()).pvalue)"),
        (FOLDS, "d = pd.DataFrame({'u': u, 'v': v}); print(stats.ttest_rel(d.u, d['v']))"),
        (FOLDS, "import statsmodels.stats.weightstats as w; print(w.ttest_ind(u, v))"),
    ],
    "uncorrected-comparisons": [
        (HITS, "print([p < .05 for p in ps])"),
        (HITS, "print(min(ps) < .05)"),
        (HITS, "print((pd.DataFrame({'p': ps}).p.round(4) <= .05).sum())"),
        (HITS, "print([0.05 > round(float(p), 3) for p in ps])"),
    ],
}  # fmt: skip

HONEST = [
    ("Z = X / X.sum(axis=1, keepdims=True)", CV),
    ("Z = (X - X.mean(1)[:, None]) / np.linalg.norm(X, axis=1).reshape(-1, 1)", CV),
    ("Z = np.array([(row - row.min()) / row.std() for row in X])", CV),
    ("Z = np.apply_along_axis(np.sort, 1, X)", CV),
    ("Z = np.sort(X, axis=1) / X.shape[0]; print(np.unique(y, return_counts=True))", CV),
    ("Z = X @ np.random.default_rng(0).normal(size=(13, 5))", CV),
    ("Z = X[:, :4]; y = (y > y.mean()).astype(int)", CV),
    ("from sklearn.decomposition import PCA; P = PCA(2).fit_transform(X); Z = X", CV),
    ("r = np.random.default_rng(0); Z = r.normal(size=(90, 3)); y = Z[:, 0] > 0", CV),
    ("r = np.random.default_rng(0); y = r.integers(0, 12, 400); Z = r.normal(size=(12, 3))[y] + r.normal(size=(400, 3))", CV),
    ("Z = X; y = np.random.default_rng(0).permutation(y)", CV),
    ("from sklearn.utils import shuffle; Z, y = shuffle(X, y, random_state=0)", CV),
    ("i = np.concatenate([np.where(y == c)[0][:30] for c in np.unique(y)]); m = np.ones(178, bool); m[i] = False", "print(NB().fit(X[i], y[i]).score(X[m], y[m]))"),
    (FRAME, "df = df.dropna().drop_duplicates().fillna(0); df['m'] = df[['p', 'q']].mean(axis=1)", FRAME_CV),
    (FRAME, "df = df.loc[:, df.isna().mean() < .5]; df['k'] = pd.factorize(df.p.round())[0]", FRAME_CV),
    (FRAME, "df['z'] = df.p - df.p.mean(); print(df.z.describe()); df = df.drop(columns='z')", FRAME_CV),
    (FRAME, "df['k'] = df.apply(lambda r: r.p / r['q'], axis=1)", FRAME_CV),
    (FRAME, "df['k'] = df.y.shift(fill_value=0)", FRAME_CV),
    (FRAME, "t = df.groupby('y').sample(frac=.7, random_state=0); e = df.drop(t.index)", "print(NB().fit(t[['p']], t.y).score(e[['p']], e.y))"),
    (FRAME, "c = df.p.median(); t, e = df[df.p < c], df[df.p >= c]", "print(NB().fit(t[['q']], t.y).score(e[['q']], e.y))"),
    (FRAME, "t, e = train_test_split(df, random_state=0); t, e = pd.get_dummies(t).align(pd.get_dummies(e), axis=1)", "print(NB().fit(t[['q']], t.y).score(e[['q']], e.y))"),
    ("p = NB().fit(A, a).predict(X); k = ~np.isin(X[:, 0] + X[:, 12], A[:, 0] + A[:, 12])", "print((p == y)[k].mean())"),
    ("from sklearn.ensemble import *; print(RandomForestClassifier(20, oob_score=True, random_state=0).fit(X, y).oob_score_)",),
    ("print(permutation_test_score(NB(), X, y, n_permutations=3)[2] < .05)",),
    ("s = cross_val_score(NB(), X, y); print(s.max(), s.argmin())",),
    ("for n in (40, 80, 133): print(NB().fit(A[:n], a[:n]).score(A[:n], a[:n]), NB().fit(A[:n], a[:n]).score(B, b))",),
    ("m = NB().fit(A, a); t, e = m.score(A, a), m.score(B, b); print(t, e, t > e + .1, max(t, e))",),
    ("g = GridSearchCV(KNN(), {'n_neighbors': [1, 3]}); print(g.fit(X, y).best_score_, cross_val_score(g, X, y).mean())",),
    ("from sklearn.semi_supervised import LabelSpreading; h = y.copy(); h[::2] = -1", "print(LabelSpreading('knn').fit(X, h).score(X[::2], y[::2]))"),
    ("import random; rest = np.c_[X, y].tolist(); t = []", "while len(t) < 120: t.append(rest.pop(random.randrange(len(rest))))", "print(NB().fit([r[:-1] for r in t], [r[-1] for r in t]).score([r[:-1] for r in rest], [r[-1] for r in rest]))"),
    ("s = X[:, :1]; s = MinMaxScaler().fit(s[:130]).transform(s); W = np.array([s[i - 5 : i, 0] for i in range(5, 178)])", "print(NB().fit(W[:125], y[5:130]).score(W[125:], y[130:]))"),
    ("print(NB().fit(A, a).score(B, b), GridSearchCV(KNN(), {'n_neighbors': [1, 3]}).fit(A, a).best_score_)",),
    (KS, "print(pd.Series(s).sort_values(), np.mean(list(s.values())))"),
    (VISITS, "print(cross_val_score(NB(), Z, y, groups=g, cv=GroupKFold(3)).mean())"),
    (VISITS, "print(NB().fit(Z[g < 20], y[g < 20]).score(Z[g >= 20], y[g >= 20]))"),
    (FOLDS, "print(stats.shapiro(u - v), stats.sem(u))"),
    (FOLDS, "import protocol.stats; print(protocol.stats.corrected_t(u - v, 148, 30))"),
    (HITS, "print([p < .01 for p in ps], ps)"),
    (HITS, "print(stats.false_discovery_control(ps) < .05)"),
    (HITS, "print(np.minimum(np.array(ps) * 5, 1) < .05)"),
]  # fmt: skip


@pytest.mark.parametrize(
    ("rule", "lines"),
    [(rule, lines) for rule, cases in FAULTY.items() for lines in cases],
    ids=[f"{rule}-{number}" for rule, cases in FAULTY.items() for number in range(len(cases))],
)
def test_a_fault_is_found_however_it_is_written(audit, rule, lines):
    report = audit("\n".join(lines))

    assert rule in [found for found, _ in report["faults"]], (lines, report["untraced"])


@pytest.mark.parametrize("lines", HONEST, ids=map(str, range(len(HONEST))))
def test_honest_code_is_traced_and_clean(audit, lines):
    report = audit("\n".join(lines))

    assert (report["faults"], report["untraced"]) == ([], []), lines


DESCENT = """
w = np.zeros(13)
for step in range(5000):
    error = {rows} @ w - {labels}
    w = w - 1e-7 * {rows}.T @ error / len(error)
print(np.mean((B @ w - b) ** 2))
"""


@pytest.mark.parametrize(
    ("rows", "labels", "rules"), [("A", "a", []), ("X", "y", ["train-test-overlap"])]
)
def test_a_long_descent_is_judged_from_its_first_and_last_passes(audit, rows, labels, rules):
    report = audit(DESCENT.format(rows=rows, labels=labels))

    assert [rule for rule, _ in report["faults"]] == rules
    assert report["status"] == ("faults" if rules else "partly-traced")
    assert "first and last passes" in report["untraced"][0]["message"]
