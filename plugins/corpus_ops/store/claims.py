"""Keeps the bytes under an artifact's name from ever changing.

Keys leave out the versions of libraries, so that an upgrade rebuilds nothing. An unfinished artifact therefore belongs
to the libraries that began it, and one under repair to the bytes that it had. A run that cannot give those builds the
artifact's successor instead.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, cast

from msgspec import Struct, field, structs

from corpus_ops.errors import DamagedError
from corpus_ops.store import layout
from corpus_ops.store.kinds import kind_of
from corpus_ops.store.sealing import seal
from corpus_ops.store.store import Store


class Claim(Struct, frozen=True, omit_defaults=True):
    libraries: dict[str, str] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=list)  # files that a template names, so that gc knows them as ours
    promised: dict[str, str] = field(default_factory=dict)  # each file's SHA-256 before a repair
    abandoned: bool = False  # a repair gave other bytes

    def admits(self, libraries: dict[str, str]) -> bool:
        # A repair may try with any libraries, since each of its files is checked before it is put in place.
        return not self.abandoned and bool(self.promised or self.libraries in ({}, libraries))


# Makes a claim for the given folder. It is called only if there is work to do.
Claimant = Callable[[str], Claim]


def claim_all(store: Store, claimants: Mapping[str, Claimant]) -> dict[str, str]:
    """For each artifact, the folder in which it is finished, or in which this run may build it."""
    folders = store.side_by_side(lambda artifact: _claim(store, artifact, claimants[artifact]), claimants)
    return dict(zip(claimants, folders, strict=True))


def no_libraries(artifact: str) -> Claim:
    """The claimant for bytes that our own code alone decides."""
    return Claim()


def withdraw_for_repair(store: Store, artifact: str) -> None:
    """Make the artifact unfinished again, and remember the bytes that its manifest promised."""
    with suppress(DamagedError):  # a lost manifest promises nothing
        manifest = store.load(artifact, kind_of(artifact))
        promised = {file.path: file.sha256 for file in manifest.own_files()}
        store.write(layout.claim(artifact), structs.replace(read_claim(store, artifact) or Claim(), promised=promised))
    store.withdraw(artifact)


def abandon(store: Store, artifact: str) -> None:
    store.write(layout.claim(artifact), structs.replace(read_claim(store, artifact) or Claim(), abandoned=True))


def read_claim(store: Store, artifact: str) -> Claim | None:
    try:
        claim = store.read(layout.claim(artifact), cast(Any, Claim | list[str]))
    except DamagedError:
        return Claim()
    return Claim(outputs=claim) if isinstance(claim, list) else claim  # store format 1 has the outputs alone


def _claim(store: Store, artifact: str, claimant: Claimant) -> str:
    while store.find(artifact, kind_of(artifact)) is None:
        wanted = claimant(artifact)
        if wanted != Claim() and store.backend.create(layout.claim(artifact), seal(wanted)):
            break
        claim = read_claim(store, artifact) or wanted
        if claim.admits(wanted.libraries):
            store.promised.update(claim.promised)
            break
        artifact = layout.successor(artifact)
    return artifact
