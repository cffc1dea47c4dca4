"""The tutorials, run as written. A `text` block lists what the block before it shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

TUTORIALS = Path(__file__).parents[1] / "docs" / "tutorials"


def blocks(name):
    """Each block's language, its code, and what it should show."""
    pattern = r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?"
    found = re.findall(pattern, (TUTORIALS / f"{name}.md").read_text(), re.S | re.M)
    assert len(found) > 3
    return [(language, code, shown.splitlines()) for language, code, shown in found]


@pytest.mark.parametrize("name", ["vendor", "committee"])
def test_in_a_shell(name, tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for language, code, shown in blocks(name):
        script = re.sub(
            r"^(.*)# exit status (\d)", r"s=0; \1 || s=$?; test $s = \2", code, flags=re.M
        )
        words = ["bash", "-ec", script] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(
            words, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, (code, done.stdout, done.stderr)
        assert [line for line in shown if line not in done.stdout] == [], done.stdout


def test_in_a_notebook(real_data, tmp_path):
    found = blocks("researcher")
    cells = [nbformat.v4.new_code_cell(code) for _, code, _ in found]
    notebook = NotebookClient(nbformat.v4.new_notebook(cells=cells)).execute(cwd=tmp_path)
    for cell, (_, _, shown) in zip(notebook.cells, found, strict=True):
        [data] = [each.data for each in cell.outputs if each.output_type == "execute_result"]
        assert [
            line for line in shown if line not in data.get("text/html", data["text/plain"])
        ] == []
