import pytest

from expmem.cognition.injection.signatures import signatures_of

RULES = {
    "errcheck": "[lint:go] cmd/a.go:14:2: Error return value of `f.Close` is not checked (errcheck)\n\tf.Close()\n\t^",
    "e501": "src/app.py:3:121: E501 Line too long (130 > 120)\nFound 1 error.",
    "b008": "B008 Do not perform function call in argument defaults\n --> src/app.py:9:14",
    "no-untyped-def": "src/app.py:7: error: Function is missing a type annotation  [no-untyped-def]",
    "@typescript-eslint/no-explicit-any": "/app/a.ts\n  4:12  error  No any  @typescript-eslint/no-explicit-any",
    "md040": "docs/a.md:26 error MD040/fenced-code-language Fenced code blocks should have a language specified",
    "needless_return": "error: unneeded `return`\n  = help: to override, add `#[allow(clippy::needless_return)]`",
    "style/for": "lib/a.rb:3:5: C: [Correctable] Style/For: Prefer each over for.",
    "useconst": "src/a.ts:1:1 lint/style/useConst  FIXABLE",
    "subject-case": "⧗   input: Fix It\n✖   subject must not be sentence-case [subject-case]",
}


@pytest.mark.parametrize(("rule", "output"), RULES.items())
def test_a_linters_complaint_is_its_rule(rule, output):
    assert signatures_of(f"Exit code 1\n{output}") == [("rule", rule)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("zsh: command not found: docker", "bash: line 1: docker: command not found"),
        (
            "fatal: pathspec 'apps/api/a.ts' did not match any files",
            "\x1b[31mfatal:\x1b[0m pathspec 'web/b.tsx' did not match any files\r\n",
        ),
        (
            "GraphQL: Could not resolve to a Repository with the name 'me/app'. (repository)",
            "gh: Could not resolve to a Repository with the name 'you/tool'.",
        ),
        (
            "Error: listen EADDRINUSE: address already in use :::3000",
            "Error: listen EADDRINUSE: address already in use 127.0.0.1:8080",
        ),
        (
            "Traceback (most recent call last):\n  File \"b.py\"\nModuleNotFoundError: No module named 'yaml'",
            "tests/test_c.py:1: in <module>\n    import yaml\nE   ModuleNotFoundError: No module named 'yaml'",
        ),
    ],
)
def test_paths_numbers_and_wrapping_do_not_change_a_message(one, other):
    assert signatures_of(one) == signatures_of(other)
    assert [signature.kind for signature in signatures_of(one)] == ["message"]


@pytest.mark.parametrize("text", ["zsh: command not found: {}", "ModuleNotFoundError: No module named '{}'"])
def test_the_name_of_what_is_missing_tells_errors_apart(text):
    assert signatures_of(text.format("docker")) != signatures_of(text.format("psql"))


@pytest.mark.parametrize(
    "output",
    [
        "--- FAIL: TestRetry (0.01s)\n    retry_test.go:40: error is not nil\nFAIL\tapp/retry\t0.2s",
        "E   AssertionError: assert 3 == 4\nFAILED tests/test_a.py::test_b\n1 failed, 8 passed",
        "src/a.ts(3,7): error TS2322: Type 'string' is not assignable to type 'number'.",
        "cmd/a.go:3:2: undefined: retry (typecheck)",
        "error[E0308]: mismatched types\nerror: could not compile `app` due to 1 previous error",
        "ls: src/old: No such file or directory",
    ],
)
def test_the_work_in_hand_has_no_lasting_signature(output):
    assert {signature.kind for signature in signatures_of(output)} <= {"code"}
