"""Runs the examples that `help()` shows."""

import doctest
import inspect
import pkgutil
from importlib import import_module

import pytest

import bifmech
import bifmech.testing
import bifmech.theory

PUBLIC = [getattr(bifmech, name) for name in bifmech.__all__]
DEFINED = [
    one
    for one in (*PUBLIC, bifmech.testing.check_domain)
    if (inspect.isclass(one) or inspect.isfunction(one)) and one.__module__.startswith("bifmech.")
]
# `Study` inherits its methods, and `hookimpl` is an object of pluggy's.
HOMES = (
    {one.__module__ for one in DEFINED}
    | {base.__module__ for base in bifmech.Study.__mro__[:-1]}
    | {"bifmech.domain.hooks"}
)
# Results are documented where their types are defined, which have no public name of their own.
RESULTS = {"bifmech.studies.estimates", "bifmech.studies.shares"}
THEORY = {module.name for module in pkgutil.iter_modules(bifmech.theory.__path__, "bifmech.theory.")}
MODULES = sorted(HOMES | RESULTS | THEORY)


@pytest.mark.parametrize("name", MODULES)
def test_examples_give_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert doctest.testmod(import_module(name), verbose=False).failed == 0


@pytest.mark.parametrize("public", DEFINED, ids=lambda public: public.__name__)
def test_every_public_class_and_function_has_an_example_that_runs(public):
    examples = doctest.DocTestParser().get_examples(public.__doc__ or "")
    assert any(not example.options.get(doctest.SKIP) for example in examples)


def test_every_method_of_a_study_is_described_with_its_arguments():
    for name, method in inspect.getmembers(bifmech.Study, inspect.isfunction):
        if not name.startswith("_"):
            assert method.__doc__, name
            for argument in inspect.signature(method).parameters.keys() - {"self"}:
                assert f"{argument}:" in method.__doc__ or f"`{argument}`" in method.__doc__, (name, argument)
