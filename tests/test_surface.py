"""The public surface stays for good. A line of surface.txt may be added, but never changed."""

import dataclasses
import inspect
import re
import typing
from pathlib import Path

import pytest
import typer

import protocol
from protocol.cli._app import build
from protocol.study.plan._settings import Settings
from tests.study.toys import Cut, study_of, toy

ROOT = Path(__file__).parents[1]


def call(name, function):
    signature = inspect.signature(function)
    parameters = [
        each.replace(annotation=each.empty)
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    return f"{name}{signature.replace(parameters=parameters, return_annotation=signature.empty)}"


def python_names():
    for module in (protocol, protocol.stats, protocol.audit):
        for short in module.__all__:
            name, value = f"{module.__name__}.{short}", getattr(module, short)
            if inspect.isfunction(value):
                result = typing.get_type_hints(value).get("return")
                fields = dataclasses.fields(result) if dataclasses.is_dataclass(result) else ()
                yield call(name, value)
                yield from (f"{name}(...).{field.name}" for field in fields)
            elif inspect.isclass(value) and not issubclass(value, Exception):
                made_by_users = short not in ("Results", "SealedSplit")
                yield call(name, value) if made_by_users else name
                for key in (key for key in vars(value) if not key.startswith("_")):
                    member = getattr(value, key)
                    if not key.endswith("_request"):  # scikit-learn adds these
                        label = f"{name}.{key}"
                        yield call(label, member) if callable(member) else label
            else:
                yield name


def commands():
    for name, command in typer.main.get_command(build()).commands.items():
        for parameter in command.params:
            for flag in (*parameter.opts, *parameter.secondary_opts):
                yield f"protocol {name} {flag if flag.startswith('-') else 'ARGUMENT'}"


def tables(results):
    names = ("scores", "comparisons", "randomization", "summary", "notes", "predictions", "trials")
    for name in names:
        yield from (f"Results.{name}: {column}" for column in getattr(results, name))


def surface(folder):
    results = study_of(folder, {"a": Cut(0), "b": Cut(1)}, [toy(), toy("more", 1)]).run()
    settings = (f"[study] {key} = {value!r}" for key, value in Settings().model_dump().items())
    return [*python_names(), *commands(), *settings, *tables(results)]


def test_the_public_surface_is_the_pinned_one(tmp_path):
    pinned = (ROOT / "tests" / "surface.txt").read_text(encoding="utf-8").splitlines()
    now = surface(tmp_path)
    assert [line for line in pinned if line not in now] == [], "Users' programs rely on these."
    assert [line for line in now if line not in pinned] == [], "Pin these, or make them private."


@pytest.mark.parametrize("flag", sorted({line.split(" ", 1)[1] for line in commands()}))
def test_the_reference_names_every_command_and_flag(flag):
    command, name = flag.split()
    manual = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    (row,) = re.findall(rf"^\| `protocol {command}\b.*", manual, re.MULTILINE)
    assert name == "ARGUMENT" or re.search(rf"{name}(?![\w-])", row)


def test_the_manual_explains_every_note_code():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "protocol").rglob("*.py"))
    manual = "".join(path.read_text("utf-8") for path in (ROOT / "docs").glob("*.md"))
    found = set(re.findall(r'(?:Note\(\s*|"code": )"([a-z-]+)"', source))
    assert len(found) > 50
    assert sorted(code for code in found if f"`{code}`" not in manual) == []
