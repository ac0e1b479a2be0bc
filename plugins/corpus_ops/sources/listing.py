"""Which files a source holds, by drop."""

from corpus_ops.basics.redaction import is_http, redact
from corpus_ops.errors import SettingsError
from corpus_ops.formats.detection import format_of
from corpus_ops.recipe import Source
from corpus_ops.sources.credentials import S3_SCHEMES, Credentials, scheme_of
from corpus_ops.sources.files import UNDATED, Dates, Listing, SourceFile
from corpus_ops.sources.local import LocalTree
from corpus_ops.sources.transfer import PATIENCE, Patience, persist
from corpus_ops.sources.tree import Tree
from corpus_ops.sources.url_lists import expand_lists, file_name_in
from corpus_ops.sources.walking import DATE, Walk

__all__ = ["UNDATED", "Dates", "Listing", "SourceFile", "list_source"]


def list_source(
    source: Source,
    credentials: Credentials | None,
    dates: Dates,
    exclude: str | None = None,
    patience: Patience = PATIENCE,
) -> Listing:
    """The files of the undated drop and of the drops within `dates`. `exclude` is the store, which is passed over."""
    if is_http(source.uri):
        listing = _list_url(source, dates)
    else:
        if DATE in "/".join(source.uri.split("/")[:3]) and scheme_of(source.uri):
            raise SettingsError(f"source {source.name}: {DATE} must stand in the path, after the bucket or host")
        tree = persist(lambda: _tree(source.uri, credentials, patience), f"source {source.name}", patience)
        takes_any_name = source.format is not None or source.url_list
        walk = Walk(tree, dates, exclude, lambda name: takes_any_name or format_of(name) is not None, patience)
        listing = walk.run(source.uri)
    if source.url_list:
        listing = expand_lists(listing, source, credentials, patience)
    if source.sha256 and len(listing.files) > 1:
        raise SettingsError(f"source {source.name} has one sha256, but {len(listing.files):,} files")
    listing.files.sort(key=lambda file: (file.drop, file.name))
    return listing


def _list_url(source: Source, dates: Dates) -> Listing:
    drop = dates.own if DATE in source.uri else UNDATED
    if drop is None:
        raise SettingsError(
            f"source {source.name}: a web server cannot be asked which dates {redact(source.uri)} has: give --date"
        )
    url = source.uri.replace(DATE, drop)
    return Listing([SourceFile(drop, file_name_in(url), url)], complete=drop == UNDATED)


def _tree(uri: str, credentials: Credentials | None, patience: Patience) -> Tree:
    if not (scheme := scheme_of(uri)):
        return LocalTree()
    if scheme in S3_SCHEMES:
        from corpus_ops.sources.s3 import S3Tree

        return S3Tree(uri, credentials, patience)
    from corpus_ops.sources.remote import RemoteTree

    return RemoteTree(uri, credentials)
