"""Reads the manual's pages, and runs their commands against a service of the test's own."""
import re
import subprocess
from pathlib import Path

from radond_driver import RADOND, ROOT, Server, environment

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
DEFAULT_PORT = "8750"
BEYOND_A_TEST = r"\b(sudo|apt|make|systemctl|ssh|sbatch|srun)\b|run\.sh|--host|--executor"


def blocks(page, language):
    """The fenced blocks, but for those under a line <!-- not run: WHY -->."""
    found = re.findall(rf"(<!-- not run: .+ -->\n)?^```{language}\n((?:.*\n)*?)```$",
                       page.read_text(), re.MULTILINE)
    return [code for excuse, code in found if not excuse]


class Reader:
    """Types commands in a folder that has `docs` and `build/radond`, each block in a new shell."""

    def __init__(self, folder, service):
        self.folder, self.service, self.own_service = Path(folder), service, None
        (self.folder / "docs").symlink_to(ROOT / "docs")
        (self.folder / "build").mkdir()
        (self.folder / "build" / "radond").symlink_to(RADOND)

    def close(self):
        if self.own_service:
            self.own_service.stop()

    def run(self, block):
        assert not re.search(BEYOND_A_TEST, block), f"put <!-- not run: WHY --> above:\n{block}"
        if serve := re.fullmatch(r"radond serve(.*)\n", block):
            self.close()
            self.own_service = Server(self.folder, *serve[1].split(), cwd=self.folder)
            self.service = self.own_service
            return ""
        # Whatever host a command names, curl reaches this service alone, and fails on an error.
        (self.folder / ".curlrc").write_text(
            f'connect-to = "::127.0.0.1:{self.service.port}"\nnoproxy = "*"\nfail\n')
        env = environment(dict(URL=self.service.url, CURL_HOME=self.folder))
        env["PATH"] = f"{self.folder}/build:/usr/bin:{env['PATH']}"
        script = block.replace(DEFAULT_PORT, str(self.service.port))
        done = subprocess.run(["bash", "-euo", "pipefail", "-c", script], cwd=self.folder, env=env,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              errors="replace", timeout=600)
        assert done.returncode == 0, block + done.stdout[-2000:] + done.stderr[-2000:]
        return done.stdout + done.stderr

    def follow(self, page):
        """Everything that the page's commands print."""
        return "".join(self.run(block) for block in blocks(ROOT / page, "sh"))
