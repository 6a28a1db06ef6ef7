"""In structured data, a field's name tells whether its value is a secret."""

import json

import pytest

from expmem.model.redaction import MARK, redact_json


@pytest.mark.parametrize("name", ["password", "DB_PASS", "apiKey", "client_secret", "密码"])
def test_a_value_is_judged_with_its_name(name):
    clean, kinds = redact_json({"login": [{name: "hunter2xyzQ8kd"}, {name: ["hunter2xyzQ8kd"]}]})
    assert clean == {"login": [{name: MARK}, {name: [MARK]}]}
    assert kinds
    assert redact_json(clean) == (clean, [])


def test_identifiers_and_placeholders_stay():
    fields = {
        "key": "aB3dE5fG7hJ9kL1mN2pQ4rS6",
        "keywords": ["aB3dE5fG7hJ9kL1mN2pQ4rS6"],
        "sessionId": "eb8a690e-f9be-4be4-a0b9-87f00037d089",
        "password": "$DB_PASSWORD",
    }
    assert redact_json(fields) == (fields, [])


def test_an_unknown_field_of_a_file_is_neither_shown_nor_saved_again(memory, home):
    path = home / "archive" / "note" / "db.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"content": "The staging database", "login": {"password": "hunter2xyz"}}))
    [record] = memory.list()
    assert "hunter2xyz" not in record.model_dump_json()
    memory.update(record.id, importance=7)
    assert json.loads(path.read_text())["login"] == {"password": MARK}
