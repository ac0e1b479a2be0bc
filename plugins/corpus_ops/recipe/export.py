"""The recipe's `[export]` table."""

from pathlib import Path
from typing import Self

import msgspec

from corpus_ops.basics.addresses import anchored
from corpus_ops.recipe.section import Section


class ExportSettings(Section, frozen=True, kw_only=True):
    path: str

    def anchored(self, folder: Path) -> Self:
        return msgspec.structs.replace(self, path=anchored(self.path, folder))
