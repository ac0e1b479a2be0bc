import graphlib
from collections import defaultdict

import grimp

PACKAGE = "corpus_ops.tokenization"


def test_no_imports_go_in_a_circle_between_modules_or_folders():
    """Imports inside functions count too."""
    graph = grimp.build_graph("corpus_ops", cache_dir=None)
    modules = graph.find_descendants(PACKAGE) | {PACKAGE}
    between_modules = {module: graph.find_modules_directly_imported_by(module) & modules for module in modules}
    between_folders = defaultdict(set)
    for module, imported in between_modules.items():
        between_folders[room_of(module)] |= set(map(room_of, imported)) - {room_of(module)}
    for imports in (between_modules, between_folders):
        assert list(graphlib.TopologicalSorter(imports).static_order())  # a circle raises CycleError


def room_of(module):
    return ".".join(module.split(".")[:3])
