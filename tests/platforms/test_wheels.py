"""On each platform that we claim, all that pip would choose comes as a wheel. Needs the network and uv."""

import os
import re
import subprocess
import sys
import tomllib
from typing import NamedTuple

import pytest
from packaging.requirements import Requirement
from support import CHECKOUT

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
CLAIMED = re.findall(r"Python :: (3\.\d+)", " ".join(PROJECT["classifiers"]))
UNCLAIMED = "3.14"  # which pip does not refuse, and Homebrew gives


class Platform(NamedTuple):
    target: str
    sys_platform: str
    platform_machine: str
    platform_release: str
    macos: str = ""


PLATFORMS = {
    "Linux": Platform("x86_64-manylinux_2_28", "linux", "x86_64", "6.1.0-22.generic"),
    "Linux on ARM": Platform("aarch64-manylinux_2_28", "linux", "aarch64", "5.21.0-aws"),
    "Windows": Platform("x86_64-pc-windows-msvc", "win32", "AMD64", "10"),
    "macOS 14": Platform("aarch64-apple-darwin", "darwin", "arm64", "23.6.0", "14.0"),
    "macOS 13": Platform("aarch64-apple-darwin", "darwin", "arm64", "22.6.0", "13.0"),
    "macOS 12": Platform("aarch64-apple-darwin", "darwin", "arm64", "21.6.0", "12.0"),
    "Intel macOS 15": Platform("x86_64-apple-darwin", "darwin", "x86_64", "24.6.0", "15.0"),
    "Intel macOS 13": Platform("x86_64-apple-darwin", "darwin", "x86_64", "22.6.0", "13.0"),
    "Intel macOS 12": Platform("x86_64-apple-darwin", "darwin", "x86_64", "21.6.0", "12.0"),
}


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("uv")


def wanted(platform, python):
    """Our markers are evaluated here: pip's --platform takes this machine's values, and uv knows no release."""
    values = platform._asdict() | {"python_version": python}
    needs = map(Requirement, PROJECT["dependencies"])
    return [
        f"{one.name}{sorted(one.extras) or ''}{one.specifier}".replace("'", "") for one in needs if holds(one, values)
    ]


def holds(requirement, values):
    return not requirement.marker or requirement.marker.evaluate(values)


def resolve(cache, platform, python, requirements, *options):
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--quiet", "--no-header", "--no-annotate"]
    target = ["--python", sys.executable, "--python-platform", platform.target, "--python-version", python]
    return subprocess.run(
        [*command, *target, "--cache-dir", cache, *options],
        input="\n".join(requirements),
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": platform.macos},
        capture_output=True,
        text=True,
    )


def problem(cache, platform, python, requirements, *options):
    """Like pip, take the newest versions even if they come only as source. Then ask for just those as wheels."""
    chosen = resolve(cache, platform, python, requirements, *options)
    if chosen.returncode == 0:
        chosen = resolve(
            cache, platform, python, chosen.stdout.split(), "--offline", "--no-deps", "--only-binary", ":all:"
        )
    return chosen.stderr if chosen.returncode else None


@pytest.mark.parametrize("python", [*CLAIMED, UNCLAIMED])
@pytest.mark.parametrize("name", PLATFORMS)
def test_pip_install_needs_no_compiler(cache, name, python):
    platform = PLATFORMS[name]
    requirements = wanted(platform, python)
    assert problem(cache, platform, python, requirements) is None
    if not any(line.startswith("onnxruntime") for line in requirements):  # then only because it cannot be had
        assert "onnxruntime" in problem(cache, platform, python, ["onnxruntime>=1.20"])


@pytest.mark.parametrize("name", ["Windows", "macOS 13", "Intel macOS 13"])
def test_the_pins_of_run_py_install_too(cache, name):
    platform, pins = PLATFORMS[name], ["--constraints", CHECKOUT / "constraints.txt"]
    assert problem(cache, platform, CLAIMED[-1], wanted(platform, CLAIMED[-1]), *pins) is None


def test_the_check_notices_a_version_that_comes_only_as_source(cache):
    assert "cryptography" in problem(cache, PLATFORMS["Intel macOS 15"], CLAIMED[-1], ["cryptography"])
