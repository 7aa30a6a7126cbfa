"""The service against its own OpenAPI document."""
import importlib.util
import os
import subprocess
import sys

import numpy as np
import pytest
from radond_driver import npy
from service_support import core, disc, ended, look, submit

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


def test_a_generated_client_has_every_operation_and_reconstructs(server, tmp_path, monkeypatch):
    pytest.importorskip("openapi_python_client")
    document = server.get("/v1/openapi.json")
    (tmp_path / "api.json").write_bytes(document.body)
    subprocess.run([sys.executable, "-m", "openapi_python_client", "generate", "--meta=none",
                    "--path=api.json", "--output-path=generated"], cwd=tmp_path, check=True)
    count = sum(len(set(path) - {"parameters"}) for path in document.json()["paths"].values())
    assert len(list((tmp_path / "generated/api/default").glob("[a-z]*.py"))) == count
    monkeypatch.syspath_prepend(tmp_path)
    from generated import Client, models
    from generated.api.default import reconstruct
    client = Client(server.url, httpx_args={"trust_env": False})
    body = models.ReconstructJsonBody.from_dict({"data": disc().tolist()})
    answer = reconstruct.sync(client=client, body=body)
    assert not isinstance(answer, models.Problem), answer
    assert core(np.array(answer.data)) == pytest.approx(1, abs=0.01)


def test_a_form_may_have_unquoted_names(server):
    body = (b"--b\r\nContent-Disposition: form-data; name=filter\r\n\r\nhann\r\n--b\r\n"
            b"Content-Disposition: form-data; name=data; filename=a.npy; filename*=utf-8''a.npy"
            b"\r\n\r\n" + npy(disc()) + b"\r\n--b--\r\n")
    reply = server.post("/v1/reconstruct", body,
                        headers={"Content-Type": 'multipart/form-data; boundary="b"'})
    assert np.array_equal(reply.array(), server.compute("reconstruct", disc(), filter="hann"))


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_ome_zarr_follows_its_specification(radond, tmp_path, version):
    pytest.importorskip("ome_zarr")
    import zarr
    from ome_zarr_models import open_ome_zarr
    np.save(tmp_path / "in.npy", np.stack([disc()] * 4, axis=1))
    for name in "v.npy", "v.zarr":
        radond("reconstruct", "in.npy", "-o", name, "--size=600", "--zarr-version", version)
    group = zarr.open_group(tmp_path / "v.zarr", mode="r")
    assert "v" + version.replace(".", "") in type(open_ome_zarr(group)).__module__
    assert np.array_equal(group["0"], np.load(tmp_path / "v.npy")) and group["1"].shape[-1] == 300
