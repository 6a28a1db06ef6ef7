"""Sets up .venv in this checkout, then runs the tour or the tests there. It needs only Python 3.11 or later.

python3 run.py demo
python3 run.py test [arguments for pytest]
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent
ENVIRONMENT = CHECKOUT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(PROGRAMS / "python")


def install(requirement: str) -> None:
    pins = (CHECKOUT / "pyproject.toml").read_bytes() + (CHECKOUT / "constraints.txt").read_bytes()
    done = ENVIRONMENT / f"installed-{hashlib.sha256(pins + requirement.encode()).hexdigest()[:16]}"
    if done.exists():
        return
    print(f"Installing into {ENVIRONMENT}, which takes a minute or two.", flush=True)
    if not (ENVIRONMENT / "pyvenv.cfg").exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if code := subprocess.call([*pip, "--constraint", "constraints.txt", "--editable", requirement], cwd=CHECKOUT):
        sys.exit(code)
    done.touch()


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("expmem needs Python 3.11 or later")
    if arguments == ["demo"]:
        requirement, command = ".", ["examples/tour.py"]
    elif arguments[:1] == ["test"]:
        requirement, command = ".[test]", ["-m", "pytest", "-q", "-n", "auto", "--maxprocesses", "4", *arguments[1:]]
    else:
        sys.exit(__doc__)
    install(requirement)
    os.environ["PATH"] = os.pathsep.join([str(PROGRAMS), os.environ.get("PATH", "")])
    os.environ.setdefault("HF_HOME", str(CHECKOUT / ".cache" / "huggingface"))
    return subprocess.call([PYTHON, *command], cwd=CHECKOUT)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
