"""Decides which tokenizer serves the corpus, and pins it if it is fit to keep."""

import hashlib
import time
from functools import partial

from corpus_ops.errors import DamagedError
from corpus_ops.stages.basis import pin_settings, wants_retraining
from corpus_ops.stages.results import Shuffled, Trained
from corpus_ops.stages.run import Run
from corpus_ops.stages.train_tokenizer.learning_plan import learn
from corpus_ops.stages.train_tokenizer.storing import adopt
from corpus_ops.stages.train_tokenizer.wide_sample import files_to_sample, sampled_corpus
from corpus_ops.store import leases
from corpus_ops.store.entries import Pin
from corpus_ops.store.outputs import TokenizerManifest

_WAIT_SECONDS = 1


def train_tokenizer(run: Run, shuffled: Shuffled) -> Trained:
    settings = pin_settings(run.recipe)
    made = None
    # Of two racing first runs, the one that finds the other's pin adopts it.
    while (pin := run.log.pin(settings)) is None or wants_retraining(run):
        if made is None:
            made = _make(run, shuffled) if pin else _make_first(run, shuffled)
            continue
        provisional = run.store.load(made, TokenizerManifest).provisional
        entry = Pin(run.request.tag, settings, made, run.request.run_id, provisional)
        if provisional and (pin is None or run.log.append(entry)):
            _tell_provisional(run, made)
            return Trained(shuffled=shuffled, tokenizer=made, is_pinned=False)
        if not provisional:
            run.log.append(entry)
    if run.store.find(pin, TokenizerManifest) is None:
        _make_again(run, shuffled, pin)
    return Trained(shuffled=shuffled, tokenizer=pin, is_pinned=True)


def _make_first(run: Run, shuffled: Shuffled) -> str:
    """The first tokenizer serves all drops, so it learns from all that the sources list."""
    if not _learns(run) or not (files := files_to_sample(run)):
        return _make(run, shuffled)
    # The runs of a backfill start together, and one sample is enough.
    settings = pin_settings(run.recipe)
    activity = f"sampling the sources of {run.recipe.name} for the tokenizer {settings}"
    while activity in leases.live_activities(run.store):
        time.sleep(_WAIT_SECONDS)
    run.log.refresh()
    if (pin := run.log.pin(settings)) and not wants_retraining(run):
        return pin
    with leases.holding(run.store, activity):
        with sampled_corpus(run, files, shuffled.deduplicated.lookups) as sample:
            made = learn(sample.run, sample.shuffled, is_whole_text=sample.is_whole_text)
        if not run.store.load(made, TokenizerManifest).provisional:  # pinned under the lease, for those that wait
            while run.log.pin(settings) is None:
                run.log.append(Pin(run.request.tag, settings, made, run.request.run_id))
    return made


def _make(run: Run, shuffled: Shuffled) -> str:
    if _learns(run):
        return learn(run, shuffled)
    settings = run.recipe.tokenizer
    pretrained = inputs = None
    if settings.pretrained:
        from corpus_ops.tokenization.pretrained import fetch_pretrained

        pretrained = fetch_pretrained(settings.pretrained, settings.end_token)
        inputs = hashlib.sha256(pretrained[0]).hexdigest(), pretrained[1]
    artifact = TokenizerManifest.artifact(pin_settings(run.recipe), inputs)
    if run.store.find(artifact, TokenizerManifest) is None:
        run.engine.map("Loading the tokenizer", [partial(adopt, run.store, artifact, settings, pretrained)])
    return artifact


def _make_again(run: Run, shuffled: Shuffled, pin: str) -> None:
    """A lost tokenizer can be made again only from the very text that it learned from."""
    named_by_partitions = TokenizerManifest.artifact(pin_settings(run.recipe), shuffled.partitions)  # store format 1
    made = learn(run, shuffled, artifact=pin) if pin == named_by_partitions else _make(run, shuffled)
    if made != pin:
        raise DamagedError(
            f"the pinned tokenizer {run.store.url(pin)} is lost: restore it with `corpus-ops verify --repair` "
            "or from a backup, or run with --retrain"
        )


def _learns(run: Run) -> bool:
    settings = run.recipe.tokenizer
    return not settings.pretrained and settings.kind != "bytes"


def _tell_provisional(run: Run, artifact: str) -> None:
    learned = run.store.load(artifact, TokenizerManifest).vocab_size
    run.notes.notice(
        f"The tokenizer is provisional: the text fills only {learned:,} of {run.recipe.tokenizer.vocab_size:,} tokens. "
        "It is not pinned, so token ids will change when more text arrives."
    )
