"""Builds and installs any revision of expmem, for `speed.py --against` and for the tests of an upgrade.

As a command, it builds the wheel of a revision, or else of the working tree.
"""

import argparse
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
_PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def export(revision: str | None, folder: Path) -> None:
    """Copies the files of a revision, or with None those of the working tree that git does not ignore."""
    if revision is None:
        for name in _git("ls-files", "-z", "--cached", "--others", "--exclude-standard").decode().split("\0")[:-1]:
            if (CHECKOUT / name).exists():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(CHECKOUT / name, folder / name, follow_symlinks=False)
        return
    try:
        archive = _git("archive", revision)
    except subprocess.CalledProcessError:
        raise SystemExit(f"{revision} is not in this clone. If it is shallow, run `git fetch --unshallow`.") from None
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)


def build_wheel(revision: str | None, folder: Path) -> Path:
    """Builds from a copy, since setuptools would pack whatever an earlier build left in build/. Needs the network."""
    with tempfile.TemporaryDirectory() as source, tempfile.TemporaryDirectory() as built:
        export(revision, Path(source))
        subprocess.run([*_PIP, "wheel", "--no-deps", "--wheel-dir", built, source], check=True)
        (wheel,) = Path(built).iterdir()
        folder.mkdir(parents=True, exist_ok=True)
        return Path(shutil.copy(wheel, folder))


def new_environment(folder: Path) -> Path:
    """Creates a virtual environment that borrows this one's dependencies, and returns its Python."""
    venv.create(folder, clear=True, symlinks=True)
    # Python reads no .pth file in a borrowed folder, so an editable expmem there stays out of sight.
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    borrowed = [entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]
    (packages / "dependencies.pth").write_text("\n".join(borrowed))
    return folder / "bin" / "python"


def install(wheel: Path, python: Path) -> None:
    """Installs the wheel in place of any other expmem, and compiles its bytecode. Needs no network."""
    # Without force, pip skips a wheel whose version is the installed one.
    options = ["--no-index", "--no-deps", "--force-reinstall", "--compile"]
    subprocess.run([*_PIP, "--python", python, "install", *options, wheel], check=True)


def _git(*arguments: str) -> bytes:
    return subprocess.run(["git", "-C", CHECKOUT, *arguments], stdout=subprocess.PIPE, check=True).stdout


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the wheel goes")
    parser.add_argument("revision", nargs="?")
    options = parser.parse_args()
    build_wheel(options.revision, options.folder)
