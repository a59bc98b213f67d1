"""Every public name has an example in its docstring, and the example runs."""

import doctest
import inspect

import pytest

import protocol


def public_names():
    for module in (protocol, protocol.stats, protocol.audit):
        for name in module.__all__:
            if callable(found := getattr(module, name)):
                yield name, found
                members = vars(found) if inspect.isclass(found) else ()
                # scikit-learn adds a `set_..._request` to each estimator, and explains it.
                for member in (it for it in members if not it.startswith(("_", "set_"))):
                    yield f"{name}.{member}", getattr(found, member)


NAMES = dict(public_names())


@pytest.mark.parametrize("name", NAMES)
def test_the_example_of_a_public_name_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(NAMES[name])
    example = doctest.DocTestParser().get_doctest(text, {"__name__": "__main__"}, name, None, 0)
    runner, said = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE), []
    failed, attempted = runner.run(example, out=said.append)
    assert attempted and not failed, "".join(said)
