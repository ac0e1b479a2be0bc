"""Fills the template. The page is one file: it runs no script and asks for nothing."""

import base64
import functools
import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import jinja2
from markupsafe import Markup

from corpus_ops.basics.sizes import format_size
from corpus_ops.report import charts, totals, wording
from corpus_ops.store.snapshots import SnapshotManifest

_FOLDER = Path(__file__).parent


@dataclass
class Opening:
    """What a run did. It stands above the report in Airflow's tab, and is no part of the stored report."""

    title: str
    headline: str = ""
    state: Literal["running", "published", "unchanged", "failed"] | None = None
    errors: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    facts: list[tuple[str, str]] = field(default_factory=list)
    files: dict[str, list[str]] = field(default_factory=dict)


def render_opening(opening: Opening) -> str:
    """For a run that has no snapshot to show."""
    return _templates().get_template("frame.html").render(title=opening.title, opening=opening)


def render_report(manifest: SnapshotManifest, opening: Opening | None = None) -> str:
    whole = totals.add_up("All", manifest.counts)
    drops = totals.by_drop(manifest)
    return (
        _templates()
        .get_template("page.html")
        .render(
            title=manifest.corpus,
            opening=opening,
            snapshot=manifest,
            whole=whole,
            drops=drops,
            sources=totals.by_source(manifest),
            funnel=totals.funnel(whole),
            growth=charts.growth(drops),
            lengths=charts.lengths(manifest.length_histogram),
            fit=charts.fit(drops, manifest.tokenizer.sample_drops, manifest.sample_bytes_per_token),
            stages=[
                (label, manifest.seconds[stage]) for stage, label in wording.STAGES.items() if stage in manifest.seconds
            ],
            settings=list(_dotted(manifest.settings)),
        )
    )


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": "{:,}".format,
        "brief": wording.brief,
        "size": format_size,
        "percent": wording.percent,
        "counted": wording.counted,
        "duration": wording.duration,
        "drop": wording.drop_name,
        "visible": wording.visible,
    }
    style = "".join((_FOLDER / name).read_text("utf-8") for name in ("style.css", "opening.css"))
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    environment.globals |= {"style": Markup(style), "style_hash": style_hash, "meanings": wording.REASONS}
    return environment


def _dotted(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, list | tuple) and value and all(isinstance(item, Mapping) for item in value):
            value = dict(enumerate(value))
        if isinstance(value, Mapping):
            yield from _dotted(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", wording.setting(value)
