"""What can go wrong, sorted by whether trying again can help."""


class CorpusError(Exception):
    """A failure whose message tells the user the cause."""


class PermanentError(CorpusError):
    """Trying again changes nothing, so Airflow fails the task at once."""


class SettingsError(PermanentError, ValueError):
    """A recipe, option or form value is wrong."""


class InputError(PermanentError, ValueError):
    """A file that the user gave cannot be fetched or read. The message names it."""


class StepError(PermanentError):
    """A step of the user's failed on a document. The message has the file, the row and the traceback."""


class DamagedError(PermanentError):
    """A file in the store is missing, or differs from its manifest."""


class DamagedFile(DamagedError):
    def __init__(self, url: str, path: str, what: str) -> None:
        super().__init__(url, path, what)
        self.url = url
        self.path = path
        self.what = what

    def __str__(self) -> str:
        return f"{self.url} {self.what}: run `corpus-ops verify --repair`, then run again"


class TransientError(CorpusError):
    """A passing fault, such as a lost connection or a killed worker. Airflow retries the task."""


class BrokenPromise(TransientError):
    """A repair gives a file other bytes than its manifest promised. The run builds the artifact under another name."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.path = path


class ScratchLost(TransientError):
    """A working file is gone or damaged. The stage makes it again."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return f"the working file {self.path} keeps vanishing from the store"
