"""config.toml, as people save and type it."""

import pytest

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
