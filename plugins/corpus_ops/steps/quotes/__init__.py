"""Finds documents that quote a benchmark's items. `building.build_index` makes what `index.Index` searches with."""
