"""The service against its own OpenAPI document."""
import importlib.util
import os
import subprocess
import sys

import pytest
from radond_driver import npy
from service_support import disc, ended, look, submit

CHECKS = ("not_a_server_error,status_code_conformance,content_type_conformance,"
          "response_headers_conformance,response_schema_conformance,unsupported_method")


def test_the_document_has_every_parameter(server):
    paths = look(server, "/v1/openapi.json")["paths"]
    methods = look(server, "/v1/methods")
    for operation in methods["operations"]:
        (described,) = paths[operation["path"]].values()
        names = set(operation["parameters"])
        for method in methods["methods"] * operation["takes_method"]:
            names |= set(method["parameters"])
        assert {p["name"] for p in described["parameters"] if "name" in p} == names


def test_real_answers_fit_their_schemas(server):
    schemathesis = pytest.importorskip("schemathesis")
    api = schemathesis.openapi.from_url(server.url + "/v1/openapi.json")
    server.put("/v1/arrays/fits", npy(disc(8, 8)))
    job = ended(server, submit(server, "input=fits&method=cgls&format=json&capture=true"))
    for path, values in [("/v1/arrays/{name}/info", {"name": "fits"}), ("/v1/arrays", {}),
                         ("/v1/jobs/{id}", {"id": job["id"]}), ("/v1/jobs", {}),
                         ("/v1/jobs/{id}/result", {"id": job["id"]}),
                         ("/v1/captures/{id}", {"id": job["capture"]})]:
        operation = api[path]["GET"]
        answer = operation.Case(path_parameters=values).call()
        assert answer.status_code == 200
        operation.validate_response(answer)


@pytest.mark.skipif(not importlib.util.find_spec("schemathesis"), reason="needs schemathesis")
def test_generated_requests(start_server, tmp_path):
    """$RADOND_FUZZ_EXAMPLES makes the run longer. It empties the cache, so it has its own."""
    server = start_server("--max-array-size", "4M", "--max-dimension", "256",
                          "--max-iterations", "20", "--drain-timeout", "0",
                          "--cache-dir", tmp_path / "cache")
    run = subprocess.run(
        [sys.executable, "-m", "schemathesis.cli", "run", server.url + "/v1/openapi.json",
         "--seed", "1", "--phases", "fuzzing", "--checks", CHECKS, "--suppress-health-check", "all",
         "--max-examples", os.environ.get("RADOND_FUZZ_EXAMPLES", "5")],
        cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert look(server, "/v1/health")["status"] == "ok"
