"""Caches never outlive their source, and heal when damaged. Each run is a new process on a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bifmech

KERNEL = """
from bifmech.middle import SIZE
from bifmech.kernels.compiling import compiled

@compiled
def size():
    return SIZE
"""
CALL = "from bifmech.kernel import size; print(size(), 'compiled' if size.stats.cache_misses else 'reused')"


@pytest.fixture
def package(tmp_path):
    """The package, with a kernel whose constant comes from two imports away."""
    copy = tmp_path / "bifmech"
    shutil.copytree(Path(bifmech.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "kernel.py").write_text(KERNEL)
    (copy / "middle.py").write_text("from bifmech.far import SIZE")
    (copy / "far.py").write_text("SIZE = 1")
    return copy


def run(package, code=CALL):
    environment = os.environ | {"XDG_CACHE_HOME": str(package.parent / "cache"), "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-B", "-c", code]
    done = subprocess.run(command, cwd=package.parent, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_kernel_is_reused_until_something_that_goes_into_it_changes(package):
    assert run(package) == "1 compiled"
    (package / "unrelated.py").write_text("SIZE = 3")
    assert run(package) == "1 reused"

    (data,) = package.rglob("*.nbc")
    old_code = data.read_bytes()
    (package / "far.py").write_text("SIZE = 2")
    assert run(package) == "2 compiled"

    data.write_bytes(old_code)  # as if the last run had stopped between writing the index and the code
    assert run(package) == "2 compiled"
    assert run(package, f"import numba, llvmlite; llvmlite.__version__ += '.1'; {CALL}") == "2 compiled"


def test_damaged_kernel_files_are_rebuilt_once(package):
    run(package)
    for pattern, share_kept in [("*.nbi", 0), ("*.nbi", 0.5), ("*.nbc", 0), ("*.nbc", 0.5)]:
        (file,) = package.rglob(pattern)
        os.truncate(file, int(share_kept * file.stat().st_size))
        assert run(package) == "1 compiled"
    assert run(package) == "1 reused"


def test_kernels_and_units_work_where_nothing_can_be_written(package):
    (package / "__pycache__").touch()
    (package.parent / "cache").touch()
    assert run(package, f"import bifmech; print(bifmech.convert('1 wk', 'day'), end=' '); {CALL}") == "7.0 1 compiled"


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME moves the cache only on Linux")
def test_damaged_unit_files_are_rebuilt(package):
    code = "import bifmech; print(bifmech.convert('1 wk', 'day'))"
    run(package, code)
    files = list((package.parent / "cache").rglob("*.pickle"))
    assert files
    for size in (0, 100):
        for file in files:
            os.truncate(file, size)
        assert run(package, code) == "7.0"
        assert all(file.stat().st_size > size for file in files)


def test_the_stiff_steps_wait_for_a_stiff_run_and_are_then_kept():
    code = (
        "from bifmech import Game; from bifmech.kernels.stiff import STIFF_STEPS as stiff\n"
        "for heat in (1, 1e6):\n"
        "    Game([[10, 0], [0, 5]], [[2, 0], [0, 4]]).simulate((0.3, 0.6), [(10, heat, 1)])\n"
        "    print(bool(stiff.address), stiff.cache_hits)"
    )
    command = [sys.executable, "-c", code]
    subprocess.run(command, check=True, capture_output=True)  # fills the cache, if no other test has
    assert subprocess.check_output(command, text=True).splitlines() == ["False 0", "True 1"]
