"""The rules of the package that no linter checks."""

import ast
import dataclasses
import importlib
import pkgutil
import re
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from kernelsweep import model
from kernelsweep.model.failure import Cause, Failure
from kernelsweep.model.metric import Metric
from kernelsweep.model.results import CellResult, GroupResult
from kernelsweep.model.run import Value
from kernelsweep.plan.code import ROOT
from kernelsweep.records import load_record, save_record

SOURCES = {path: path.read_text() for path in ROOT.rglob("*.py")}


def test_every_record_is_frozen():
    modules = [
        importlib.import_module(found.name)
        for found in pkgutil.iter_modules(model.__path__, "kernelsweep.model.")
    ]
    records = {
        kind
        for module in modules
        for kind in vars(module).values()
        if dataclasses.is_dataclass(kind)
    }
    assert len(records) > 30
    assert [kind for kind in records if not kind.__dataclass_params__.frozen] == []


def test_no_two_classes_have_one_name():
    nodes = (node for text in SOURCES.values() for node in ast.walk(ast.parse(text)))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, times in names.items() if times > 1] == []


def test_one_module_imports_snakemake_and_only_users_answers_are_pickled():
    def importing(name):
        return [
            path.name
            for path, text in SOURCES.items()
            if re.search(rf"(import|from) {name}\b", text)
        ]

    assert importing("snakemake") == ["unpublished.py"]
    # They can be any objects, and pass only between one job's samples.
    assert sorted(importing("pickle")) == ["answers.py", "sample.py"]


@given(
    st.text(st.characters(categories=["L", "N", "P", "Cc"]) | st.just("\udcff")),
    st.integers() | st.sampled_from(["1", "1.10", ""]),
    st.lists(st.floats(allow_nan=False)),
)
def test_a_record_comes_back_from_its_file_unchanged(tmp_path_factory, text, value, numbers):
    cell = CellResult(
        {text: value}, Failure(Cause.CRASH, text), metrics=[Metric(text, "s", None)], values={text: numbers},
        extras=[(text, Value(Metric("x", ""), 1.5))],
    )  # fmt: skip
    save_record(path := tmp_path_factory.getbasetemp() / "record.json", GroupResult([cell]))
    assert load_record(GroupResult, path) == GroupResult([cell])
