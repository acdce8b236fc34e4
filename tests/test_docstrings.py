"""Runs the examples that `help()` shows."""

import doctest
import inspect
import pkgutil
from importlib import import_module

import pytest

import bifmech
import bifmech.theory

PUBLIC = [getattr(bifmech, name) for name in bifmech.__all__]
HOMES = {one.__module__ for one in PUBLIC if inspect.isclass(one) or inspect.isfunction(one)}
# Results are documented where their types are defined, which have no public name of their own.
RESULTS = {"bifmech.studies.estimates", "bifmech.studies.shares"}
THEORY = {module.name for module in pkgutil.iter_modules(bifmech.theory.__path__, "bifmech.theory.")}
MODULES = sorted(name for name in HOMES | RESULTS | THEORY if name.startswith("bifmech."))


@pytest.mark.parametrize("name", MODULES)
def test_examples_give_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert doctest.testmod(import_module(name), verbose=False).failed == 0
