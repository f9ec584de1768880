"""Set up .venv in the checkout, then run the demo, the tests or the linters in it. Needs only Python.

python tools/bootstrap.py demo [options of `rigflow run`]
python tools/bootstrap.py test [options of pytest]
python tools/bootstrap.py lint
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
SOURCES = ("runtime", "drivers", "blocks", "graphs", "tools")


def call(program: str, *arguments: str, cwd: Path | None = ROOT, **environment: str) -> int:
    with subprocess.Popen([str(PROGRAMS / program), *arguments], cwd=cwd, env=os.environ | environment) as process:
        while True:
            try:
                return process.wait()
            except KeyboardInterrupt:
                continue  # the program got the Ctrl-C too, and needs its time to stop


def install(extra: str) -> None:
    """Skipped when this extra was installed for this setup.cfg, in this place."""
    stamp = VENV / f"installed-{extra or 'core'}"
    wanted = hashlib.sha256((ROOT / "setup.cfg").read_bytes() + os.fsencode(ROOT)).hexdigest()
    if stamp.is_file() and stamp.read_text() == wanted:
        return
    print(f"Installing rigflow into {VENV}", flush=True)
    if not shutil.which("pip", path=PROGRAMS):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    if call("python", "-m", "pip", "install", "--quiet", "--editable", f".[{extra}]" if extra else "."):
        sys.exit("The installation failed: pip says why above.")
    stamp.write_text(wanted)


def demo(arguments: list[str]) -> int:
    install("")
    status = call("rigflow", "run", "hammering", *arguments, cwd=None)
    if status == 0:
        print("Open report.html in that folder to see the defect map.")
    return status


def test(arguments: list[str]) -> int:
    install("test")
    return call("python", "-m", "pytest", *arguments)


def lint(arguments: list[str]) -> int:
    install("lint")
    with tempfile.TemporaryDirectory() as folder:
        # mypy and import-linter cannot follow setup.cfg's mapping of the folders to `rigflow`, so give them a copy.
        for source in SOURCES:
            shutil.copytree(ROOT / source, Path(folder, "rigflow", source), ignore=shutil.ignore_patterns("*.pyc"))
        statuses = [
            call("ruff", "check"),
            call("ruff", "format", "--check", "--quiet"),
            call("mypy", "--package", "rigflow", MYPYPATH=folder),
            call("lint-imports", "--no-cache", PYTHONPATH=folder),
        ]
    return max(statuses)


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is what an older Python would run
        sys.exit(f"rigflow needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    commands = {"demo": demo, "test": test, "lint": lint}
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    return commands[sys.argv[1]](sys.argv[2:])


if __name__ == "__main__":
    sys.exit(main())
