import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import files_holding, run_cli

from expmem.model.redaction import MARK, redact

# In parts, so that no scanner takes this file for a leak.
BODY = "Zq7rT2mXk9LpA4vB8nC3dE6fG1hJ5wYs0uIo"
KEY = f"sk-{BODY}"
PEM = "-----BEGIN RSA PRIVATE" + f" KEY-----\n{BODY}\n{BODY}\n-----END RSA PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("use ", KEY, " for staging"),
        ("密钥是", f"sk-ant-api03-{BODY}", "不要外传"),
        ("", "AKIA" + "Q7RT2MXK9LPA4VB8", "."),
        ("token ", f"ghp_{BODY}", ""),
        ("", "xoxb-" + "1234567890-abcdefABCDEF", ""),
        ("Authorization: Bearer ", BODY, ""),
        ("jwt ", f"eyJ{BODY}.eyJ{BODY}.{BODY}", " ends"),
        ("postgres://app:", "hunter2", "@db.internal:5432/app"),
        ("https://bob:", "p@ssw0rd", "@example.com/x"),
        ("https://bob:", "pass/w0rd", "@example.com/x"),
        ("DB_PASSWORD=", "correcthorse", "\nDEBUG=1"),
        ('{"api_key": "', BODY, '"}'),
        ("the password is ", "Tr0ub4dor", "."),
        ("before\n", PEM, "\nafter"),
    ],
)
def test_a_credential_goes_and_the_text_around_it_stays(before, secret, after):
    text, kinds = redact(before + secret + after)
    assert text == before + MARK + after
    assert kinds


@pytest.mark.parametrize(
    "text",
    [
        "Reset the password before the token expires",
        "password: required",
        "password = os.environ['DB_PASSWORD']",
        "API_KEY=${OPENAI_API_KEY}",
        "postgres://app:${PASSWORD}@db/app",
        "git@github.com:org/repo.git and http://localhost:8080/a@b",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "sk-learn-pipeline-helpers and task-management-system-v2",
        "max_tokens: 128000",
        "密码必须定期更换",
    ],
)
def test_ordinary_text_survives(text):
    assert redact(text) == (text, [])


PIECES = ["password", "token", "=", ": ", " ", "\n", "://", "@", "a:", "sk-", "Bearer ", BODY, "x1", '"', MARK, PEM]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=12).map("".join))
def test_any_text_is_redacted_for_good_and_a_change_is_reported(text):
    clean, kinds = redact(text)
    assert bool(kinds) == (clean != text)
    assert redact(clean) == (clean, [])


def test_a_planted_key_reaches_no_file_by_any_way_in(memory, tool, home):
    fields = {name: f"{name} {KEY}" for name in ("title", "key", "subject", "scope")}
    record = memory.add(f"The password for staging goes with {KEY}", tags=[KEY], **fields)
    assert record.content == f"The password for staging goes with {MARK}"
    told = [record.warnings, memory.add(KEY).warnings, memory.update(record.id, f"staging has {KEY}").warnings]
    told.append(memory.transition(record.id, "disputed", note=KEY).warnings)
    told.append(
        tool("write", content="x", evidence=[{"kind": "external-uri", "uri": f"https://a:{BODY}@b.c"}])["warnings"]
    )
    told.append([run_cli("add", f"again {KEY}").err])
    assert memory.observe("chat", "user", f"take {KEY}").redacted == ["API key"]
    memory.context(f"what about {KEY}?")
    memory.search(KEY, "all")
    run = memory.reflection.start()
    prepared = memory.reflection.prepare(run.id, [f"What does staging have, {KEY}?"])
    insight = {"question_id": prepared.questions[0].id, "content": KEY, "source_memory_ids": [record.id]}
    told += [prepared.warnings, memory.reflection.commit(run.id, [insight]).insights[0].warnings]
    assert all("redacted" in " ".join(warnings) for warnings in told)
    assert files_holding(home, BODY[:12]) == []
