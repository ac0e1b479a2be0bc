"""Replaces personal data and secrets in texts with fixed stand-ins."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from corpus_ops.texts import Texts

KINDS = ("email", "ip", "phone", "card", "secret")
DEFAULT_KINDS = ("email", "ip")


def mask(texts: "Texts", kinds: tuple[str, ...] = DEFAULT_KINDS) -> "tuple[Texts, NDArray[np.int64]]":
    """The masked texts (`texts` itself if none changes), and the number of replacements in each."""
    if unknown := [kind for kind in kinds if kind not in KINDS]:
        raise ValueError(f"cannot mask {unknown[0]!r}: the kinds are {', '.join(KINDS)}")
    from corpus_ops.steps.masking.replacing import replace_all  # loads Numba

    return replace_all(texts, kinds)
