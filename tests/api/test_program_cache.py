"""Programs are built once: per request, per restart, and among processes."""
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np

IMAGE = np.random.default_rng(2).random((16, 16), dtype=np.float32)


def programs(server):
    return server.get("/v1/debug/programs").ok().json()


def test_the_life_of_a_cache(start_server, tmp_path):
    cache = tmp_path / "cache"

    def restart_and_project():
        with start_server("--cache-dir", cache) as server:
            assert np.array_equal(server.compute("forward", IMAGE), expected)
            return programs(server)

    with start_server("--cache-dir", cache) as server:
        with ThreadPoolExecutor(4) as pool:
            expected, *_ = pool.map(lambda _: server.compute("forward", IMAGE), range(4))
        first = programs(server)
        count = len(first["programs"])
        assert first["builds"] == count > 0 and first["disk_hits"] == 0
        for program in first["programs"]:
            assert re.fullmatch("[0-9a-f]{64}", program["hash"]) and program["hits"] >= 3
            assert "-DRD_REAL" in program["options"] and "log" in program
        server.compute("forward", IMAGE)
        assert programs(server)["builds"] == count
        assert programs(server)["memory_hits"] > first["memory_hits"]

    warm = restart_and_project()
    assert (warm["builds"], warm["disk_hits"]) == (0, count)

    for file in cache.rglob("*"):
        if file.is_file():
            file.write_bytes(file.read_bytes()[:file.stat().st_size // 2])
    assert restart_and_project()["builds"] == count
    assert restart_and_project()["builds"] == 0

    server = start_server("--cache-dir", cache)
    server.compute("forward", IMAGE)
    server.delete("/v1/debug/programs").ok()
    assert programs(server) == {"builds": 0, "memory_hits": 0, "disk_hits": 0, "programs": []}
    assert np.array_equal(server.compute("forward", IMAGE), expected)
    assert programs(server)["builds"] == count


def test_processes_share_a_folder(start_server, tmp_path):
    servers = [start_server("--cache-dir", tmp_path / "cache", "--data-dir", tmp_path / name)
               for name in "abc"]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda server: server.compute("forward", IMAGE), servers))
    assert all(np.array_equal(result, results[0]) for result in results)
    counts = [programs(server) for server in servers]
    assert sum(count["builds"] for count in counts) == len(counts[0]["programs"])


def test_a_bare_environment_only_costs_time(radond, server, tmp_path):
    np.save(tmp_path / "in.npy", IMAGE)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    nowhere = "/dev/null/nowhere"
    radond("forward", "in.npy", "-o", "out.npy", "--cache-dir", nowhere,
           env={"HOME": nowhere, "XDG_CACHE_HOME": "", "POCL_CACHE_DIR": nowhere, "PATH": "",
                "TMPDIR": scratch})
    assert np.array_equal(np.load(tmp_path / "out.npy"), server.compute("forward", IMAGE))
    assert not list(scratch.iterdir())
