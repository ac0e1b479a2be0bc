"""Inputs from outside the sources, such as the blocklist and the steps' models.

Download reads each once for a run, and stores it as an artifact that is named by its parsed content. The log says what
each held last, so that a slow or cleared run never goes back to an older list.
"""

import hashlib
import io
import re
from collections.abc import Callable, Mapping
from functools import partial

from corpus_ops.basics.redaction import redact
from corpus_ops.errors import InputError
from corpus_ops.recipe import Recipe, Source
from corpus_ops.sources.fetching import fetch
from corpus_ops.sources.files import SourceFile
from corpus_ops.stages.results import Outdated
from corpus_ops.stages.run import Run
from corpus_ops.stages.step_inputs import Found, name_of, read_step_input
from corpus_ops.store import layout
from corpus_ops.store.entries import Lookup
from corpus_ops.store.manifests import Blocklist

Lookups = dict[str, str | None]  # the artifact of each input, or None for an empty one


def inputs_of(recipe: Recipe) -> dict[str, Callable[[Run], Found]]:
    """The function that reads each of the recipe's outside inputs, by the input's name in the log."""
    readers: dict[str, Callable[[Run], Found]] = {
        name_of(wanted): partial(read_step_input, wanted) for step in recipe.steps for wanted in step.inputs().values()
    }
    if recipe.dedup.blocklist:
        readers[_blocklist_name(recipe)] = lambda run: Found(_read_blocklist(run), {})
    return readers


def read_inputs(run: Run) -> list[Lookup]:
    return [Lookup(name, *read(run)) for name, read in inputs_of(run.recipe).items()]


def record_inputs(run: Run, lookups: list[Lookup], before: Mapping[str, Lookup]) -> None:
    """`before` is what the log said when the inputs were read."""
    for lookup in lookups:
        while _content(logged := run.log.lookups.get(lookup.input)) != _content(lookup):
            if logged != before.get(lookup.input):
                if logged and logged.artifact == lookup.artifact:
                    break
                raise Outdated(None)  # only another look can tell which of two runs saw the later content
            run.log.append(lookup)


def logged_inputs(run: Run) -> Lookups:
    """What the recipe's inputs held last, as far as the log knows them."""
    return {name: run.log.lookups[name].artifact for name in inputs_of(run.recipe) if name in run.log.lookups}


def _content(lookup: Lookup | None) -> object:
    return lookup and (lookup.artifact, lookup.versions)


def blocklist_of(recipe: Recipe, lookups: Lookups) -> str | None:
    return lookups[_blocklist_name(recipe)] if recipe.dedup.blocklist else None


def _blocklist_name(recipe: Recipe) -> str:
    return f"blocklist {redact(recipe.dedup.blocklist or '')}"


def _read_blocklist(run: Run) -> str | None:
    uri = run.recipe.dedup.blocklist or ""
    download = io.BytesIO()
    fetch(SourceFile("", "blocklist", uri), Source(name="blocklist", uri=uri), None, download)
    digests = set()
    for number, line in enumerate(download.getvalue().decode("utf-8-sig", "replace").splitlines(), 1):
        # As sha256sum prints them, a remark may follow the digest.
        match = re.fullmatch(r"\s*(?:([0-9a-fA-F]{64})(?:[\s,;#].*)?|#.*)?", line)
        if not match:
            raise InputError(f"{redact(uri)} line {number} is not a SHA-256 digest in UTF-8 hex digits: {line[:80]!r}")
        digests.add(bytes.fromhex(match[1] or ""))
    if not (content := b"".join(sorted(digests))):
        return None
    artifact = Blocklist.artifact(hashlib.sha256(content).hexdigest())
    if run.store.find(artifact, Blocklist) is None:
        run.store.commit(artifact, Blocklist(run.store.write_file(layout.index_file(artifact, 0, "digests"), content)))
    return artifact
