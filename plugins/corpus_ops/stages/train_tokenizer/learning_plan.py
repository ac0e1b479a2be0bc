"""Plans the training of a tokenizer on the first `tokenizer.sample` of some partitions."""

import math
from collections.abc import Iterable
from functools import partial
from itertools import groupby

from corpus_ops.basics.sizes import parse_size
from corpus_ops.errors import InputError
from corpus_ops.stages.basis import pin_settings
from corpus_ops.stages.curate.scan_jobs import seed_of
from corpus_ops.stages.results import Shuffled
from corpus_ops.stages.run import Resumable, Run
from corpus_ops.stages.shuffle.stage import spill_source
from corpus_ops.stages.train_tokenizer.jobs import Counted, Counting, FrameRange, count_words, find_last_key, train
from corpus_ops.stages.train_tokenizer.storing import Training
from corpus_ops.store import layout
from corpus_ops.store.claims import claim_all, no_libraries
from corpus_ops.store.manifests import Verdicts, text_checksum
from corpus_ops.store.outputs import PartitionSet, TokenizerManifest
from corpus_ops.store.pages import LAST_KEY, PageReader

_MOST_FRAMES_PER_JOB = 256


def learn(run: Run, shuffled: Shuffled, *, is_whole_text: bool = True, artifact: str | None = None) -> str:
    """Return the tokenizer's artifact. It is named by the text, so it is the same whichever way that came in."""
    store = run.store
    settings = run.recipe.tokenizer
    drops = shuffled.deduplicated.drops
    dates = [drop.date for drop in drops]
    checksum = text_checksum(judged for drop in drops for judged in store.load(drop.verdicts, Verdicts).groups)
    artifact = artifact or TokenizerManifest.artifact(pin_settings(run.recipe), checksum, seed_of(run), dates)
    artifact = claim_all(store, {artifact: no_libraries})[artifact]
    if store.find(artifact, TokenizerManifest):
        return artifact

    sets = [store.load(each, PartitionSet) for each in shuffled.partitions]
    last_key = _last_key(run, shuffled, sets)
    counting = Counting(
        artifact=layout.scratch("words", artifact, shuffled.partitions, run.engine.workers),
        split=settings.split if settings.kind == "bpe" else "whitespace",
        last_key=last_key,
        vocab_size=settings.vocab_size,
        training_memory=run.engine.lone_job_memory,
    )
    run.notes.scratch.add(counting.artifact)
    counted = run.resume("Counting words", _counting_work(run, sets, counting), Counted)
    training = Training(
        artifact=artifact,
        settings=settings,
        drops=dates,
        text_checksum=checksum,
        could_learn_more=is_whole_text and last_key == LAST_KEY,
    )
    run.engine.map("Learning merges", [partial(train, store, training, counting, counted)])
    return artifact


def training_text_bytes(sets: Iterable[PartitionSet]) -> int:
    return sum(partition.text_bytes for each in sets for partition in each.partitions if not partition.holdout)


def _last_key(run: Run, shuffled: Shuffled, sets: list[PartitionSet]) -> int:
    """Where the sample ends in the shuffle order."""
    text_bytes = training_text_bytes(sets)
    if not text_bytes:
        cause = "no document is kept, so a tokenizer has nothing to learn from"
        raise InputError("; ".join([*run.notes.problems, cause]))
    sample_bytes = parse_size("tokenizer.sample", run.recipe.tokenizer.sample)
    if text_bytes <= sample_bytes:
        return LAST_KEY
    return run.engine.map("Drawing the sample", [partial(find_last_key, run.store, shuffled.partitions, sample_bytes)])[
        0
    ]


def _counting_work(run: Run, sets: list[PartitionSet], counting: Counting) -> list[Resumable]:
    partitions = [(each, partition) for each in sets for partition in each.partitions if not partition.holdout]
    frames = [
        (number, page)
        for number, (_, partition) in enumerate(partitions)
        for page, key in enumerate(PageReader(run.store, partition.keys).keys.tolist())
        if key <= counting.last_key
    ]
    # Few jobs, since each hands over all its distinct words.
    rounds = math.ceil(len(frames) / _MOST_FRAMES_PER_JOB / run.engine.workers)
    count = min(len(frames), rounds * run.engine.workers)
    work = []
    for job in range(count):
        own_frames = frames[len(frames) * job // count : len(frames) * (job + 1) // count]
        ranges = []
        for number, of_partition in groupby(own_frames, lambda frame: frame[0]):
            pages = [page for _, page in of_partition]
            partition_set, partition = partitions[number]
            ranges.append(FrameRange(spill_source(run, partition_set), partition, range(pages[0], pages[-1] + 1)))
        work.append(Resumable(counting.artifact, job, partial(count_words, run.store, counting, ranges)))
    return work
