"""Puts the library and the command, as ./run.sh builds them, into the Python package's wheel."""
import shutil
import subprocess
from pathlib import Path

from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py


class BuildWithLibrary(build_py):
    def run(self) -> None:
        super().run()
        subprocess.run(["./run.sh", "build"], check=True)
        for built in "build/.libs/libradond.so", "build/radond":
            subprocess.run(["strip", shutil.copy(built, Path(self.build_lib, "radond"))],
                           check=True)


class WheelForAnyPython(bdist_wheel):
    def finalize_options(self) -> None:
        self.distribution.has_ext_modules = lambda: True  # type: ignore[method-assign]
        super().finalize_options()

    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]
