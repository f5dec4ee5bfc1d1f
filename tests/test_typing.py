"""Type checkers see the names that `dgp` makes at run time."""

import ast
import runpy
from pathlib import Path

import dgp

ROOT = Path(__file__).parents[1]


def test_the_estimators_stub_is_current():
    script = runpy.run_path(str(ROOT / "scripts/write_stubs.py"))
    written = script["STUB"].read_text(encoding="utf-8")
    assert written == script["stub"](), "Run python scripts/write_stubs.py"


def test_every_public_name_is_declared():
    def nodes(file, kind):
        tree = ast.parse((ROOT / file).read_text(encoding="utf-8"))
        return [node for node in ast.walk(tree) if isinstance(node, kind)]

    exported = {alias.asname for alias in nodes("dgp/__init__.py", ast.alias) if alias.asname}
    estimators = {node.name for node in nodes("dgp/estimators/classes.pyi", ast.ClassDef)}
    assert exported | estimators == {*dgp.__all__, "report"}
