"""What the manual shows must run."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from corpus_ops import Recipe

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("name", ["python.md", "tokenizers.md", "word-bpe-and-bytes.md"])
def test_the_python_examples_run(name, tmp_path):
    program = "\n".join(blocks(ROOT / "docs" / name, "python"))
    assert "assert" in program
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


def test_the_recipes_are_valid():
    recipes = [Recipe.from_dict(tomllib.loads(block)) for page in PAGES for block in blocks(page, "toml")]
    assert any(recipe.sources for recipe in recipes)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
