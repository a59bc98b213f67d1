"""A round's models and metrics, built from the record and the given code in place of pickles."""

from dataclasses import dataclass

from protocol.core._metrics import Metric
from protocol.core._own_metrics import OwnMetric
from protocol.errors import InputError
from protocol.sealing import Folder, digest
from protocol.search import served
from protocol.study.identity._identity import edited_code, identify, recognise
from protocol.study.plan._entrants import Baseline, Entrant, Estimator
from protocol.study.record._rounds import Round
from protocol.study.record._verify import Findings
from protocol.study.review._building import build
from protocol.study.review._code import AS_IT_RAN, Code, Match
from protocol.study.review._loading import Unbuildable
from protocol.study.review._subjects import Subject, subjects_of
from protocol.study.steps._stored_models import as_opened, model_of


@dataclass(frozen=True)
class Rebuilt:
    """`matches` has the subjects whose code is at hand, and does not differ."""

    folder: Folder
    code: Code | None
    matches: dict[Subject, Match]

    def models(self, frozen: Round, findings: Findings) -> dict[str, Entrant]:
        records, others = frozen.frozen.plan.models, []
        found: dict[str, Entrant] = {}
        for name, record in records.items():
            if "baseline" in record:
                found[name] = Baseline(name)
            elif "preprocess" not in record:
                others.append(name)
        for subject in subjects_of(self.folder, frozen):
            if subject.kind == "model" and subject.name not in others:
                try:
                    found[subject.name] = as_opened(self._model(subject), frozen)
                    self._confirm(subject, findings)
                except _OtherCode as error:
                    findings.problems.append(
                        f"The code of {subject} is not the frozen code: {error}."
                    )
                except InputError as error:
                    findings.skipped.append(str(error))
        for each in (each for each in frozen.cells if each.cell.model in found):
            identity = found[each.cell.model].identity
            if identity and identity.constants != each.tuning.constants:
                findings.skipped.append(
                    f'Model "{each.cell.model}" reads a value that was another in the study, such '
                    "as one of its script's arguments. It is rerun with the value that it has here."
                )
        findings.fitted_elsewhere(others)
        return found

    def metric(self, frozen: Round, metric: Metric) -> Metric:
        assert isinstance(metric, OwnMetric)
        subjects = subjects_of(self.folder, frozen)
        subject = next(it for it in subjects if it.key == metric.definition["code"])
        scorer, _ = self._built(subject)
        if digest(recognise(self.folder, f"metric {metric.name}", scorer).record) != subject.key:
            raise _unbuildable(subject, self._otherwise(subject, f"metric {metric.name}"))
        return served(metric, scorer)

    def _model(self, subject: Subject) -> Estimator:
        name, record = subject.name, subject.record
        entrant = Estimator(name, model_of(name, *self._built(subject), record), folder=self.folder)
        if digest(entrant.record) == digest(record):
            return entrant
        if subject.known is None and subject.has_code:
            then = identify(entrant.own.estimator, entrant.own.space, first_release=True)
            if then.record["source"] != record["source"]:
                parts = edited_code(None, self.folder.ledger.identities[name])
                raise _OtherCode(f"{', '.join(parts) or 'its source'} differs")
        raise _unbuildable(subject, self._otherwise(subject, name))

    def _confirm(self, subject: Subject, findings: Findings) -> None:
        """Say that a script is the frozen one, where only running it could tell."""
        if AS_IT_RAN in (match := self.matches[subject]).unchecked:
            said = [it for it in findings.skipped if AS_IT_RAN in it and str(subject) in it]
            findings.skipped = [it for it in findings.skipped if it not in said]
            places = ", ".join(map(str, match.scripts.values() or match.roots.values()))
            findings.passed.append(f"The code of {subject} is that in {places}.")

    def _built(self, subject: Subject) -> tuple[object, object]:
        if subject not in self.matches:
            lacking = (
                "the given code is not its code" if self.code else "give its code as --code DIR"
            )
            raise _unbuildable(subject, lacking)
        definition = subject.known.definition if subject.known else None
        blueprint = definition.blueprint if definition else None
        try:
            return build(
                blueprint or subject.record, self.code, self.matches[subject], exact=bool(blueprint)
            )
        except (Unbuildable, InputError) as error:
            raise _unbuildable(subject, str(error).rstrip(".")) from None
        except (Exception, SystemExit) as error:
            raise _unbuildable(subject, f"{type(error).__name__}: {error}") from None

    def _otherwise(self, subject: Subject, name: str) -> str:
        parts = (
            edited_code(subject.known, self.folder.ledger.identities[name]) if subject.known else []
        )
        where = ", ".join(parts) or "a parameter that the record cannot hold"
        return f"built again, it differs from the frozen one in {where}"


class _OtherCode(Exception):
    pass


def _unbuildable(subject: Subject, why: str) -> InputError:
    return InputError(f"The {subject} is not rerun: {why}.")
