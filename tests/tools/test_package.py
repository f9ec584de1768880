"""The wheel, installed away from the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ("runtime", "drivers", "blocks", "graphs", "tools")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    copy = tmp_path_factory.mktemp("source")
    for name in FOLDERS:
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=copy, check=True, capture_output=True
    )
    return next(copy.glob("dist/*.whl"))


def test_the_wheel_holds_every_module_graph_and_template_and_nothing_else(wheel):
    files = [path for name in FOLDERS for path in (ROOT / name).rglob("*") if path.is_file() and path.suffix != ".pyc"]
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == {f"rigflow/{path.relative_to(ROOT).as_posix()}" for path in files}


def test_own_blocks_and_the_demo_run_on_the_installed_wheel(rigflow, wheel):
    home = rigflow.folder / "env"
    venv.create(home, symlinks=True)
    paths = sysconfig.get_paths("venv", {"base": home, "platbase": home})
    shutil.unpack_archive(wheel, paths["purelib"], "zip")
    # The libraries come from this environment. Its own .pth files, which point at the checkout, are not followed.
    Path(paths["purelib"], "libraries.pth").write_text(sysconfig.get_path("purelib"))
    rigflow.command = (shutil.which("python", path=paths["scripts"]), *rigflow.command[1:])
    assert str(home) in rigflow("graphs", "hammering").stdout
    assert rigflow("new", "rig").returncode == 0
    assert rigflow("run", "rig/graph.yaml").stdout.count(" K\n") == 20
    assert rigflow("run", "hammering", "--out", "out").returncode == 0
    assert (rigflow.folder / "out/report.html").is_file()
