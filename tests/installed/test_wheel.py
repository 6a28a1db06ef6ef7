"""Builds the wheel, installs it in an environment of its own, and uses it away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import venv
import zipfile

import pytest
from support import CHECKOUT, git


def run(*command, **options):
    ran = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.fixture(scope="session")
def tracked():
    return git(CHECKOUT, "ls-files", "-z").split("\0")[:-1]


@pytest.fixture(scope="session")
def wheel(tracked, tmp_path_factory):
    """Built from a copy, since setuptools would pack whatever an earlier build left in build/."""
    source, wheels = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("wheels")
    for name in tracked:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, source / name)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", wheels, source)
    (file,) = wheels.glob("expmem-*-py3-none-any.whl")
    return file


@pytest.fixture(scope="session")
def programs(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True)
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    run(programs / "python", "-m", "pip", "install", "--constraint", CHECKOUT / "constraints.txt", wheel)
    return programs


def test_the_wheel_holds_every_file_of_the_two_packages_and_no_other(wheel, tracked):
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    importers = {f"expmem_{name}" for name in tracked if name.startswith("importers/")}
    assert packed == importers | {name for name in tracked if name.startswith("expmem/")}


def test_every_module_imports_with_the_declared_dependencies_alone(programs):
    program = (
        "import importlib, pkgutil, expmem\n"
        "for module in pkgutil.walk_packages(expmem.__path__, 'expmem.'): importlib.import_module(module.name)\n"
        "print(expmem.__file__)"
    )
    assert run(programs / "python", "-c", program).startswith(str(programs.parent))


def test_the_installed_command_finds_a_record_by_meaning(programs, real_model):
    for text in ("The automobile needs new tyres", "Lunch is at noon"):
        run(programs / "expmem", "add", text)
    answer = json.loads(run(programs / "expmem", "search", "car wheels", "--json"))
    assert (answer["hits"][0]["text"], answer["warnings"]) == ("The automobile needs new tyres", [])


def test_the_tour_runs_on_the_installed_copy(programs, real_model, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    assert "is completed, with 1 insight" in run(programs / "python", CHECKOUT / "examples" / "tour.py")
