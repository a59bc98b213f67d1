"""Drive a study through random steps, beside a small model of the rules."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test
from sklearn.dummy import DummyClassifier

from protocol import InputError, SealedError
from protocol.sealing import separate_history
from protocol.sealing._events import Open
from tests.study.toys import study_of, toy

DATA = [toy()]


class Rules(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.plan = {"mine": 0, "other": 0}
        self.rounds = [{"plan": None, "opened": False}]
        self.reasons = {}
        self.tuned = set()
        self.restart()

    def teardown(self):
        self.folder.cleanup()

    @rule()
    def restart(self):
        self.study = study_of(Path(self.folder.name, "study"), {}, DATA, folds=2, seeds=1)
        self.reached = 1
        for name, version in self.plan.items():
            self.add_or_edit(name, version)

    @rule(name=st.sampled_from(["mine", "other", "third"]), version=st.integers(0, 1))
    def add_or_edit(self, name, version):
        self.plan[name] = version
        model = DummyClassifier(strategy="constant", constant=version)
        self.study.add(name, model, preprocess=False)

    @rule()
    def tune(self):
        if self.rounds[-1]["plan"] and not set(self.plan.items()) <= self.tuned:
            with pytest.raises(SealedError):
                self.study.tune()
        else:
            assert self.study.tune().model.tolist() == list(self.plan)
            self.tuned |= set(self.plan.items())

    @rule()
    def freeze(self):
        if (found := self.round_of_plan(to_open=False)) is None:
            with pytest.raises(SealedError, match="reopen"):
                self.study.freeze()
        else:
            receipt = self.study.freeze()
            assert self.rounds[found].setdefault("receipt", receipt) == receipt

    @rule()
    def unseal(self):
        with separate_history(Path(self.folder.name, "history")):
            if (found := self.round_of_plan(to_open=True)) is None:
                with pytest.raises(SealedError, match="reopen"):
                    self.study.unseal()
                return
            results = self.study.unseal()
        self.rounds[found]["opened"] = True
        plans = [each["plan"] for each in self.rounds[: found + 1]]
        family = {(plan["mine"], *other) for plan in plans for other in list(plan.items())[1:]}
        assert results.family_size == len(family)
        assert results.status == ("exploratory" if found else "confirmatory")
        assert results.earlier_openings == 0
        for name, version in self.plan.items():
            assert set(results.predictions.y_pred[results.predictions.model == name]) == {version}
        openings = self.study._steps.folder.ledger.find(Open)
        assert len(openings) == sum(each["opened"] for each in self.rounds)

    @rule(reason=st.sampled_from(["one", "two", "three"]))
    def reopen(self, reason):
        if len(self.rounds) == 1 and not self.rounds[0]["plan"]:
            with pytest.raises(InputError):
                self.study.reopen(reason)
            return
        self.study.reopen(reason)
        if reason not in self.reasons and self.rounds[-1]["plan"]:
            self.rounds.append({"plan": None, "opened": False})
        self.reached = self.reasons.setdefault(reason, len(self.rounds))

    def round_of_plan(self, to_open):
        """Return the index of the round that serves the plan, freezing it if that is allowed."""
        last = len(self.rounds) - 1
        holding = [
            index
            for index, each in enumerate(self.rounds)
            if each["plan"] == self.plan and (each["opened"] or index == last or not to_open)
        ]
        if ahead := [index for index in holding if index + 1 >= self.reached]:
            return ahead[0]
        if self.rounds[last]["plan"] is None:
            self.rounds[last]["plan"] = dict(self.plan)
            self.tuned |= set(self.plan.items())
            return last
        return holding[-1] if holding else None


def test_any_order_of_steps_keeps_the_rules():
    run_state_machine_as_test(Rules, settings=settings(max_examples=20, stateful_step_count=25))
