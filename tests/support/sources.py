"""Listing and fetching with few words and no long pauses."""

import hashlib
import io
import random

from corpus_ops.recipe import Source
from corpus_ops.sources.fetching import Patience, fetch
from corpus_ops.sources.listing import Dates, list_source

QUICK = Patience(attempts=3, first_pause=0.001, stall=20)
CONTENT = random.Random(0).randbytes(300_000)


def listed(uri, dates=None, credentials=None, exclude=None, **settings):
    return list_source(Source(name="test", uri=str(uri), **settings), credentials, dates or Dates(), exclude, QUICK)


def names(listing):
    return [f"{file.drop}:{file.name}" for file in listing.files]


def download(uri, credentials=None, known_version=None, on_bytes=None, patience=QUICK, **settings):
    """The content of each file of a source (None if unchanged), and the last Fetched."""
    source = Source(name="test", uri=str(uri), **settings)
    contents, fetched = [], None
    for file in list_source(source, credentials, Dates(), patience=patience).files:
        target = io.BytesIO()
        fetched = fetch(file, source, credentials, target, known_version, on_bytes, patience)
        contents.append(fetched and target.getvalue())
        if fetched:
            assert (fetched.sha256, fetched.size) == (hashlib.sha256(contents[-1]).hexdigest(), len(contents[-1]))
    return contents, fetched


def contents_of(uri, **options):
    return download(uri, **options)[0]
