"""The run that the trigger form's values ask for."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from corpus_ops.basics.names import LATEST, check_name
from corpus_ops.errors import SettingsError
from corpus_ops.operators.form_fields import FIELDS, SETTINGS, form_params
from corpus_ops.operators.form_source import recipe_for_source
from corpus_ops.recipe import Recipe

__all__ = ["FIELDS", "Choice", "form_params", "read_form", "typed_settings"]


class Choice(NamedTuple):
    recipe: Recipe
    tag: str
    retrain: bool


def read_form(recipe: Recipe, conf: Mapping[str, Any], *, reads_source: bool) -> Choice:
    """What a run with this conf is to do. Only the recipe's own values can reach `latest` of the recipe's corpus."""
    if unknown := sorted(conf.keys() - FIELDS):
        raise SettingsError(f"unknown conf key {unknown[0]!r}; the keys are {', '.join(FIELDS)}")
    source, tag = (str(conf.get(name) or "").strip() for name in ("source", "tag"))
    base = recipe_for_source(recipe, source, check_links=reads_source) if source else recipe
    typed = typed_settings(conf)
    asked = base.with_settings(typed)
    # A typed source is a corpus of its own, whose `latest` no nightly run or training job of this DAG relies on.
    if asked.name == recipe.name and asked != recipe:
        changes = {key: value for key, value in typed.items() if _differs(recipe, key, value)}
        if tag == LATEST:
            raise SettingsError(
                f"the tag {LATEST} is for the recipe's own values, and this run changes {', '.join(changes)}: "
                "leave the tag empty, choose another, or edit the recipe"
            )
        tag = tag or "form-" + hashlib.sha256(json.dumps([asked.name, changes]).encode()).hexdigest()[:8]
    return Choice(asked, check_name("the tag", tag or LATEST), conf.get("retrain") is True)


def typed_settings(conf: Mapping[str, Any]) -> dict[str, Any]:
    """By recipe key, the fields that are not empty."""
    values = {field.key: _tidied(name, conf.get(name)) for name, field in SETTINGS.items()}
    # An empty field is the recipe's value, so two quotes stand for the empty text.
    return {key: "" if value == '""' else value for key, value in values.items() if value not in (None, "", [])}


def _tidied(name: str, value: Any) -> Any:
    """Without the spaces and blank lines that typing leaves."""
    if isinstance(value, list):
        return [item for line in value if (item := str(line).strip(" \r"))]
    return value.strip() if isinstance(value, str) and name != "separator" else value


def _differs(recipe: Recipe, key: str, value: Any) -> bool:
    try:
        return recipe.with_settings({key: value}) != recipe
    except SettingsError:  # it is valid only beside another change
        return True
