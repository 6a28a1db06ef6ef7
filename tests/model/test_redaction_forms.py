import importlib.util
import random
import string
import sys

import pytest
from support import CHECKOUT

from expmem.model.redaction import MARK, redact

# In parts, so that no scanner takes this file for a leak.
BODY = "Zq7rT2mXk9LpA4vB" + "8nC3dE6fG1hJ5wYs0uIo"
KNOWN_MISSES = ["http -a bob:httP1e! example.com", "You can log in with admin / Welc0me!23"]


@pytest.fixture
def sets(monkeypatch):
    monkeypatch.syspath_prepend(CHECKOUT / "benchmarks")
    spec = importlib.util.spec_from_file_location("redaction_benchmark", CHECKOUT / "benchmarks" / "redaction.py")
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, spec.name, module)
    spec.loader.exec_module(module)
    return module


def test_each_secret_goes_and_everything_else_stays(sets):
    cases = list(sets.cases("development"))
    assert [redact(case.text)[0] for case in cases] == [case.expected for case in cases]


def test_the_later_sets_have_no_faults_but_the_known_ones(sets):
    cases = [*sets.cases("second"), *sets.cases("third")]
    assert [case.text for case in cases if sets.is_wrong(case)] == KNOWN_MISSES


def test_texts_that_are_cut_and_joined_are_redacted_for_good(sets):
    texts = [case.text for case in sets.cases("development")]
    chance = random.Random(0)
    for _ in range(2_000):
        pieces = (text[: chance.randint(5, 90)] + chance.choice(["", " ", "\n"]) for text in chance.sample(texts, 4))
        text = "".join(pieces)
        clean, kinds = redact(text)
        assert bool(kinds) == (clean != text)
        assert redact(clean) == (clean, [])


@pytest.mark.parametrize("form", ["DB_PASS=%s", "password: %s", "the password is %s", "密码是%s，好", "mysql -p%s db"])
def test_nearly_every_generated_password_goes_whole(form):
    chance = random.Random(0)
    alphabet = string.ascii_letters + string.digits * 2 + "!@#$%^&*()[]{}-_+=?"
    passwords = ["".join(chance.choices(alphabet, k=15)) + "7" for _ in range(500)]
    assert sum(redact(form % password)[0] != form % MARK for password in passwords) < 20


@pytest.mark.parametrize(
    "text",
    [
        "ipns_private_key: Option<Zeroizing<Vec<u8>>>,",
        "userPrivateKey: auth.keypair!.privateKey,",
        '"arn:aws:secretsmanager:*:*:secret:events!connection/*"',
        'print(f"password={password!r}")',
        "private_key = MLDSA44Ed25519PrivateKey(",
        'START = "-----BEGIN EC PRIVATE' + ' KEY-----"\nEND = "-----END EC PRIVATE KEY-----"',
        "TOKEN_ADDRESS=0x" + "3f786850e387550fdab836ed7e6dc881de23001b",
        "if password==other2:",
        "param_key = Py27UniStr(param_key)",
    ],
)
def test_code_about_credentials_stays(text):
    assert redact(text) == (text, [])


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("İİİ password=", "hunter2", " ok"),
        ("\ud800 😀 ", f"ghp_{BODY}", " ok"),
        ("found\x1b[1m", f"ghp_{BODY}", "\x1b[0m"),
        ("", f"ghp_\x1b[0m{BODY}", ""),
        ("token=", BODY * 200, " ok"),
        ('token="', BODY * 200, '" ok'),
        ("password=", f"{BODY}!(" * 20 + "x", " ok"),
    ],
    ids=["longer lower case", "wide letters", "after colour", "through colour", "long", "long in quotes", "symbols"],
)
def test_the_mark_covers_exactly_the_secret(before, secret, after):
    assert redact(before + secret + after)[0] == before + MARK + after
