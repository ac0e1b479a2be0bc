import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import corpus_ops
from corpus_ops.jit.stamps import imported_files

PACKAGE = Path(corpus_ops.__file__).parent
FILES = {
    "far/__init__.py": "",
    "far/constants.py": "STEP = 1\n",
    "near/__init__.py": "",
    "near/helpers.py": (
        "from corpus_ops.far import (\n    constants,\n)\nfrom corpus_ops.jit import helper\n"
        "@helper\ndef step(number):\n    return number + constants.STEP\n"
    ),
    "near/kernels.py": (
        "from corpus_ops.jit import kernel\nfrom corpus_ops.near.helpers import step\n"
        "@kernel\ndef stepped(number):\n    return step(number)\n"
    ),
}
CALL = "from corpus_ops.near.kernels import stepped; print(stepped(10), len(stepped.stats.cache_hits))"


def test_a_kernel_is_compiled_again_only_when_a_file_that_it_imports_changes(tmp_path):
    package = tmp_path / "corpus_ops"
    shutil.copytree(PACKAGE / "jit", package / "jit")
    for name, source in {"__init__.py": "", **FILES}.items():
        (package / name).parent.mkdir(exist_ok=True)
        (package / name).write_text(source)
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def result_and_cache_hits():
        output = subprocess.check_output([sys.executable, "-B", "-c", CALL], env=environment)
        return tuple(map(int, output.split()))

    assert result_and_cache_hits() == (11, 0)
    (package / "near/unrelated.py").write_text(FILES["near/kernels.py"])
    assert result_and_cache_hits() == (11, 1)
    (package / "far/constants.py").write_text("STEP = 2\n")
    assert result_and_cache_hits() == (12, 0)


def test_every_import_at_the_top_of_a_file_is_found():
    for path in PACKAGE.rglob("*.py"):
        modules = set()
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                modules |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
            elif isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
        stems = [PACKAGE.parent.joinpath(*name.split(".")) for name in modules if name.startswith("corpus_ops")]
        files = {file for stem in stems for file in (stem / "__init__.py", stem.with_suffix(".py")) if file.is_file()}
        assert files <= imported_files(path), path
