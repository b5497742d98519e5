"""Each page's Python snippets run in order, and so do its `fastrolf` commands."""

import os
import re
import shlex

import pytest

import fastrolf as fr
from tests.play import ROOT, python

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pages
def test_snippets_run(page, tmp_path, request):
    program = "\n".join(blocks(page, "python"))
    lines = "".join(blocks(page, "sh")).splitlines()
    commands = [line for line in lines if line.startswith("fastrolf ") and "--dask" not in line]
    if "FASTROLF_DATA" in program + "".join(commands):
        request.getfixturevalue("data")
    (tmp_path / "page.py").write_text(f"{program}\nprint('finished')", "utf-8")
    assert python("page.py", cwd=tmp_path).endswith("finished\n")
    for command in commands:
        assert python("-m", *map(os.path.expandvars, shlex.split(command)), cwd=tmp_path)


@pages
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_reference_names_everything_public():
    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    names = [*fr.__all__, *fr.kernels.__all__, *(n for n in dir(fr.Policy) if n[0] != "_")]
    assert [name for name in names if not re.search(rf"[`.]{name}\b", text)] == []
