"""The docs' examples run, their links lead somewhere, and their lists are whole."""

import multiprocessing
import re
import sys
from pathlib import Path

import pytest
import wordvec_rs as wv
from example_corpus import example_text
from wordvec_rs.cli import build_parser

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RUNNER = """
import os, sys, matplotlib
matplotlib.use("agg")
os.chdir(folder)
os.environ["PYTHONPATH"] = package
sys.stdout = sys.stderr = open("printed", "w", 1, encoding="utf-8")
exec(compile(program, page, "exec"), {"__name__": "__main__"})
"""


def program_of(page):
    """A page's Python blocks, each on its own lines, so that a traceback points into the page."""
    text, program = page.read_text("utf-8"), ""
    for block in BLOCK.finditer(text):
        program += "\n" * (text.count("\n", 0, block.start(1)) - program.count("\n")) + block[1]
    return program


@pytest.fixture(scope="module")
def corpus():
    return example_text()


@pytest.fixture(scope="module")
def processes():
    """Each page has a process and imports wordvec_rs itself, but shares the slow imports."""
    context = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
    context.set_forkserver_preload(["pandas", "matplotlib.pyplot", "sklearn.manifold"])
    return context


@pytest.mark.parametrize("page", [*filter(program_of, PAGES)], ids=lambda page: page.name)
def test_examples_run(page, corpus, processes, tmp_path):
    (tmp_path / "corpus.txt").write_text(corpus, "utf-8")
    posts = (f'post{n},"{line}"\n' for n, line in enumerate(corpus.splitlines()[:500]))
    (tmp_path / "posts.csv").write_text("".join(["id,text\n", *posts]), "utf-8")
    package = str(Path(wv.__file__).resolve().parents[1])
    given = {"folder": tmp_path, "page": str(page), "program": program_of(page), "package": package}
    process = processes.Process(target=exec, args=(RUNNER, given))
    process.start()
    process.join(300)
    process.kill()
    assert process.exitcode == 0, (tmp_path / "printed").read_text("utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("contents", ["README.md", "docs/index.md"])
def test_every_page_is_listed(contents):
    linked = re.findall(r"([\w-]+\.md)[#)]", (ROOT / contents).read_text("utf-8"))
    assert {page.name for page in ROOT.glob("docs/*.md")} - {"index.md", *linked} == set()


def test_every_public_name_is_listed():
    listed = re.findall(r"`(\w+)", (ROOT / "docs/api.md").read_text("utf-8"))
    names = {name for name in (*wv.__all__, *dir(wv.Embeddings)) if not name.startswith("_")}
    assert names - set(listed) == set()


def test_every_command_is_listed():
    listed = re.findall(r"^\| `([\w-]+)", (ROOT / "docs/command.md").read_text("utf-8"), re.M)
    [commands] = build_parser()._subparsers._group_actions
    assert set(commands.choices) - set(listed) == set()
