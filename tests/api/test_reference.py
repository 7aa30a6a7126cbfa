"""What is written from the parameter tables: the reference, the man page and bash completion."""
import re
import shutil
import subprocess

import pytest

from radond_driver import ROOT, run_radond


def every_flag():
    commands = re.findall(r"^  ([a-z-]+) ", run_radond("--help").stdout, re.MULTILINE)
    assert {"reconstruct", "serve", "replay"} <= set(commands)
    return {flag for command in commands
            for flag in re.findall(r"^  (--\S+)", run_radond(command, "--help").stdout, re.M)}


def test_the_manuals_page_is_current():
    assert (ROOT / "docs" / "reference.md").read_text() == run_radond("reference").stdout, \
        "run: make -C build reference"


def test_it_has_every_route_and_parameter_of_the_openapi_document(server):
    page = run_radond("reference").stdout
    for path, verbs in server.get("/v1/openapi.json").json()["paths"].items():
        for verb, operation in verbs.items():
            assert f"| `{verb.upper()} {path}` |" in page
            for parameter in operation.get("parameters", []):
                assert parameter.get("in") != "query" or f"| `{parameter['name']}` |" in page


def test_the_man_page_has_every_flag():
    if not shutil.which("groff"):
        pytest.skip("groff is not installed")
    shown = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou"], capture_output=True,
                           input=run_radond("reference", "--format=man").stdout, text=True)
    assert shown.stderr == "" and shown.returncode == 0
    assert set(re.findall(r"^ {5,7}(--[a-z-]+)", shown.stdout, re.MULTILINE)) >= every_flag()


@pytest.mark.parametrize("words, offers", [
    (["rec"], ["reconstruct"]),
    (["serve", "--tls"], ["--tls-cert", "--tls-key"]),
    (["forward", "--tls"], []),
    (["reconstruct", "--iter"], ["--iterations"]),
    (["reconstruct", "--filter", "ha"], ["hamming", "hann"]),
    (["reconstruct", "--dtype", "="], ["float32", "float64"]),
    (["reconstruct", "--center", "=", "a"], ["auto"]),
    (["reconstruct", "-o", ""], [])])
def test_bash_completes(words, offers):
    script = run_radond("reference", "--format=bash").stdout
    script += 'COMP_WORDS=("$0" "$@") COMP_CWORD=$#; _radond; echo "${COMPREPLY[@]}"'
    done = subprocess.run(["bash", "-c", script, "radond", *words], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (offers, "")
