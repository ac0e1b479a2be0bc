"""All settings of one corpus, typed and validated in one place."""

from corpus_ops.recipe.sections import Clean, Dedup, Shuffle, TokenizerSettings, Tokens
from corpus_ops.recipe.settings import Recipe
from corpus_ops.recipe.source import Source

__all__ = ["Clean", "Dedup", "Recipe", "Shuffle", "Source", "TokenizerSettings", "Tokens"]
