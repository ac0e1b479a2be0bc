"""Which files a source holds, by drop."""

from corpus_ops.basics.redaction import is_http, redact
from corpus_ops.errors import SettingsError
from corpus_ops.recipe import Source
from corpus_ops.sources.credentials import S3_SCHEMES, Credentials, scheme_of
from corpus_ops.sources.excluding import EXCLUDED, is_excluded
from corpus_ops.sources.files import UNDATED, Dates, Listing, SourceFile
from corpus_ops.sources.identity import variant_of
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
    store: str | None = None,
    patience: Patience = PATIENCE,
    *,
    wants_url_lists: bool = False,
) -> Listing:
    """The files of the undated drop and of the drops within `dates`, at every address that is not closed."""
    listing = Listing()
    for address in source.open_addresses:
        if is_http(address):
            listing.add(_list_url(source, address, dates))
            continue
        if DATE in "/".join(address.split("/")[:3]) and scheme_of(address):
            raise SettingsError(f"source {source.name}: {DATE} must stand in the path, after the bucket or host")
        tree = _open_tree(source, address, credentials, patience)
        found = Walk(tree, source, dates, store=store, patience=patience, wants_url_lists=wants_url_lists).run(address)
        if scheme_of(address) == "hf" and (source.config or not source.every_split) and not source.url_list:
            _follow_configs(found, source, address, credentials, patience)
        listing.add(found)
    if source.url_list:
        listing = expand_lists(listing, source, credentials, patience)
    if source.sha256 and len(listing.files) > 1:
        raise SettingsError(f"source {source.name} has one sha256, but {len(listing.files):,} files")
    listing.files.sort(key=lambda file: (file.drop, file.name))
    return listing


def _list_url(source: Source, address: str, dates: Dates) -> Listing:
    if DATE not in address:
        drops = {UNDATED}
    elif dates.own is None:
        raise SettingsError(
            f"source {source.name}: a web server cannot be asked which dates {redact(address)} has: give --date"
        )
    else:
        drops = {dates.own, *dates.also} - {UNDATED}
    listing = Listing(complete=DATE not in address)
    for drop in drops:
        url = address.replace(DATE, drop)
        file = SourceFile(drop, file_name_in(url), url, variant=variant_of(url, from_list=False))
        if is_excluded(file.address, "", source.exclude):
            listing.passed_over.append((redact(url), EXCLUDED))
        else:
            listing.files.append(file)
    return listing


def _follow_configs(
    listing: Listing, source: Source, address: str, credentials: Credentials | None, patience: Patience
) -> None:
    from corpus_ops.sources.hub_configs import files_to_pass_over

    reasons = files_to_pass_over(address, credentials, source.config, listing.files, patience)
    listing.files = [file for file in listing.files if file not in reasons]
    listing.passed_over += [(redact(file.uri), reason) for file, reason in reasons.items()]
    listing.not_meant |= {file.address for file in reasons}


def _open_tree(source: Source, address: str, credentials: Credentials | None, patience: Patience) -> Tree:
    return persist(lambda: _tree(address, credentials, patience), f"source {source.name}", patience)


def _tree(uri: str, credentials: Credentials | None, patience: Patience) -> Tree:
    if not (scheme := scheme_of(uri)):
        return LocalTree()
    if scheme in S3_SCHEMES:
        from corpus_ops.sources.s3 import S3Tree

        return S3Tree(uri, credentials, patience)
    from corpus_ops.sources.remote import RemoteTree

    return RemoteTree(uri, credentials)
