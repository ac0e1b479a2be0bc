"""Hashes that tell, without planning any work, whether a result or a tag is still what a run would make."""

from collections.abc import Mapping
from typing import Any

import msgspec

from corpus_ops.basics.addresses import is_url
from corpus_ops.basics.redaction import redact, without_named_secrets
from corpus_ops.basics.sizes import parse_size
from corpus_ops.recipe import Recipe
from corpus_ops.stages.outside import logged_inputs
from corpus_ops.stages.run import Run
from corpus_ops.store.keys import key_of, without_defaults
from corpus_ops.store.kinds import KINDS

# They say where, when and how fast a corpus is made. Every other setting counts, a new one too.
MACHINE_SETTINGS = (
    "name",
    "store",
    "store_conn_id",
    "schedule",
    "allowed_sources",
    "workers",
    "memory",
    "cluster",
    "keep_days",
    "export",
)


def public_settings(recipe: Recipe) -> dict[str, Any]:
    """The settings that shape the corpus, without secrets."""
    settings = msgspec.to_builtins(recipe, enc_hook=lambda function: "a Python function")
    for step in settings["steps"]:
        if "options" in step:
            step["options"] = without_named_secrets(step["options"])
    return {name: _without_secrets(value) for name, value in settings.items() if name not in MACHINE_SETTINGS}


def settings_key(recipe: Recipe) -> str:
    return key_of(_without_secrets(_shaping(recipe)))


def basis_of(run: Run, lookups: Mapping[str, str | None]) -> str:
    """A hash of all that decides the partitions: the settings, the outside inputs and the log."""
    log = run.log
    revisions = {folder: kind.revision for folder, kind in KINDS.items() if kind.revision > 1}
    revisions |= {step.use: step.revision for step in run.recipe.steps if step.revision > 1}
    state = log.file_lists, log.own_lists, len(log.forgettings), log.seed, log.repairs
    return key_of(settings_key(run.recipe), dict(lookups), state, revisions)


def current_basis(run: Run) -> str:
    return basis_of(run, logged_inputs(run))


def plan_of(run: Run) -> str | None:
    """A hash of all that decides the snapshot, or None if a function of the user's has a say."""
    if callable(run.recipe.shuffle.filename):
        return None
    return key_of(current_basis(run), run.log.pin(pin_settings(run.recipe)))


def pin_settings(recipe: Recipe) -> str:
    """A corpus pins one tokenizer for each value of this."""
    settings = recipe.tokenizer
    if settings.pretrained:
        return key_of(redact(settings.pretrained), settings.end_token)
    sample = parse_size("tokenizer.sample", settings.sample)
    return key_of(msgspec.structs.replace(settings, sample=sample), recipe.shuffle.holdout)


def wants_retraining(run: Run) -> bool:
    return run.request.retrain and not run.log.has_pinned(pin_settings(run.recipe), run.request.run_id)


def _shaping(recipe: Recipe) -> Any:
    plain = Recipe()
    shaping = msgspec.structs.replace(recipe, **{name: getattr(plain, name) for name in MACHINE_SETTINGS})
    return without_defaults(shaping)


def _without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_secrets(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_secrets(item) for item in value]
    return redact(value) if isinstance(value, str) and is_url(value) else value
