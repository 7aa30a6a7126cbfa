"""Kernel templates that repeat and choose text by their values. It needs Mako."""
from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path

from mako.lookup import TemplateLookup


def render_model(template: str | os.PathLike[str], kernel_dir: str | os.PathLike[str],
                 values: Mapping[str, object], name: str | None = None,
                 **specification: object) -> str:
    """Writes the rendered source and its specification as a model, and gives the model's name."""
    path, folder = Path(template), Path(kernel_dir)
    lookup = TemplateLookup([str(path.parent)], strict_undefined=True)
    source = lookup.get_template(path.name).render(**values)
    base_name = path.name.split(".")[0]
    name = name or base_name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.rendered.cl").write_text(source)
    (folder / f"{name}.json").write_text(json.dumps(
        {"version": 1, "sources": [f"{name}.rendered.cl"], "base_name": base_name,
         **specification}))
    return name
