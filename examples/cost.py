"""Bad loans are rare and dear: weigh each by its amount, and compare models by what they lose.

The cost is the one that comes with the German credit data. It needs XGBoost.
"""

import numpy as np
from sklearn.metrics import make_scorer
from xgboost import XGBClassifier

import protocol


def cost(y_true, y_pred, sample_weight=None):
    """Granting a bad loan costs 5, and refusing a good one 1."""
    wrong = y_true != y_pred
    return np.average(wrong * np.where(y_true == "bad", 5, 1), weights=sample_weight)


credit = protocol.read_dataset("credit-g")
amounts = credit.X["credit_amount"]
loans = protocol.Dataset(
    credit.X, credit.y, "loans", positive="bad", weights=amounts / amounts.mean()
)

study = protocol.Study(
    "runs/cost",
    [loans],
    metric={"cost": make_scorer(cost, greater_is_better=False), "f1": "f1", "recall": "recall"},
    threshold="best",
    folds=3,
    budget=2,
    permutations=0,
)
booster = XGBClassifier(n_estimators=500, learning_rate=0.1, early_stopping_rounds=10)
study.add("booster", booster, {"max_depth": [2, 4]}, eval_set=0.15)
study.add_baselines("logistic")
results = study.run()
print(results)  # then check it all with: protocol verify runs/cost --rerun
