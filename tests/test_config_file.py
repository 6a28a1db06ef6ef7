"""config.toml, as people save and type it."""

import os

import pytest

from expmem import limits
from expmem.errors import InvalidInput
from expmem.settings import load_settings

TEXT = '# Café 设置\nranking = "paper"\n\n[recall]\ndays = 30\n'


@pytest.mark.parametrize(
    "text", [TEXT, f"\ufeff{TEXT}", TEXT.replace("\n", " \r\n"), TEXT.rstrip(), TEXT.replace("30", "'30'")]
)
def test_how_it_was_saved_changes_nothing(tmp_path, text):
    (tmp_path / "config.toml").write_bytes(text.encode())
    settings = load_settings(tmp_path)
    assert (settings.ranking, settings.recall.days) == ("paper", 30)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (TEXT.encode("utf-16"), "save it as UTF-8"),
        (TEXT.encode("gbk"), "save it as UTF-8"),
        (TEXT.replace('"paper"', "“paper”").encode(), "line 2"),
        (TEXT.replace("paper", "Paper").encode(), "ranking: .*'paper'"),
        (TEXT.replace("days", "day").encode(), r"recall\.day\b"),
        (f'{TEXT}model = "none"\n'.encode(), r"recall\.model"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, data, cause):
    (tmp_path / "config.toml").write_bytes(data)
    with pytest.raises(InvalidInput, match=rf"config\.toml.*{cause}"):
        load_settings(tmp_path)


def test_the_size_has_a_limit(tmp_path):
    (path := tmp_path / "config.toml").write_bytes(TEXT.encode().ljust(limits.CONFIG_BYTES, b"#"))
    assert load_settings(tmp_path).ranking == "paper"
    for size in (limits.CONFIG_BYTES + 1, 2**28):
        os.truncate(path, size)
        with pytest.raises(InvalidInput, match=r"config\.toml is larger than the limit of 1 MB"):
            load_settings(tmp_path)


@pytest.mark.parametrize(
    ("text", "cause"), [("a." * 2_000 + "a = 1", "nested"), ("port = " + "9" * 5_000, "digits")], ids=["key", "number"]
)
def test_a_small_file_that_is_costly_to_parse_is_refused(tmp_path, text, cause):
    (tmp_path / "config.toml").write_text(text)
    with pytest.raises(InvalidInput, match=cause):
        load_settings(tmp_path)
