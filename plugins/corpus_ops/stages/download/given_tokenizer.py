"""Notices a local `tokenizer.pretrained` file that is no longer the one that was pinned."""

import hashlib
from pathlib import Path

import msgspec

from corpus_ops.errors import SettingsError
from corpus_ops.stages.basis import pin_settings, wants_retraining
from corpus_ops.stages.run import Run
from corpus_ops.store.outputs import TokenizerManifest


def require_pinned_file(run: Run) -> None:
    """A file that is gone, or a name on the Hub, leaves the pin as it is."""
    settings = run.recipe.tokenizer
    path = Path(settings.pretrained or "")
    if not (path.is_absolute() and path.exists()) or wants_retraining(run):
        return
    pin = run.log.pin(pin_settings(run.recipe))
    pinned = run.store.find(pin, TokenizerManifest) if pin else None
    if pinned is None:
        return
    from corpus_ops.tokenization.pretrained import fetch_pretrained

    content, end_token = fetch_pretrained(str(path), settings.end_token)
    same_bytes = hashlib.sha256(content).hexdigest() == pinned.file.sha256
    same_content = same_bytes or msgspec.json.decode(content) == msgspec.json.decode(run.store.read_file(pinned.file))
    if not same_content or end_token != pinned.end_token:
        raise SettingsError(
            f"tokenizer.pretrained {path} has changed since it was pinned, so token ids would change. "
            f"To adopt it and tokenize every drop again, run with --retrain. To keep the ids, put back the pinned "
            f"tokenizer, of which {run.store.url(pinned.file.path)} is a copy"
        )
