"""PyTorch: seeded for each fit, on one thread, and in the types that it needs."""

import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from protocol import Dataset, SealedClassifier, Study
from protocol.search import Model, model_problems
from tests.study.toys import Cut, codes, rows, study_of

torch = pytest.importorskip("torch", reason="needs PyTorch")
skorch = pytest.importorskip("skorch", reason="needs skorch")

ONE = {"folds": 2, "budget": 1, "seeds": 1, "permutations": 0}
X, y = rows()
X = X[:, 1:]


def network(kind=skorch.NeuralNetClassifier, **changes):
    params = {"module": torch.nn.Linear, "module__in_features": 3, "module__out_features": 2}
    params |= {"criterion": torch.nn.CrossEntropyLoss, "iterator_train__shuffle": True}
    return kind(**params | {"max_epochs": 3, "lr": 0.5, "verbose": 0} | changes)


def test_each_seed_gives_the_fit_of_manual_seed_whatever_the_types(tmp_path):
    data = Dataset(X, np.array(["no", "yes"])[y])
    model = make_pipeline(StandardScaler(), network())
    study = study_of(tmp_path, {"m": model}, [data], **ONE | {"seeds": 3})
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    results = study.run()
    assert torch.equal(state, torch.get_rng_state()) and torch.get_num_threads() == threads
    assert results.scores.seeds[0] == 3 and not {"not-repeatable", "seed-not-set"} & codes(results)
    for seed, table in results.predictions.groupby("seed"):
        dev = np.setdiff1d(range(120), table.row)
        scaled = StandardScaler().fit(X[dev]).transform(X).astype(np.float32)
        torch.manual_seed(seed)
        expected = network().fit(scaled[dev], y[dev]).predict_proba(scaled[table.row])
        np.testing.assert_allclose(table.proba_yes, expected[:, 1], atol=1e-6)
    first = results.predictions.query("seed == seed.iloc[0]")
    shipped = study.model("m")
    assert shipped.predict(X[first.row]).tolist() == first.y_pred.tolist()
    flipped = clone(shipped).fit(X, np.array(["yes", "no"])[y])
    assert np.mean(flipped.predict(X) == shipped.predict(X)) < 0.3


def test_a_network_of_one_output_gets_float_labels_and_a_frame_as_an_array(tmp_path):
    net = network(
        skorch.NeuralNetBinaryClassifier,
        module__out_features=1,
        criterion=torch.nn.BCEWithLogitsLoss,
    )
    assert (
        study_of(tmp_path, {"m": net}, [Dataset(pd.DataFrame(X), y)], **ONE)
        .run()
        .scores.estimate[0]
        > 0.7
    )


def test_a_network_stops_by_the_evaluation_set_and_keeps_none_of_it(tmp_path):
    stop = skorch.callbacks.EarlyStopping(patience=1, threshold=0.1)
    study = Study(tmp_path, [Dataset(X, y)], **ONE)
    study.add("m", network(max_epochs=50, callbacks=[stop], train_split=None), eval_set=0.3)
    net = study.model("m")[-1][-1]
    sizes = [net.history[-1, "batches", :, f"{part}_batch_size"] for part in ("train", "valid")]
    assert (sizes, net.train_split) == ([[63], [27]], None) and len(net.history) < 50


def test_a_module_that_was_built_already_gets_a_note_and_replays(tmp_path):
    for _ in range(2):
        torch.manual_seed(0)
        net = skorch.NeuralNetClassifier(
            torch.nn.Linear(3, 2), criterion=torch.nn.CrossEntropyLoss, max_epochs=1, verbose=0
        )
        assert "seed-not-set" in codes(study_of(tmp_path, {"m": net}, **ONE).run())


@pytest.mark.parametrize(
    ("key", "said"),
    [
        ("module__bias", None),
        ("optimizer__momentum", None),
        ("iterator_train__drop_last", None),
        ("callbacks__EarlyStopping__patience", None),
        ("optimizer__momentun", "optimizer__momentum"),
        ("modul__in_features", "module__in_features"),
        ("callbacks__EarlyStopping__patiense", "callbacks__EarlyStopping__patience"),
    ],
)
def test_the_arguments_of_a_networks_parts_are_parameters(key, said):
    net = network(callbacks=[skorch.callbacks.EarlyStopping()])
    problems = model_problems(Model("m", net, {key: [1]}))
    assert f'Did you mean "{said}"' in problems[0] if said else not problems


class OwnLoop(Cut):
    def fit(self, X, y):
        assert torch.get_num_threads() == 1
        self.cut = torch.rand(1).item()
        return super().fit(X, y)


def test_a_loop_of_ones_own_is_seeded_too(tmp_path):
    results = study_of(tmp_path, {"m": OwnLoop()}, **ONE | {"seeds": 4}).run()
    assert results.scores.seeds[0] == 4 and "not-repeatable" not in codes(results)


def test_pytorch_is_seeded_when_only_the_fit_imports_it(monkeypatch):
    seeds = []

    class Late(Cut):
        def fit(self, X, y):
            seeds.append(sys.modules.setdefault("torch", torch).initial_seed())
            return super().fit(X, y)

    torch.manual_seed(1)
    monkeypatch.delitem(sys.modules, "torch")
    SealedClassifier(Late(), cv=2, random_state=7).fit(X, y)
    assert seeds == [1, 7, 7, 7]
