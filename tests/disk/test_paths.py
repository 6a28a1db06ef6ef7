import ntpath
import posixpath
from types import SimpleNamespace

import pytest

from expmem.disk import paths


@pytest.mark.parametrize(
    ("folder", "name", "whole"),
    [
        (r"C:\app", "src/a.py", r"C:\app\src\a.py"),
        (r"C:\app", "/c/Users/李雷/a.py", r"C:\Users\李雷\a.py"),
        ("/d/app", "a.py", r"D:\app\a.py"),
        (r"C:\app", "/d", "D:\\"),
        (r"C:\app", "/dev/null", r"C:\dev\null"),
        (r"C:\app", r"\\?\C:\app\a.py", r"\\?\C:\app\a.py"),
        (r"C:\app", "//src/app", None),
        (r"C:\app", "//src:app", None),
        (r"C:\app", r"\\src\app\a.py", None),
        (r"C:\app", r"\\?\UNC\src\app", None),
        ("", r"\??\UNC\src\app", None),
        (r"C:\app", r"\\.\pipe\a", None),
        ("", "//src/app", None),
        (r"\\nas\work\app", "a.py", r"\\nas\work\app\a.py"),
        (r"\\nas\work\app", "//NAS/work/app/a.py", r"\\NAS\work\app\a.py"),
        (r"\\nas\work\app", "//src/app", None),
    ],
)
def test_on_windows_a_name_leads_to_no_share_but_the_folders_own(monkeypatch, folder, name, whole):
    monkeypatch.setattr(paths, "os", SimpleNamespace(sep="\\", path=ntpath))
    found = paths.path_from(folder, name)
    assert (found and ntpath.normpath(found)) == whole


@pytest.mark.parametrize("name", ["/c/Users/a.py", "//src/app"])
def test_elsewhere_these_are_ordinary_paths(monkeypatch, name):
    monkeypatch.setattr(paths, "os", SimpleNamespace(sep="/", path=posixpath))
    assert paths.path_from("/app", name) == name
