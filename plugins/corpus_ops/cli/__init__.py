"""The command line. Modules here import what is heavy inside their commands, so that `--help` answers at once."""

import importlib
import os
from typing import Any

import click

from corpus_ops.errors import CorpusError, SettingsError

_COMMANDS = ("run", "ui", "init", "show", "export", "why", "locate", "verify", "forget", "gc")


class _WrongSettings(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(importlib.import_module(f"{__name__}.{cmd_name}"), cmd_name) if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (CorpusError, OSError) as error:
            from corpus_ops.cli.output import printable

            failure = _WrongSettings if isinstance(error, SettingsError) else click.ClickException
            raise failure(printable(str(error))) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="corpus-ops", prog_name="corpus-ops")
def main() -> None:
    """Turn raw text drops into a deduplicated, shuffled, tokenized corpus."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads would spin on the workers' cores
