"""The artifacts that a trainer reads: partitions, the tokenizer and token files."""

from collections.abc import Iterable, Iterator

from msgspec import Struct, field

from corpus_ops.store.kinds import File, Manifest
from corpus_ops.store.manifests import Group


class PartitionKeys(Struct, frozen=True):
    keys: File  # a page per compression frame
    rows: int
    text_bytes: int


class Partition(Struct, frozen=True):
    holdout: bool
    keys: File
    file: File  # its pages match those of `keys`
    rows: int
    text_bytes: int


class PartitionSet(Manifest, frozen=True):
    """Partitions that are in shuffle order when read in turn: those of a drop, or of the whole corpus."""

    folder = "partitions"
    for_training = True

    label: str
    seed: int
    groups: list[Group] = field(name="units")  # in the order of their verdicts, as the rows of `keys` number them
    spills: list[str]
    partitions: list[Partition]

    def own_files(self) -> Iterable[File]:
        return [file for partition in self.partitions for file in (partition.file, partition.keys)]

    def references(self) -> Iterable[str]:
        return ()


class TokenizerManifest(Manifest, frozen=True):
    folder = "tokenizers"
    for_training = True

    file: File
    spare: File  # a pinned tokenizer cannot always be trained again
    kind: str  # "bpe", "word-bpe", "bytes" or "pretrained"
    pretrained: str | None
    vocab_size: int
    end_token: str
    end_id: int
    sample_documents: int
    sample_bytes: int
    sample_drops: list[str]
    text_checksum: str | None = None  # of the text that its sample was drawn from
    provisional: bool = False  # there was too little text to fill the vocabulary, so it is not pinned

    @property
    def label(self) -> str:
        """How a token format that has room for it names its tokenizer."""
        return f"sha256:{self.file.sha256}"

    def own_files(self) -> Iterable[File]:
        return [self.file, self.spare]

    def references(self) -> Iterable[str]:
        return ()


class Excerpt(Struct, frozen=True):
    """The start of a document, cut where its tokens end."""

    drop: str
    source: str
    pieces: list[str]  # tokens that share a character are joined
    tokens: int  # of the whole document


class TokenFile(Struct, frozen=True):
    holdout: bool
    tokenizer_sha256: str
    file: File  # page 0 is the header, then a page per frame of the partition
    lengths: File  # uint32 per document, a page per frame
    sidecars: list[File]
    tokens: int
    tokens_by_group: list[tuple[int, int]] = field(name="tokens_by_unit")
    excerpts: list[Excerpt] = field(name="samples")


class TokenSet(Manifest, frozen=True):
    folder = "tokens"
    for_training = True

    partitions: str
    tokenizer_sha256: str
    format: str
    dtype: str
    by_partition: list[TokenFile | None] = field(name="files")  # an empty partition has no token file

    @property
    def files(self) -> list[TokenFile]:
        """Without the empty files that store format 1 wrote, which trainers cannot open."""
        return [file for file in self.by_partition if file and file.tokens]

    def file_of(self, partition_number: int) -> TokenFile:
        file = self.by_partition[partition_number]
        assert file, "an empty partition has no rows to ask about"
        return file

    def own_files(self) -> Iterator[File]:
        for tokens in self.files:
            yield from (tokens.file, tokens.lengths, *tokens.sidecars)

    def references(self) -> Iterable[str]:
        return [self.partitions]
