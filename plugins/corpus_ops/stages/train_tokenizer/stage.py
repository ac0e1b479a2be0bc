"""Makes the corpus's tokenizer and pins it, unless one is pinned."""

import hashlib
import math
from functools import partial
from itertools import groupby

from corpus_ops.basics.sizes import parse_size
from corpus_ops.errors import DamagedError, InputError
from corpus_ops.stages.plan import pin_settings, wants_retraining
from corpus_ops.stages.run import Resumable, Run, RunManifest
from corpus_ops.stages.shuffle.stage import spill_source
from corpus_ops.stages.train_tokenizer.jobs import Counted, Counting, Span, adopt, count_words, find_last_key, train
from corpus_ops.store import layout
from corpus_ops.store.layout import Kind
from corpus_ops.store.log import Pin
from corpus_ops.store.manifests import PartitionSet, TokenizerManifest
from corpus_ops.store.pages import LAST_KEY, PageReader

_MOST_FRAMES_PER_JOB = 256


def train_tokenizer(run: Run, manifest: RunManifest) -> None:
    settings, made = pin_settings(run.recipe), None
    # Of two racing first runs, the one that finds the other's pin adopts it.
    while (pin := run.log.pin(settings)) is None or wants_retraining(run):
        made = made or _make(run, manifest)
        run.log.append(Pin(run.request.tag, settings, made, run.request.run_id))
    if run.store.find(pin.tokenizer, TokenizerManifest) is None and _make(run, manifest) != pin.tokenizer:
        raise DamagedError(
            f"the pinned tokenizer {run.store.url(pin.tokenizer)} is lost: restore it, or run with retrain"
        )
    manifest.tokenizer = pin.tokenizer


def _make(run: Run, manifest: RunManifest) -> str:
    settings, pretrained = run.recipe.tokenizer, None
    learns = not settings.pretrained and settings.kind != "bytes"
    inputs: object = manifest.partitions if learns else None
    if settings.pretrained:
        from corpus_ops.tokenization.pretrained import fetch_pretrained

        pretrained = fetch_pretrained(settings.pretrained, settings.end_token)
        inputs = hashlib.sha256(pretrained[0]).hexdigest(), pretrained[1]
    artifact = layout.artifact(Kind.TOKENIZER, pin_settings(run.recipe), inputs)
    if run.store.find(artifact, TokenizerManifest) is None:
        if learns:
            _train(run, manifest, artifact)
        else:
            run.engine.map("Loading the tokenizer", [partial(adopt, run.store, artifact, settings, pretrained)])
    return artifact


def _train(run: Run, manifest: RunManifest, artifact: str) -> None:
    settings, store = run.recipe.tokenizer, run.store
    runs = [store.load(partitions, PartitionSet) for partitions in manifest.partitions]
    partitions = [(shuffled, each) for shuffled in runs for each in shuffled.partitions if not each.holdout]
    text_bytes, sample_bytes = (
        sum(each.text_bytes for _, each in partitions),
        parse_size("tokenizer.sample", settings.sample),
    )
    if not text_bytes:
        raise InputError(
            "; ".join([*manifest.problems, "no document is kept, so a tokenizer has nothing to learn from"])
        )
    last_key = LAST_KEY
    if text_bytes > sample_bytes:
        (last_key,) = run.engine.map(
            "Drawing the sample", [partial(find_last_key, store, manifest.partitions, sample_bytes)]
        )

    frames = [
        (number, page)
        for number, (_, partition) in enumerate(partitions)
        for page, key in enumerate(PageReader(store, partition.keys).keys.tolist())
        if key <= last_key
    ]
    # Few jobs, since each hands over all its distinct words.
    rounds = math.ceil(len(frames) / _MOST_FRAMES_PER_JOB / run.engine.workers)
    count = min(len(frames), rounds * run.engine.workers)
    words = layout.artifact(Kind.WORDS, artifact, count)
    manifest.scratch.add(words)
    counting = Counting(
        words,
        settings.split if settings.kind == "bpe" else "whitespace",
        last_key,
        settings.vocab_size,
        run.engine.lone_job_memory,
    )
    tasks = []
    for job in range(count):
        spans = []
        for number, group in groupby(
            frames[len(frames) * job // count : len(frames) * (job + 1) // count], lambda frame: frame[0]
        ):
            pages, (shuffled, partition) = [page for _, page in group], partitions[number]
            spans.append(Span(spill_source(run, shuffled), partition, range(pages[0], pages[-1] + 1)))
        tasks.append(Resumable(words, job, partial(count_words, store, counting, spans)))
    counted = run.resume("Counting words", tasks, Counted)
    drops = [drop.date for drop in manifest.drops]
    run.engine.map("Learning merges", [partial(train, store, artifact, settings, counting, counted, drops)])
