"""A Keras model has learned from the rows that went into `fit`."""

# ruff: noqa: E501

from importlib.util import find_spec

import pytest

pytestmark = pytest.mark.skipif(
    not (find_spec("keras") and find_spec("torch")), reason="needs Keras and PyTorch"
)

START = """
import keras
net = keras.Sequential([keras.Input((13,)), keras.layers.Dense(3, activation="softmax")])
net.compile("sgd", "sparse_categorical_crossentropy", metrics=["accuracy"])
stop = [keras.callbacks.EarlyStopping()]
keep = [keras.callbacks.ModelCheckpoint("best.weights.h5", save_best_only=True, save_weights_only=True)]
"""
TEST = "print(net.evaluate(B, b)[1])"

PROGRAMS = {
    "watching the test rows": (["net.fit(A, a, validation_data=(B, b))", TEST], None),
    "stopping on training rows": (["net.fit(A, keras.utils.to_categorical(a).argmax(1), validation_split=0.2, callbacks=stop)", "print(accuracy_score(b, net.predict(B).argmax(axis=1)))"], None),
    "stopping on the test rows": (["net.fit(A, a, validation_data=(B, b), callbacks=stop)", TEST], "test-set-selection"),
    "the best checkpoint": (["net.fit(A, a, validation_data=(B, b), callbacks=keep)", "net.load_weights('best.weights.h5')", TEST], "test-set-selection"),
    "scaled before its own split": (["net.fit(scale(X), y, validation_split=0.2)"], "preprocessing-leak"),
    "one model for all folds": (["for i, j in KFold(2).split(X): net.fit(X[i], y[i]); print(net.evaluate(X[j], y[j]))"], "train-test-overlap"),
}  # fmt: skip


@pytest.mark.parametrize(("lines", "rule"), PROGRAMS.values(), ids=PROGRAMS)
def test_a_keras_program_is_traced_to_its_verdict(audit, lines, rule):
    report = audit("\n".join([START, *lines]))

    assert (report["rules"], report["untraced"]) == ({rule} - {None}, [])
    assert {each["evidence"] for each in report["findings"]} == {"traced"}
