"""Finished chunks on disk, so that a study that was stopped can go on."""

import hashlib
import json
import math
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from bifmech.domain.declaration import BaseDomain
from bifmech.domain.scenario import Scenario
from bifmech.files.output import writing_to
from bifmech.version import __version__

_SPOT_CHECKS = 5  # chunks: both ends, the middle and the quarters
_LAST_DIGITS = 1e-9  # relative; machines and thread counts may round differently


def _source(module: str) -> Path:
    return Path(getattr(sys.modules.get(module), "__file__", None) or "")


def _domain_code(domain: BaseDomain) -> bytes:
    """The files of the domain's class and its bases, each with its package or the modules loaded from beside it."""
    sources = set()
    for kind in type(domain).__mro__:
        if not issubclass(kind, BaseDomain) or kind.__module__.startswith("bifmech."):
            continue
        own = _source(kind.__module__)
        sources.add(own)
        if (own.parent / "__init__.py").exists():
            sources.update(own.parent.glob("*.py"))
        else:
            sources.update(file for file in own.parent.glob("*.py") if _source(file.stem) == file)
    return b"".join(source.read_bytes() for source in sorted(sources) if source.is_file())


def chunk_files(folder: Path, work: str, scenario: Scenario, chunks: Sequence[Sequence[Any]]) -> list[Path]:
    """A file for each chunk, named by a digest of the chunk, the scenario, this release and the domain's code."""
    import joblib  # its digests, unlike a pickle's, do not depend on the order in which a process keeps a set

    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
    described = json.dumps([__version__, work, dict(scenario.raw)], default=str).encode()
    shared = hashlib.sha256(described + _domain_code(scenario.domain)).digest()
    return [folder / f"{joblib.hash((shared, chunk), 'sha1')}.json" for chunk in chunks]


def keep(file: Path, result: Any) -> None:
    with writing_to(file):
        file.write_bytes(json.dumps(result).encode())


def kept_results(files: Sequence[Path]) -> dict[int, Any]:
    """By chunk number. A file that a kill cut short is not valid JSON, so its chunk counts as unfinished."""
    results = {}
    for index, file in enumerate(files):
        with suppress(FileNotFoundError, ValueError):
            results[index] = json.loads(file.read_bytes())
    return results


def spot_checks(kept: Sequence[int]) -> set[int]:
    """The kept chunks to run again: a digest cannot cover all that a plugin imports or reads."""
    places = np.linspace(0, len(kept) - 1, min(_SPOT_CHECKS, len(kept)))
    return {kept[round(place)] for place in places}


def agree(kept: Any, fresh: Any) -> bool:
    """Whether two results are the same, but for rounding."""
    if isinstance(kept, dict) and isinstance(fresh, dict):
        return kept.keys() == fresh.keys() and all(agree(kept[name], fresh[name]) for name in kept)
    if isinstance(kept, list) and isinstance(fresh, list | tuple):
        return len(kept) == len(fresh) and all(map(agree, kept, fresh))
    if isinstance(kept, float) and isinstance(fresh, float):
        return math.isclose(kept, fresh, rel_tol=_LAST_DIGITS) or (math.isnan(kept) and math.isnan(fresh))
    return bool(kept == fresh)
