"""A typed address that has never answered is most likely mistyped. Retrying it would only keep good runs waiting."""

import io
from contextlib import suppress

from corpus_ops.basics.addresses import is_url
from corpus_ops.errors import InputError, TransientError
from corpus_ops.pipeline import open_store
from corpus_ops.recipe import Recipe
from corpus_ops.sources.listing import list_source
from corpus_ops.sources.transfer import Patience
from corpus_ops.stages.request import Request

_BRIEFLY = Patience(attempts=2, stall=15, longest_retry_after=15)


class _Answered(Exception):
    pass


class _FirstBytes(io.BytesIO):
    def write(self, _: object) -> int:
        raise _Answered


def require_first_answer(request: Request, deployed: Recipe) -> None:
    """Fail for good, unless each address of the request is the deployed recipe's, has been read before, or answers."""
    from corpus_ops.sources.fetching import fetch
    from corpus_ops.store.log import Log

    known = {address for source in deployed.sources for address in source.addresses}
    for source in request.recipe.sources:
        if all(address in known or not is_url(address) for address in source.addresses):
            continue
        if Log(open_store(request), request.recipe.name, request.tag).file_lists:
            return
        credentials = request.credentials_for(source.conn_id)
        try:
            with suppress(_Answered, InputError):  # a refusal is an answer, which the download will report
                for file in list_source(source, credentials, request.dates, patience=_BRIEFLY).files[:1]:
                    fetch(file, source, credentials, _FirstBytes(), patience=_BRIEFLY)
        except TransientError as error:
            raise InputError(f"{error}. It has never answered, so check the address and trigger a new run") from None
