"""The package as a user gets it: built, and installed into an empty project outside the checkout."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from servers import CLIENT, DATA, ENVIRONMENT, Server, needs_data
from visit_logs import published_visits

README = (CLIENT / "README.md").read_text("utf-8")
PROGRAMS = [
    block for block in re.findall(r"```python\n(.*?)```", README, re.S) if "EBBSTORE_ADDRESS" in block
]


@pytest.fixture(scope="module")
def run(tmp_path_factory, server):
    project = tmp_path_factory.mktemp("project")
    environment = {**ENVIRONMENT, "PYTHONPATH": "", "EBBSTORE_ADDRESS": server.address}
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / "venv"], check=True)
    python = project / "venv" / "bin" / "python"
    install = ["install", "--quiet", "--no-compile", "--constraint", CLIENT / "requirements-dev.txt", CLIENT]
    subprocess.run([sys.executable, "-m", "pip", "--python", python, *install], env=environment, check=True)
    shutil.copytree(CLIENT / "examples", project, dirs_exist_ok=True)

    def run_python(*arguments):
        done = subprocess.run(
            [python, *arguments], cwd=project, env=environment, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run_python


def test_it_is_typed_and_needs_no_kafka(run):
    package = Path(run("-c", "import ebbstore; print(ebbstore.__path__[0])").strip())
    assert "site-packages" in package.parts
    assert (package / "py.typed").exists()
    assert not (package.parent / "confluent_kafka").exists()


@pytest.mark.parametrize("index", range(3), ids=["asyncio", "blocking", "worker"])
def test_the_readmes_programs_print_what_they_say(run, index):
    assert run("-c", PROGRAMS[index]) == re.search(r"print\(.*\)  # (.*\n)", PROGRAMS[index])[1]


@needs_data
def test_the_features_example_gives_the_published_features(run, server):
    printed = run("visitor_features.py", server.address, DATA / "web-requests.csv")
    assert printed.splitlines() == (DATA / "web-requests.features.csv").read_text().splitlines()


@needs_data
def test_the_visits_example_gives_the_published_visits(run):
    with Server() as empty:
        printed = run("visits.py", empty.address, DATA / "web-requests.csv").splitlines()
    assert sorted(tuple(json.loads(line).values()) for line in printed) == published_visits()


def test_the_visits_example_reads_a_file_as_a_spreadsheet_saves_it(run, server, tmp_path):
    rows = [
        "time_ms,visitor,section,bytes",
        "1700000030000,é,s,1",
        "1700000000000,é,s,2",
        "1700000015000,é,s,4",
        "",
    ]
    (tmp_path / "requests.csv").write_bytes("\r\n".join([*rows, ""]).encode("utf-8-sig"))
    assert json.loads(run("visits.py", server.address, tmp_path / "requests.csv")) == {
        "visitor": "é",
        "first_ms": 1_700_000_000_000,
        "last_ms": 1_700_000_030_000,
        "requests": 3,
        "bytes": 7,
    }
