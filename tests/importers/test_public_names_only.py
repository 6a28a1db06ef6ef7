"""The built-in importers need no more of expmem than a third party's can have."""

import ast

from support import CHECKOUT

import expmem
from expmem import limits
from expmem_importers import limits as importer_limits


def test_the_importers_use_only_exported_names():
    used = set()
    for path in [*(CHECKOUT / "importers").rglob("*.py"), CHECKOUT / "examples" / "notes_importer.py"]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                used |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                used |= {f"{node.module}.{alias.name}" for alias in node.names}
    ours = {name for name in used if name.partition(".")[0] == "expmem"}
    assert "expmem.Draft" in ours
    assert ours <= {f"expmem.{name}" for name in expmem.__all__}


def test_their_own_limits_are_the_documented_ones():
    own = {name: value for name, value in vars(importer_limits).items() if name.isupper()}
    assert own == {name: getattr(limits, name) for name in own}
