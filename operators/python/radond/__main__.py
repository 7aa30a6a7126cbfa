"""Starts the `radond` command that the wheel carries."""
import os
import sys
from pathlib import Path


def main() -> None:
    os.execv(Path(__file__).with_name("radond"), ["radond", *sys.argv[1:]])


if __name__ == "__main__":
    main()
