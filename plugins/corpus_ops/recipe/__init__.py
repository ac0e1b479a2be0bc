"""All settings of one corpus, typed and validated in one place."""

from corpus_ops.recipe.settings import Clean, Dedup, Recipe, Shuffle, Source, TokenizerSettings, Tokens

__all__ = ["Clean", "Dedup", "Recipe", "Shuffle", "Source", "TokenizerSettings", "Tokens"]
