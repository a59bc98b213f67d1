"""Find the frozen round that a plan belongs to, or say how it differs."""

from collections.abc import Iterator, Mapping

from protocol.errors import SealedError
from protocol.sealing import Folder
from protocol.sealing._events import Json, PlanRecord
from protocol.study.identity._identity import edited_code
from protocol.study.identity._versions import version_changes
from protocol.study.plan._settings import Settings
from protocol.study.record._rounds import Round, current_round, rounds_of


def frozen_round(folder: Folder, plan: PlanRecord, reached: int, to_open: bool) -> Round | None:
    """Return the frozen round that holds `plan`, or None if the plan may be frozen as a new one.

    `reached` is the round that the caller's script has come to, so a script that runs again
    meets its rounds in their order.
    """
    current = current_round(folder)
    holding = [
        each
        for each in rounds_of(folder)
        if not list(differences(each.frozen.plan, _without_described(plan, each)))
        if each.results or not to_open or (current and each.number == current.number)
    ]
    if ahead := [each for each in holding if each.number >= reached]:
        return min(ahead, key=lambda each: each.options.metric != plan.settings["metric"])
    if current is None:
        return None
    if holding:
        return holding[-1]
    raise refusal(folder, plan)


def _without_described(plan: PlanRecord, frozen: Round) -> PlanRecord:
    """Leave out the metrics that a plan adds to an opened round, which are not tested."""
    before, now = frozen.options.metric, plan.settings["metric"]
    if frozen.results and now[0] == before[0] and set(now) > set(before):
        metrics = {name: it for name, it in plan.metrics.items() if name in before}
        return plan.with_(settings=plan.settings | {"metric": before}, metrics=metrics)
    return plan


def refusal(folder: Folder, plan: PlanRecord) -> SealedError:
    """Return the error for a plan that is new to a frozen or opened study."""
    last = rounds_of(folder)[-1]
    changes = "; ".join(differences(last.frozen.plan, plan))
    fresh = ", with a reason that was not given before" if last.number > 1 else ""
    return SealedError(
        f"The study in {folder.name} was {'opened' if last.open else 'frozen'} on "
        f"{(last.open or last.freeze).time[:10]}, and the plan has changed since: {changes}.\n"
        f"{''.join(_causes(folder, last, plan))}To go on as planned, undoing the edit is enough.\n"
        f'To go on as exploratory work: protocol reopen {folder.name} --reason "..." '
        f'or, in Python, reopen("..."){fresh}.'
    )


def _causes(folder: Folder, frozen: Round, plan: PlanRecord) -> Iterator[str]:
    """Yield a line on the edited code of each model, and one on the upgrades that may matter."""
    before, ledger = frozen.frozen.plan.models, folder.ledger
    changed = [k for k in ledger.identities if k in before and k in plan.models]
    changed = [name for name in changed if plan.models[name] != before[name]]
    for name in changed:
        if plan.models[name]["source"] != before[name].get("source"):
            parts = edited_code(frozen.freeze.identities.get(name), ledger.identities[name])
            yield f'The code of model "{name}" differs in: {", ".join(parts) or "its source"}.\n'
    for name, now in plan.metrics.items():
        known = frozen.freeze.identities.get(f"metric {name}")
        edited = known and now.code and now != frozen.frozen.plan.metrics.get(name)
        if edited and (parts := edited_code(known, ledger.identities[f"metric {name}"])):
            yield f'The code of metric "{name}" differs in: {", ".join(parts)}.\n'
    if changed and (upgrades := version_changes(frozen.freeze.versions)):
        yield f"If you made no edit, go back to the versions of that day: {upgrades}.\n"


def differences(frozen: PlanRecord, plan: PlanRecord) -> Iterator[str]:
    """Yield, in words, each way in which a plan differs from a frozen one."""
    before, now = frozen.as_json(), plan.as_json()
    yield from _changes("dataset", before["datasets"], now["datasets"])
    yield from _changes("model", frozen.models, plan.models)
    for name in (name for name in plan.settings["metric"] if name in frozen.settings["metric"]):
        if frozen.metrics.get(name) != plan.metrics.get(name):
            yield f'metric "{name}" has changed (its scorer, that code, or a value that it reads)'
    # A setting that one of them did not know had its default there.
    old, new = (Settings().model_dump() | each.settings for each in (frozen, plan))
    for key in sorted(old | new):
        if old.get(key) != new.get(key):
            yield f"{key} was {old.get(key)!r} and is now {new.get(key)!r}"


def _changes(kind: str, before: Mapping[str, Json], now: Mapping[str, Json]) -> Iterator[str]:
    for name in dict.fromkeys([*now, *before]):
        if name not in before:
            yield f'{kind} "{name}" is new'
        elif name not in now:
            yield f'{kind} "{name}" is gone'
        elif now[name] != before[name]:
            old, new = before[name], now[name]
            aspects = [key for key in new | old if new.get(key) != old.get(key)]
            yield f'{kind} "{name}" has changed ({", ".join(aspects)})'
