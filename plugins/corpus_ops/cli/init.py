"""`corpus-ops init`: the files that an existing Airflow needs."""

from pathlib import Path

import click

from corpus_ops.errors import CorpusError

RECIPE_TEMPLATE = Path(__file__).with_name("init_recipe.toml")
EXAMPLES = ("fineweb", "dclm")


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.option("--from", "example", type=click.Choice(EXAMPLES), help="Start from this recipe for a web crawl.")
def init(folder: Path, example: str | None) -> None:
    """Write a commented recipe.toml and dags/corpus_refresh.py into FOLDER, such as $AIRFLOW_HOME."""
    from corpus_ops.cli.embedded.environment import DAG_FILE

    recipe = DAG_FILE.parent.with_name("examples") / f"{example}.toml" if example else RECIPE_TEMPLATE
    for original, copy in (recipe, folder / "recipe.toml"), (DAG_FILE, folder / "dags" / DAG_FILE.name):
        if copy.exists():
            click.echo(f"Kept  {copy}, which was already there")
            continue
        try:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(original.read_bytes())
        except OSError as error:
            raise CorpusError(f"cannot write {copy}: {error.strerror}") from None
        click.echo(f"Wrote {copy}")
    click.echo(f"Name your sources in the recipe, and try it: corpus-ops run --recipe {folder / 'recipe.toml'}")
