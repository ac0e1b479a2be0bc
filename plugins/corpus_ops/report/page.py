"""Fills the template. The page is one file: it runs no script and asks for nothing."""

import base64
import functools
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from corpus_ops.basics.sizes import format_size
from corpus_ops.report import charts, totals, wording
from corpus_ops.store.snapshots import SnapshotManifest

_FOLDER = Path(__file__).parent


def render_report(manifest: SnapshotManifest) -> str:
    whole = totals.add_up("All", manifest.counts)
    drops = totals.by_drop(manifest)
    return _template().render(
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


@functools.cache
def _template() -> jinja2.Template:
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
    style = (_FOLDER / "style.css").read_text("utf-8")
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    constants = {"style": Markup(style), "style_hash": style_hash, "meanings": wording.REASONS}
    return environment.get_template("page.html", globals=constants)


def _dotted(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, list | tuple) and value and all(isinstance(item, Mapping) for item in value):
            value = dict(enumerate(value))
        if isinstance(value, Mapping):
            yield from _dotted(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", wording.setting(value)
