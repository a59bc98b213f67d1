"""A small PyTorch network, tuned by Optuna on three datasets, against a baseline.

It needs `pip install torch skorch optuna`. Afterwards `protocol verify runs/network --rerun` trains
the networks again, and finds the same predictions.
"""

import torch
from skorch import NeuralNetClassifier
from skorch.callbacks import EarlyStopping

import protocol


class Network(torch.nn.Sequential):
    def __init__(self, width=16):
        # The first layer takes its size from the data, so one network serves every dataset.
        super().__init__(torch.nn.LazyLinear(width), torch.nn.ReLU(), torch.nn.Linear(width, 2))


def space(trial):
    return {
        "lr": trial.suggest_float("lr", 0.01, 0.1, log=True),
        "module__width": trial.suggest_int("width", 4, 32, log=True),
    }


network = NeuralNetClassifier(
    Network,
    criterion=torch.nn.CrossEntropyLoss,
    optimizer=torch.optim.Adam,
    max_epochs=8,
    batch_size=-1,
    callbacks=[EarlyStopping(patience=2, load_best=True)],
    verbose=0,
)

# These settings keep the example short. For a paper, leave them out and train for longer.
short = {"budget": 3, "folds": 2, "seeds": 2, "permutations": 0}
study = protocol.Study("runs/network", ["sonar", "ionosphere", "vote"], **short)
study.add("network", network, space, eval_set=0.2)
study.add_baselines("logistic")
print(study.run())
