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

PLUGIN = "expmem/hosts/dsh/plugin"
# Earlier setups wrote this path into DSH's files. It is a link in a checkout, and a copy once installed.
OLD_PLUGIN = "expmem/hosts/dsh_plugin"


def run(*command, **options):
    ran = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.fixture(scope="session")
def checked_in():
    return git(CHECKOUT, "ls-files", "-z").split("\0")[:-1]


@pytest.fixture(scope="session")
def tracked(checked_in):
    """The files in git, with the link replaced by the files that it leads to."""
    linked = [name.replace(PLUGIN, OLD_PLUGIN) for name in checked_in if name.startswith(f"{PLUGIN}/")]
    return [name for name in checked_in if name != OLD_PLUGIN] + linked


def copy_of_checkout(checked_in, source):
    """Builds start from a copy, since setuptools would pack whatever an earlier build left in build/."""
    for name in checked_in:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, source / name, follow_symlinks=False)
    return source


def build_wheel(source, wheels):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", wheels, source)
    (file,) = wheels.glob("expmem-*-py3-none-any.whl")
    return file


def files_in(wheel):
    with zipfile.ZipFile(wheel) as packed:
        return {name: packed.read(name) for name in packed.namelist() if ".dist-info/" not in name}


@pytest.fixture(scope="session")
def wheel(checked_in, tmp_path_factory):
    source = copy_of_checkout(checked_in, tmp_path_factory.mktemp("source"))
    return build_wheel(source, tmp_path_factory.mktemp("wheels"))


@pytest.fixture(scope="session")
def wheel_from_sdist(checked_in, tmp_path_factory):
    source, tools = copy_of_checkout(checked_in, tmp_path_factory.mktemp("source")), tmp_path_factory.mktemp("tools")
    run(sys.executable, "-m", "pip", "install", "--target", tools, "build")
    run(sys.executable, "-m", "build", "--sdist", source, cwd=tools)
    (sdist,) = source.glob("dist/*.tar.gz")
    return build_wheel(sdist, tmp_path_factory.mktemp("wheels"))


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


def test_the_wheel_holds_the_dsh_plugin_at_its_old_path_too(wheel):
    files = files_in(wheel)
    for name in ("index.mjs", "package.json", "cordis.patch.yml"):
        assert files[f"{OLD_PLUGIN}/{name}"] == (CHECKOUT / PLUGIN / name).read_bytes()


def test_a_wheel_built_from_the_sdist_holds_the_same_files(wheel, wheel_from_sdist):
    assert files_in(wheel_from_sdist) == files_in(wheel)


def test_every_module_imports_with_the_declared_dependencies_alone(programs):
    program = (
        "import importlib, pkgutil, expmem\n"
        "for module in pkgutil.walk_packages(expmem.__path__, 'expmem.'):\n"
        "    if not module.name.startswith('expmem.adapters.'): importlib.import_module(module.name)\n"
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
