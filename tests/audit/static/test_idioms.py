"""The static pass on the ways that people write a fault, and on their honest twins.

A line that ends in `# <` is where the finding belongs.
"""

# ruff: noqa: E501

import textwrap

import pytest

from protocol.audit import run
from tests.audit.programs import faults

START = """\
import joblib, numpy as np, optuna, pandas as pd, torch, xgboost as xgb, elsewhere
import matplotlib.pyplot as plt
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from scipy import stats
from sklearn import metrics, preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import *
from sklearn.preprocessing import LabelEncoder, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.utils import resample
from tensorflow import keras
df = pd.read_csv("/kaggle/input/table.csv")
"""
XY = "X, y = df.drop('y', axis=1), df['y']"
SPLIT = "A, B, a, b = train_test_split(X, y, test_size=0.2, random_state=0)"
SCORE = "m = SVC().fit(A, a); print(metrics.accuracy_score(b, m.predict(B)))"
CUT = f"{XY}\n{SPLIT}"
REST = f"{CUT}\n{SCORE}"
VALID = "A, V, a, v = train_test_split(A, a)"
NET = "net = keras.Sequential([]); net.compile(loss='mse')"
STOP = "callbacks=[keras.callbacks.EarlyStopping()]"
SWEEP = "s = []\nfor k in range(1, 9):\n s.append(SVC(C=k).fit(A, a).score(B, b))"
TORCH = "net = torch.nn.Linear(3, 2)\nfor r, l in torch.utils.data.DataLoader(t):\n torch.nn.MSELoss()(net(r), l).backward()"
MODELS = "r = {}\nfor n, m in {'u': SVC(), 'v': SVC(C=2)}.items():\n p = m.fit(A, a).predict(B)"
FOLDS = "for k, (i, j) in enumerate(KFold().split(X)):"
STEP = "torch.nn.MSELoss()(net(X[i]), y[i]).backward()"
VOC = "from collections import Counter\n"
HITS = "print((net(X[j]) == y[j]).sum())"
WORDS = "from gensim.models import Word2Vec\ndf['t'] = df.text.apply(lambda t: t.split())"
EMBED = "def embed(t):\n return np.mean([w.wv[k] for k in t if k in w.wv], axis=0)"
CODER = "i = keras.Input((9,)); z = keras.layers.Dense(2)(i); ae = keras.Model(i, keras.layers.Dense(9)(z)); ae.compile()"
LAZY = "from lazypredict.Supervised import LazyClassifier\nr, _ = LazyClassifier().fit(A, B, a, b); print(r)"
BAYES = "from bayes_opt import BayesianOptimization\no = BayesianOptimization(f=f, pbounds={}); o.maximize(); print(o.max)"

LEAKS = [
    f"k = df[df.p.notnull()].groupby('y').p.median() # <\ndf.loc[df.p.isna(), 'p'] = k[0]\n{REST}",
    f"q = df.p.quantile(0.99) # <\ndf = df.query(f'p < {{q}}')\n{REST}",
    f"k = df[df.y == 1].p.median() # <\ndf['p'] = df.p.fillna(k); df = df[df.q != 0]\n{REST}",
    f"q = df.p.quantile(0.99) # <\ndf = df.query('p < @q')\n{REST}",
    f"df['p'], _ = stats.boxcox(df.p) # <\n{REST}",
    f"df['p'] = stats.yeojohnson(df['p'])[0] # <\n{REST}",
    f"df['p'] = pd.cut(df.p, 5, labels=False) # <\n{REST}",
    f"{WORDS}\nw = Word2Vec(df.t) # <\n{EMBED}\nX, y = np.array([embed(t) for t in df.t]), df.y\n{SPLIT}\n{SCORE}",
    f"{WORDS}\nw = Word2Vec(sentences=df.t.tolist()) # <\n{EMBED}\nX, y = np.vstack(df.t.apply(embed)), df.y\n{SPLIT}\n{SCORE}",
    f"{XY}\n{CODER}\nae.fit(X, X) # <\nX = keras.Model(i, z).predict(X)\n{SPLIT}\n{SCORE}",
    f"{XY}\nX = StandardScaler().fit_transform(X) # <\n{SPLIT}\n{LAZY}",
    f"df['p'].fillna(df['p'].mean(), inplace=True) # <\n{REST}",
    f"for c in df.columns:\n df[c] = df[c].fillna(df[c].mode()[0]) # <\n{REST}",
    f"for c in ['p', 'q']:\n m = int(df[c].mean(skipna=True)) # <\n df[c] = df[c].replace(np.nan, m)\n{REST}",
    f"for c in elsewhere.NUMERIC:\n df[c] = (df[c] - df[c].min()) / 2 # <\n{REST}",
    f"df.loc[(df.y == 0) & df.p.isna(), 'p'] = df[df.y == 0].p.median() # <\n{REST}",
    f"df['p'] = df.groupby('k')['p'].transform('median') # <\n{REST}",
    f"df['k'] = df.k.map(df.groupby('k').y.mean().to_dict()) # <\n{REST}",
    f"cols = df.select_dtypes('number').columns\ndf[cols] = StandardScaler().fit_transform(df[cols]) # <\n{REST}",
    f"df = df.apply(lambda c: (c - c.mean()) / 2) # <\n{REST}",
    f"df = df[(np.abs(stats.zscore(df)) < 3).all(axis=1)] # <\n{REST}",
    f"top = df.corr()['y'].abs() # <\ndf = df[top[top > 0.1].index]\n{REST}",
    f"df['p'] = pd.qcut(df.p, 4) # <\n{REST}",
    f"def fill(t):\n t.p = t.p.fillna(t.p.median()) # <\nfill(df)\n{REST}",
    f"both = [df, pd.read_csv('test.csv')]\nfor t in both:\n t['p'] = t['p'].fillna(t['p'].median()) # <\n{REST}",
    f"df = pd.DataFrame(SimpleImputer().fit_transform(df), columns=df.columns) # <\n{REST}",
    f"df['p'] = df.p.fillna(df.p.mean()) # <\ndf.to_csv('clean.csv'); df = pd.read_csv('clean.csv')\n{REST}",
    f"X, y = df.iloc[:, :-1].values, df.iloc[:, -1].values\ni = SimpleImputer().fit(X[:, 1:3]) # <\nX[:, 1:3] = i.transform(X[:, 1:3])\n{SPLIT}\n{SCORE}",
    f"{XY}\nX = (X - np.min(X)) / (np.max(X) - np.min(X)).values # <\n{SPLIT}\nprint(np.mean(elsewhere.guess(A.T, a.T, B.T) == b))",
    f"{XY}\nX = preprocessing.StandardScaler().fit(X).transform(X.astype(float)) # <\n{SPLIT}\n{SCORE}",
    f"{XY}\nr = RFE(SVC()).fit(X, y) # <\nX = X.loc[:, r.support_]\n{SPLIT}\n{SCORE}",
    f"{XY}\ns = SelectKBest().fit(X, y) # <\nX = X[X.columns[s.get_support()]]\n{SPLIT}\n{SCORE}",
    f"{XY}\nf = SVC().fit(X, y) # <\nX = X[pd.Series(f.coef_, index=X.columns).nlargest(5).index]\n{SPLIT}\n{SCORE}",
    f"{XY}\nX = ColumnTransformer([('n', Pipeline([('s', StandardScaler())]), ['p'])]).fit_transform(X) # <\n{SPLIT}\n{SCORE}",
    f"{XY}\nX = StandardScaler().fit_transform(X) # <\nfor i, j in KFold().split(X):\n print(SVC().fit(X[i], y[i]).score(X[j], y[j]))",
    f"{XY}\nX = StandardScaler().fit_transform(X) # <\nprint(SVC().fit(X[:99], y[:99]).score(X[99:], y[99:]))",
    f"{XY}\nX = StandardScaler().fit_transform(X) # <\n{NET}\nnet.fit(X, y, validation_split=0.2)",
    f"{XY}\nX = StandardScaler().fit_transform(X) # <\n{SPLIT}\nelsewhere.report(SVC().fit(A, a), B, b)",
    f"{CUT}\ns = StandardScaler(); A = s.fit_transform(A)\nB = s.fit_transform(B) # <\n{SCORE}",
    f"{CUT}\ns = StandardScaler().fit(X) # <\nA, B = s.transform(A), s.transform(B)\n{SCORE}",
    f"{CUT}\nA = A.fillna(A.mean())\nB = B.fillna(B.mean()) # <\n{SCORE}",
    "t, e = pd.read_csv('a.csv'), pd.read_csv('b.csv')\nv = TfidfVectorizer().fit(list(t.text) + list(e.text)) # <\nprint(SVC().fit(v.transform(t.text), t.y).score(v.transform(e.text), e.y))",
    f"texts = []\nfor i in range(len(df)):\n texts.append(' '.join(w for w in df['text'][i].split() if w))\nX = TfidfVectorizer().fit_transform(texts).toarray() # <\ny = df.y\n{SPLIT}\n{SCORE}",
    f"t = keras.preprocessing.text.Tokenizer()\nt.fit_on_texts(df.text.values) # <\nX, y = keras.utils.pad_sequences(t.texts_to_sequences(df.text.values)), df.y\n{SPLIT}\n{NET}\nnet.fit(A, a); net.evaluate(B, b)",
    f"X, y = elsewhere.load()\nX = StandardScaler().fit_transform(X) # <\n{SPLIT}\n{SCORE}",
    f"df = elsewhere.load()\ndf['p'] = df['p'].fillna(df['p'].mean()) # <\n{REST}",
    f"class Job:\n def load(self):\n  self.X = StandardScaler().fit_transform(df) # <\n def run(self):\n  self.load(); X, y = self.X, df.y\n  {SPLIT}\n  {SCORE}\nif __name__ == '__main__':\n Job().run()",
    "both = pd.concat([df, pd.read_csv('test.csv')])\nboth['p'] = both.p.fillna(both.p.mean()) # <\nX, y = both[:800], df.y\nprint(cross_val_score(SVC(), X, y))\npd.DataFrame({'y': SVC().fit(X, y).predict(both[800:])}).to_csv('out.csv')",
    f"class Rows(torch.utils.data.Dataset):\n def __init__(self):\n  self.X = StandardScaler().fit_transform(df) # <\nt, e = torch.utils.data.random_split(Rows(), [9, 9])\n{TORCH}\nfor r, l in torch.utils.data.DataLoader(e):\n print((net(r) == l).sum())",
    f"def age(r):\n if pd.isnull(r.p):\n  return df[df.k == r.k].p.mean() # <\n return r.p\ndf['p'] = df.apply(age, axis=1)\n{REST}",
    "df[['p']] = StandardScaler().fit_transform(df[['p']]) # <\nt, e = train_test_split(df)\nprint(metrics.accuracy_score(e.y, elsewhere.neighbours(t, e)))",
    f"{XY}\nX = StandardScaler().fit_transform(X) # <\n{SPLIT}\nprint(metrics.f1_score(b, elsewhere.Logit(a, A).fit().predict(B) > 0.5))",
    f"def train(X, y):\n X = StandardScaler().fit_transform(X) # <\n {SPLIT}\n {SCORE}",
    f"for c in df.columns:\n df[c].fillna(df[c].mean(), inplace=True) # <\n{REST}",
    f"t = 0\nfor i in range(len(df)):\n t += df['p'][i] # <\ndf['p'] = df.p.fillna(t / len(df))\n{REST}",
    f"m = df.p.median() # <\ndf['h'] = df.p.apply(lambda v: 1 if v > m else 0)\n{REST}",
    f"q = df.p.quantile(0.9) # <\ndf = df[df.p.between(0, q)]\n{REST}",
    f"far = []\nfor c in ['p']:\n far.extend(df[df[c] > df[c].std()].index) # <\ndf = df.drop(far, axis=0)\n{REST}",
    f"c = df.corr() # <\nu = c.where(np.triu(np.ones(c.shape)) > 0)\ndf = df.drop([k for k in u.columns if any(u[k] > 0.9)], axis=1)\n{REST}",
    f"c = df.corr()['y'] # <\ndf = df[list(set(df.columns) - set(c.index[abs(c) < 0.1]))]\n{REST}",
    f"df.insert(0, 'z', StandardScaler().fit_transform(df[['p']])) # <\n{REST}",
    f"df['p'] = df.p.fillna(df.p.mean()) # <\nX, y = df.rename(columns={{'p': 'z'}})[['z']], df.y\n{SPLIT}\n{SCORE}",
    f"{CUT}\n{VALID}\nB = StandardScaler().fit_transform(B) # <\nm = SVC().fit(A, a); print(m.score(V, v), m.score(B, b))",
    f"{XY}\nX = StandardScaler().fit_transform(X) # <\n{SPLIT}\n{NET}\nnet.fit(A, a); keras.models.load_model('m').evaluate(B, b)",
    f"{XY}\nX = StandardScaler().fit_transform(X) # <\nt, e = train_test_split(X)\n{TORCH}\nnew = torch.nn.Linear(3, 2); new.load_state_dict(net.state_dict())\nprint((new(e) == y).sum())",
    f"{XY}\nX = StandardScaler().fit_transform(X) # <\nprint(xgb.cv({{}}, xgb.DMatrix(X, y)))",
    f"{VOC}c = Counter(w for t in df.text for w in t.split())\nv = {{w: i for i, (w, _) in enumerate(c.most_common(99))}} # <\nX, y = np.array([[v.get(w, 0) for w in t.split()] for t in df.text]), df.y\n{SPLIT}\n{SCORE}",
    f"{VOC}c = Counter()\nfor t in df.text:\n c.update(t.split())\nv = {{w: i for i, (w, _) in enumerate(c.most_common(99))}} # <\nX, y = np.zeros((len(df), 9)), df.y\nfor i, t in enumerate(df.text):\n X[i] = [v.get(w, 0) for w in t.split()]\n{SPLIT}\n{SCORE}",
    f"{VOC}far = []\nfor c in df.columns:\n far.extend(df[df[c] > df[c].std()].index) # <\ndf = df.drop([k for k, n in Counter(far).items() if n > 2])\n{REST}",
    f"q = df.p.quantile(.9) # <\ndf.drop(np.where(df.p > q)[0], inplace=True)\n{REST}",
    f"{XY}\ns = SelectKBest().fit(X, y) # <\nt = pd.concat([pd.DataFrame(X.columns), pd.DataFrame(s.scores_)], axis=1); t.columns = ['f', 's']\nX = X[t.nlargest(5, 's')['f'].values]\n{SPLIT}\n{SCORE}",
    f"{XY}\nX = StandardScaler().fit_transform(X) # <\n{SPLIT}\nw = np.zeros(3)\nfor _ in range(9):\n w -= A.T @ (A @ w - a)\nprint(100 - np.mean(np.abs((np.dot(B, w) > 0) - b)) * 100)",
    f"u, v = df[df.y == 0], df[df.y == 1]\nv = pd.DataFrame(SimpleImputer().fit_transform(v)) # <\ndf = pd.concat([u, v])\n{REST}",
]  # fmt: skip

OVERLAPS = [
    f"df = df.loc[df.index.repeat(1 + df.y)] # <\n{REST}",
    f"{XY}\nX = np.vstack([X[y == 0], np.tile(X[y == 1], (3, 1))]) # <\n{SPLIT}\n{SCORE}",
    f"{XY}\nX, y = np.repeat(X, 1 + 4 * y, axis=0), np.repeat(y, 1 + 4 * y) # <\n{SPLIT}\n{SCORE}",
    f"{XY}\nX, y = SMOTE().fit_resample(X, y) # <\n{SPLIT}\n{SCORE}",
    f"{REST}\nX, y = SMOTE().fit_resample(X, y) # <\n{SPLIT}\n{SCORE}",
    f"{XY}\nX, y = SMOTE().fit_resample(X, y) # <\nprint(cross_val_score(SVC(), X, y))",
    f"more = resample(df[df.y == 1], replace=True, n_samples=99) # <\ndf = pd.concat([df[df.y == 0], more])\n{REST}",
    f"more = df[df.y == 1].sample(99, replace=True) # <\ndf = pd.concat([df[df.y == 0], more], axis=0).sample(frac=1)\n{REST}",
    f"{XY}\nm = SVC().fit(X, y) # <\nprint(m.score(X, y)); m.predict(pd.read_csv('test.csv').drop('id', axis=1))",
    f"{CUT}\nm = SVC().fit(X, y) # <\nprint(metrics.f1_score(b, m.predict(B)))",
    f"{XY}\nX, y = Pipeline([('o', SMOTE()), ('u', elsewhere.Fewer())]).fit_resample(X, y) # <\n{SPLIT}\n{SCORE}",
    f"{REST}\nm.fit(B, b) # <\nprint(m.score(B, b))",
    f"{CUT}\nm = SVC().fit(B, b) # <\nprint(m.score(B, b))",
    f"{CUT}\nm = SVC().fit(A, a) # <\nprint(m.score(X, y))",
    f"{CUT}\nm = SVC().fit(A, a) # <\n_, B, _, b = train_test_split(X, y, test_size=0.2, random_state=1)\nprint(m.score(B, b))",
    f"{XY}\n{NET}\nnet.fit(X, y, epochs=9) # <\nprint(net.evaluate(X, y)[1])",
    f"{XY}\nX, y = [], []\nfor row in df.values:\n X.append(row)\n X.append(np.flip(row)) # <\n{SPLIT}\n{SCORE}",
    f"{REST}\nmore = resample(df[df.y == 1], n_samples=99) # <\ndf = pd.concat([df[df.y == 0], more])\n{REST}",
    f"df = df.groupby('y').apply(lambda g: g.sample(99, replace=True)) # <\n{REST}",
    f"df = pd.concat([df[df.y == k].sample(99, replace=True) for k in df.y.unique()]) # <\n{REST}",
    f"df = pd.concat([df] + [df[df.y == 1]] * 3) # <\n{REST}",
    f"{CUT}\n{NET}\nnet.fit(X, y, validation_data=(B, b)) # <",
    f"{XY}\n{NET}\n{FOLDS}\n net.fit(X[i], y[i]) # <\n net.evaluate(X[j], y[j])",
    f"{XY}\nnet = torch.nn.Linear(3, 2)\n{FOLDS}\n {STEP} # <\n {HITS}",
    f"{XY}\n{NET}\nfor i, j in LeaveOneOut().split(X):\n net.fit(X[i], y[i]) # <\n net.evaluate(X[j], y[j])",
    f"df = df.append([df[df.y == 1]] * 3) # <\n{REST}",
]  # fmt: skip

CHOICES = [
    f"{CUT}\n{SWEEP} # <\nbest, *rest = sorted(s, reverse=True); print(best)",
    f"{CUT}\ndef f(c, g):\n return SVC(C=c, gamma=g).fit(A, a).score(B, b) # <\n{BAYES}",
    f"{CUT}\n{SWEEP} # <\nprint(max(s), s.index(max(s)))",
    f"{CUT}\n{SWEEP} # <\nplt.plot(s)\nprint(SVC(C=3).fit(A, a).score(B, b))",
    f"{CUT}\ne = np.zeros(9)\nfor k in range(9):\n e[k] = np.mean(SVC(C=k).fit(A, a).predict(B) != b) # <\nprint(e.argmin())",
    f"{XY}\nbest = 0\nfor seed in range(99):\n A, B, a, b = train_test_split(X, y, random_state=seed)\n s = SVC().fit(A, a).score(B, b) # <\n if s > best:\n  best = s",
    f"{CUT}\nr = {{}}\nfor name, m in {{'u': SVC(), 'v': SVC(C=2)}}.items():\n m.fit(A, a)\n r[name] = {{'f1': metrics.f1_score(b, m.predict(B))}} # <\nprint(max(r, key=lambda k: r[k]['f1']))",
    f"{CUT}\nr = []\nfor m in [SVC(), SVC(C=2)]:\n r.append({{'s': m.fit(A, a).score(B, b)}}) # <\nprint(pd.DataFrame(r).sort_values('s').iloc[0])",
    f"{CUT}\nr = {{n: {{'s': m.fit(A, a).score(B, b)}} for n, m in elsewhere.models().items()}} # <\nprint(pd.DataFrame(r).T['s'].idxmax())",
    f"{CUT}\np = SVC().fit(A, a).predict_proba(B)[:, 1]\nf, t, cuts = metrics.roc_curve(b, p) # <\nprint(metrics.f1_score(b, p > cuts[np.argmax(t - f)]))",
    f"{CUT}\np = SVC().fit(A, a).predict_proba(B)[:, 1]\ns = [metrics.f1_score(b, (p >= t).astype(int)) for t in np.arange(0, 1, 0.1)] # <\nprint(np.argmax(s))",
    f"{CUT}\ng = GridSearchCV(SVC(), {{'C': [1, 2]}}).fit(X, y) # <\nprint(SVC(**g.best_params_).fit(A, a).score(B, b))",
    f"{XY}\ng = GridSearchCV(SVC(), {{'C': [1, 2]}}).fit(X, y) # <\nprint(g.best_score_)",
    f"{CUT}\n{NET}\nnet.fit(A, a, validation_data=(B, b), {STOP}) # <\nnet.evaluate(B, b)",
    f"{CUT}\n{NET}\nnet.fit(A, a, validation_data=(B, b), callbacks=[keras.callbacks.ModelCheckpoint('m.h5', save_best_only=True)]) # <\nnet.load_weights('m.h5'); net.evaluate(B, b)",
    f"{CUT}\n{NET}\nh = net.fit(A, a, validation_data=(B, b)) # <\nprint(max(h.history['val_accuracy']))",
    f"{CUT}\nm = xgb.XGBClassifier(early_stopping_rounds=9).fit(A, a, eval_set=[(A, a), (B, b)]) # <\nprint(m.score(B, b))",
    f"{CUT}\nclass Patience:\n best = None\n def __call__(self, s):\n  if self.best is None:\n   self.best = s\n  elif s > self.best: # <\n   self.best = s\nwait = Patience()\nfor k in range(9):\n wait(SVC(C=k).fit(A, a).score(B, b))",
    f"{CUT}\n{SWEEP} # <\nplt.plot(s)\nprint(s[7])",
    f"{CUT}\nfor c in [0.1, 1, 10]:\n print(SVC(C=c).fit(A, a).score(B, b)) # <\nprint(SVC(C=10).fit(A, a).score(B, b))",
    f"{CUT}\ndef objective(trial):\n return SVC(C=trial.suggest_float('C', 1, 9)).fit(A, a).score(B, b) # <\noptuna.create_study().optimize(objective)",
    f"{CUT}\ns = np.array([])\nfor k in range(9):\n s = np.append(s, SVC(C=k).fit(A, a).score(B, b)) # <\nprint(s.max())",
    f"{CUT}\ns = []\nfor k in range(9):\n s += [SVC(C=k).fit(A, a).score(B, b)] # <\nprint(max(s))",
    f"{CUT}\nbest = 0\nfor k in range(9):\n s = SVC(C=k).fit(A, a).score(B, b) # <\n best = s if s > best else best",
    f"{CUT}\nbest = {{'s': 0}}\nfor k in range(9):\n s = SVC(C=k).fit(A, a).score(B, b) # <\n if s > best['s']:\n  best.update(s=s)",
    f"import operator\n{CUT}\n{MODELS}\n r[n] = metrics.classification_report(b, p, output_dict=True)['accuracy'] # <\nprint(max(r.items(), key=operator.itemgetter(1)))",
    f"{CUT}\n{MODELS}\n c = metrics.confusion_matrix(b, p) # <\n r[n] = (c[0, 0] + c[1, 1]) / c.sum()\nprint(max(r, key=r.get))",
    f"{CUT}\n{MODELS}\n f, t, _ = metrics.roc_curve(b, p) # <\n r[n] = metrics.auc(f, t)\nprint(max(r, key=r.get))",
    f"{XY}\ns = []\nfor c in range(9):\n t = 0\n {FOLDS}\n  t += SVC(C=c).fit(X[i], y[i]).score(X[j], y[j]) # <\n s.append(t)\nprint(max(s))\n{SPLIT}\n{SCORE}",
    f"import catboost\n{CUT}\nm = catboost.CatBoostClassifier().fit(catboost.Pool(A, a), eval_set=(B, b)) # <\nprint(m.score(B, b))",
    f"{CUT}\nt = elsewhere.Tuner(); t.search(A, a, validation_data=(B, b)) # <\nt.get_best_models()[0].evaluate(B, b)",
    f"{CUT}\n{SWEEP} # <\ntop = max(s); plt.axhline(top); print(top)",
    f"{CUT}\n{SWEEP} # <\nprint(min(s), max(s), np.argmax(s))",
    f"{CUT}\ns = np.zeros((3, 9))\nfor k in range(9):\n s[0, k] = SVC(C=k).fit(A, a).score(B, b) # <\nprint(s.mean(axis=0).argmax())",
]  # fmt: skip

HONEST = [
    f"k = df[df.y.isna()].p.median(); df['p'] = df.p.fillna(k); df = df[df.y.notna()]\n{REST}",
    f"df['y'] = pd.cut(df.y, 2); X, y = df.iloc[:, :-1], df.iloc[:, -1]\n{SPLIT}\n{SCORE}",
    f"df['k'] = pd.qcut(df.y, 2); y = df.pop('k'); X = df\n{SPLIT}\n{SCORE}",
    f"k = df[df.part == 1].p.median(); df['p'] = df.p.fillna(k); df = df[df.part == 0]\n{REST}",
    f"k = df[df.part == 1].p.median(); df['p'] = df.p.fillna(k); df = df[df.part != 1]\n{REST}",
    f"{CUT}\ns = StandardScaler(); A = s.fit_transform(A); B = s.transform(B)\nm = SVC().fit(*SMOTE().fit_resample(A, a)); print(m.score(B, b), m.score(A, a))",
    f"w = {{k: v for k, v in elsewhere.VECTORS}}\nX, y = np.vstack(df.text.apply(lambda t: np.mean([w[k] for k in t.split()], axis=0))), df.y\n{SPLIT}\n{SCORE}",
    f"q = 7; df = df.query('p < @q'); df['p'] = stats.boxcox(df.p, 0.5); df['r'] = pd.cut(df.r, [0, 1, 9])\n{REST}",
    f"{CUT}\nA['p'], k = stats.boxcox(A.p); B['p'] = stats.boxcox(B.p, lmbda=k)\n{SCORE}",
    f"df['y'] = pd.cut(df.y, 2)\n{REST}",
    f"{WORDS}\nX, y = df.t, df.y\n{SPLIT}\nw = Word2Vec(A)\n{EMBED}\nA, B = (np.array([embed(t) for t in part]) for part in (A, B))\n{SCORE}",
    f"{CUT}\n{CODER}\nae.fit(A, A); e = keras.Model(i, z); A, B = e.predict(A), e.predict(B)\n{SCORE}",
    f"{CUT}\n{LAZY}",
    f"{XY}\nX = np.repeat(X, 3, axis=-1)\n{SPLIT}\nA = np.repeat(A, 1 + a, axis=0)\n{SCORE}",
    f"{CUT}\n{SWEEP}\nlow, *rest, high = sorted(s); print(low, high)",
    f"{CUT}\ndef f(c):\n return cross_val_score(SVC(C=c), A, a).mean()\n{BAYES}\n{SCORE}",
    f"df = pd.get_dummies(df.dropna().drop_duplicates().fillna(0)); df['k'] = LabelEncoder().fit_transform(df.k)\n{REST}",
    f"df['z'] = df.p / df.p.max(); df.z.hist(); df = df.drop(columns=['z'])\n{REST}",
    f"df['z'] = df.p / df.p.max(); X, y = df[['p', 'q']], df.y\n{SPLIT}\n{SCORE}",
    f"df['y'] = (df.t > df.t.median()).astype(int)\n{REST}",
    f"df['y'] = np.where(df.t > df.t.median(), 1, 0); X, y = df.iloc[:, :4], df.y\n{SPLIT}\n{SCORE}",
    f"c = df.copy(); c['p'] = c.p.fillna(c.p.mean())\n{REST}",
    f"df.fillna(df.mean())\n{REST}",
    f"df = df.loc[:, df.isnull().mean() < 0.5]; df['m'] = df[['p', 'q']].mean(axis=1); df['r'] = df.p.rolling(3).mean()\n{REST}",
    f"df = df.drop(columns=[c for c in df if df[c].nunique() == 1 or df[c].isna().sum() > 9])\n{REST}",
    f"df = df[df.y.isin(df.y.value_counts().nlargest(5).index)]\n{REST}",
    f"df['n'] = df.text.apply(lambda t: np.mean([len(w) for w in t.split()]))\n{REST}",
    f"n = df.y.value_counts().min(); df = pd.concat([df[df.y == 0].sample(n), df[df.y == 1]])\n{REST}",
    f"{XY}\nX = ColumnTransformer([('k', OneHotEncoder(), [1])], remainder='passthrough').fit_transform(X)\n{SPLIT}\n{SCORE}",
    f"{XY}\nX = preprocessing.normalize(X); Z = StandardScaler().fit_transform(X); plt.scatter(Z[:, 0], Z[:, 1])\n{SPLIT}\n{SCORE}",
    f"{XY}\nX = keras.utils.pad_sequences(X, maxlen=df.n.max())\n{SPLIT}\n{SCORE}",
    f"X, y = [], []\nfor name in df.file:\n image = elsewhere.read(name)\n X.append(image / image.max())\n{SPLIT}\n{SCORE}",
    f"X, y = [], []\nfor name in elsewhere.files():\n sound = elsewhere.read(name)\n X.append(np.hstack([np.mean(sound, axis=0), sound / np.max(sound)]))\nX = np.array(X)\n{SPLIT}\n{SCORE}",
    f"{CUT}\ndef prepare(t, s=None):\n if s is None:\n  s = StandardScaler().fit(t)\n return s.transform(t), s\nA, s = prepare(A); B, _ = prepare(B, s)\n{SCORE}",
    f"{CUT}\nA = StandardScaler().fit_transform(A); A, a = SMOTE().fit_resample(A, a)\nprint(cross_val_score(SVC(), A, a))\n{SCORE}",
    f"{XY}\nprint(cross_val_score(Pipeline([('s', StandardScaler()), ('o', SMOTE()), ('m', SVC())]), X, y).max())",
    f"{XY}\nfor i, j in KFold().split(X):\n s = StandardScaler(); A, B = s.fit_transform(X.iloc[i]), s.transform(X.iloc[j])\n print(SVC().fit(A, y[i]).score(B, y[j]))",
    f"{REST}\nprint(m.score(A, a), m.score(X, y)); m.fit(X, y); print(m.score(X, y))",
    f"{CUT}\ns = StandardScaler().fit(A); m = SVC().fit(s.transform(A), a)\n{SPLIT}\nprint(m.score(s.transform(B), b))",
    "A, B = (np.load(elsewhere.ROOT + name) for name in ('a.npy', 'b.npy')); print(SVC().fit(A, df.y).score(B, df.y))",
    f"{CUT}\ng = GridSearchCV(SVC(), {{'C': [1, 2]}}).fit(A, a); print(g.best_score_); joblib.dump(g, 'g')",
    f"{CUT}\n{NET}\nh = pd.DataFrame(net.fit(A, a, validation_data=(B, b)).history); print(h['loss'].idxmin())",
    f"{CUT}\ns = StandardScaler().fit(A); A, B = elsewhere.clean(s.transform(A), s.transform(B))\n{SCORE}",
    f"{CUT}\n{SWEEP}\nprint(s[0], s[1], s[2], s[-1])",
    f"{CUT}\nr = [(m.fit(A, a).score(B, b), elsewhere.time()) for m in (SVC(), SVC(C=2))]\ns, t = [[each[k] for each in r] for k in range(2)]\nplt.bar(s, np.array(t) / np.max(t))",
    "d = np.load('d.npz'); m = SVC().fit(d['A'], d['a']); print(m.score(d['B'], d['b']))",
    "d = elsewhere.load(); m = SVC().fit(d.train.rows, d.train.y); print(m.score(d.test.rows, d.test.y))",
    "t, e = elsewhere.first(df), elsewhere.second(df); print(SVC().fit(t, t.y).score(e, e.y))",
    "k = np.random.rand(len(df)) < 0.8; t, e = df[k], df[~k]; print(SVC().fit(t, t.y).score(e, e.y))",
    "t = df.sample(frac=0.8); e = df.drop(t.index); print(SVC().fit(t, t.y).score(e, e.y))",
    "t, e = [], []\nfor row in df.values:\n if elsewhere.coin():\n  t.append(row)\n else:\n  e.append(row)\nprint(SVC().fit(t, t).score(e, e))",
    "def load(name):\n t = pd.read_csv(name)\n return t.drop('y', axis=1), t.y\n(A, a), (B, b) = load(elsewhere.TRAIN), load(elsewhere.TEST)\n" + SCORE,
    f"{CUT}\nm = SVC().fit(A, a); print(m.score(A, a)); elsewhere.report(m, B, b)",
    f"{CUT}\n{SWEEP}\nplt.plot(s); plt.ylim(0, max(s)); print(min(s), max(s), sorted(s))",
    f"{CUT}\n{VALID}\n{SWEEP.replace('B, b', 'V, v')}\nprint(SVC(C=np.argmax(s)).fit(A, a).score(B, b))",
    f"{CUT}\ng = GridSearchCV(SVC(), {{'C': [1, 2]}}).fit(A, a); print(g.best_score_, g.best_estimator_.score(B, b))",
    f"{REST}\nc = metrics.confusion_matrix(b, m.predict(B)); print(c.max() / 2, c.argmax())",
    f"{REST}\np = m.predict(B); s = [metrics.f1_score(b[B.k == k], p[B.k == k]) for k in range(3)]; print(max(s))",
    f"{CUT}\n{NET}\nnet.fit(A, a, validation_data=(B, b)); net.evaluate(B, b)",
    f"{CUT}\n{NET}\nnet.fit(A, a, validation_split=0.1, {STOP}); net.evaluate(B, b)",
    f"{CUT}\n{NET}\nnet.fit(A, a, validation_data=(B, b), callbacks=[keras.callbacks.EarlyStopping(monitor='loss')]); net.evaluate(B, b)",
    f"{NET}\ng = keras.preprocessing.image.ImageDataGenerator(validation_split=0.2)\nt, e = (g.flow_from_dataframe(df, subset=s) for s in ('training', 'validation'))\nnet.fit(t, epochs=3); net.evaluate(e)",
    f"df = pd.get_dummies(df, columns=df.describe().columns); df = df[[c for c in df if c in df.describe().columns]]\n{REST}",
    f"t = 0; c = []\nfor v in df.p:\n t += v; c.append(t)\ndf['c'] = c\n{REST}",
    f"X, y = [], df.y\nfor row in df.values:\n t = 0\n for v in row:\n  t += v\n X.append(row / t)\n{SPLIT}\n{SCORE}",
    f"{CUT}\nr = [(cross_val_score(m, A, a).mean(), m.fit(A, a).score(B, b)) for m in (SVC(), SVC(C=2))]\nprint(max(r), pd.DataFrame(r, columns=['cv', 't']).sort_values('cv').iloc[-1])",
    f"{XY}\nr = []\nfor c in range(9):\n s = cross_val_score(SVC(C=c), X, y); r.append(s.mean()); print(s.max())",
    f"{REST}\nf, t, _ = metrics.roc_curve(b, m.predict(B)); print(max(t - f), m.score(B, b))",
    f"{XY}\n{FOLDS}\n {NET}\n net.fit(X[i], y[i]); net.evaluate(X[j], y[j])",
    f"{XY}\n{NET}\n{FOLDS}\n net.fit(X[i], y[i]); net.evaluate(X[j], y[j]); net.set_weights(elsewhere.START)",
    f"{XY}\n{NET}\n{FOLDS}\n net.fit(X[i], y[i]); net.evaluate(X[j], y[j]); break",
    f"{XY}\n{NET}\n{FOLDS}\n if k == elsewhere.FOLD:\n  net.fit(X[i], y[i]); net.evaluate(X[j], y[j])",
    f"{XY}\nnet = torch.nn.Linear(3, 2)\n{FOLDS}\n elsewhere.reset(net); {STEP}; {HITS}",
    f"{XY}\nnets = [torch.nn.Linear(3, 2) for _ in range(5)]\n{FOLDS}\n net = nets[k]; {STEP}; {HITS}",
    f"{CUT}\n{SWEEP}\nplt.text(0, max(s), 'x'); top = max(s); y = top * 1.1; fig, ax = plt.subplots(); ax.set_ylim(0, y); ax.axhline(top)",
    f"{CUT}\n{SWEEP}\nc = ['g' if v == max(s) else 'b' for v in s]; plt.bar(range(8), s, color=c)",
    f"df['d'] = pd.to_datetime(df.d); df['n'] = (df.d - df.d.min()).dt.days\n{REST}",
    f"now = df.d.max(); df['n'] = df.d.apply(lambda d: (now - d).days)\n{REST}",
    f"{VOC}for k, _ in Counter(df.y).most_common(2):\n df = df[df.y != k]\n{REST}",
    f"{VOC}{CUT}\nc = Counter(w for t in A.text for w in t.split()); v = {{w: 1 for w, _ in c.most_common(99)}}\nA, B = ([[v[w] for w in t.split()] for t in part.text] for part in (A, B))\n{SCORE}",
    "A, B = np.zeros((9, 3)), np.zeros((9, 3))\nfor i, row in enumerate(df.values):\n if i % 2:\n  A[i // 2] = row\n else:\n  B[i // 2] = row\nprint(SVC().fit(A, df.y).score(B, df.y))",
    f"import catboost\n{CUT}\nm = catboost.CatBoostClassifier(use_best_model=False).fit(A, a, eval_set=(B, b)); print(m.score(B, b))",
]  # fmt: skip


def read(code, folder):
    text = START + textwrap.dedent(code)
    (folder / "program.py").write_text(text, encoding="utf-8")
    report = run(folder / "program.py", static=True)
    assert report["untraced"] == []
    marked = [n for n, line in enumerate(text.splitlines(), start=1) if line.endswith("# <")]
    return faults(report, "line"), marked


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        pytest.param(rule, code, id=f"{rule}-{number}")
        for rule, programs in {
            "preprocessing-leak": LEAKS,
            "train-test-overlap": OVERLAPS,
            "test-set-selection": CHOICES,
        }.items()
        for number, code in enumerate(programs)
    ],
)
def test_a_fault_is_found_at_its_line(rule, code, tmp_path):
    found, (line,) = read(code, tmp_path)

    assert found == [(rule, line)], code


@pytest.mark.parametrize("code", HONEST, ids=map(str, range(len(HONEST))))
def test_honest_code_has_no_finding(code, tmp_path):
    assert read(code, tmp_path)[0] == [], code
