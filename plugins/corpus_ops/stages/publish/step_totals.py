"""Adds up what the steps did in all scans."""

from collections import Counter

import numpy as np
from msgspec.structs import replace

from corpus_ops.stages.dedup.blocking import blocked_digests
from corpus_ops.stages.run import Run
from corpus_ops.store.index_rows import is_among
from corpus_ops.store.manifests import Scan
from corpus_ops.store.step_results import StepCounts

_EXAMPLES = 2


def rule_counts(run: Run, scans: list[Scan]) -> list[tuple[int, str, str, int]]:
    """Each step's place and name, with each of its rules and the documents that this removed."""
    places = {step.reason: place for place, step in enumerate(run.recipe.steps)}
    removed = Counter[tuple[int, str, str]]()
    for step in (step for scan in scans for step in scan.steps):
        for rule in step.rules:
            removed[places[step.name], step.name, rule.name] += rule.removed
    return [(*key, count) for key, count in removed.items() if count]


def step_totals(run: Run, scans: list[Scan], blocklist: str | None) -> list[StepCounts]:
    """The examples are of the latest drops, and none is a blocked text."""
    blocked = blocked_digests(run.store, blocklist if run.recipe.steps else None)
    totals = []
    for name in (step.reason for step in run.recipe.steps):
        parts = [step for scan in reversed(scans) for step in scan.steps if step.name == name]
        rules = []
        for same_rule in zip(*(part.rules for part in parts), strict=True):
            examples = [example for rule in same_rule for example in rule.examples]
            is_blocked = is_among(np.array([example.digest for example in examples], "S32"), blocked)
            shown = [example for example, hidden in zip(examples, is_blocked, strict=True) if not hidden][:_EXAMPLES]
            rules.append(replace(same_rule[0], removed=sum(rule.removed for rule in same_rule), examples=shown))
        seen = sum(part.seen for part in parts)
        totals.append(StepCounts(name, seen=seen, rewritten=sum(part.rewritten for part in parts), rules=rules))
    return totals
