import pytest

from expmem.model.hidden_errors import hides_an_error

MISSING = "sh: pytest: command not found"


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("pytest -q 2>&1 | tail -20", MISSING),
        ("cd api && CI=1 npm test | head", "Tests:  2 failed, 8 passed"),
        ("make lint || true", "make: *** [lint] Error 1"),
        ("go test ./...; echo done", "--- FAIL: TestRetry (0.01s)"),
        ("bash -lc cargo build 2>&1 | tail", "error: could not find `Cargo.toml`"),
    ],
)
def test_an_error_behind_a_pipe_counts(command, output):
    assert hides_an_error(command, output)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("pytest -q", MISSING),
        ("pytest -q | tail", "0 failed, 12 passed, 0 errors"),
        ("cat build.txt | tail", MISSING),
        ("git show HEAD | head", "error: handled here"),
        ("docker compose logs api | tail", "ERROR the pool is closed"),
        ("python -c 'print(1 | 2)'", MISSING),
    ],
)
def test_a_success_or_a_quoted_error_does_not(command, output):
    assert not hides_an_error(command, output)
