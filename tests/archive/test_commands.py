import pytest
from hypothesis import given
from hypothesis import strategies as st

from expmem.archive.commands import commands_run_by, matches
from expmem.archive.path_patterns import covers


def runs(named, script):
    return any(matches(named.split(), words) for words in commands_run_by(script))


@pytest.mark.parametrize(
    "script",
    [
        "git push --force",
        "cd app && git push origin main --force",
        "false || git push --force; ls",
        "ls\ngit push --force",
        "git push --force 2>&1 | tail -3",
        "git push --force>log",
        ">log git push --force &",
        "(cd app; git push --force)",
        "{ git push --force; }",
        "if true; then git push --force; fi",
        "for r in a b; do git push $r --force; done",
        "case $x in a) git push --force;; esac",
        "echo $(git push --force)",
        'echo "done: $(git push "$(whoami)" --force)"',
        "echo `git push --force`",
        "cat <(git push --force)",
        "bash -c 'git push --force'",
        '/bin/sh -lc "cd app && git push --force"',
        "bash -euo pipefail -c 'git push --force'",
        "sudo -u deploy bash -c \"sh -c 'git push --force'\"",
        "eval 'git push' --force",
        "GIT_TRACE=1 A='b c' git push --force",
        "env -u PAGER A=1 git push --force",
        "timeout -s KILL 30 nice -n 5 git push --force",
        "ls | xargs -I {} git -C {} push --force",
        r"find . -name .git -execdir git push --force \;",
        "git -C dir push --force",
        "/usr/bin/git push --force",
        "\"git\" pu'sh' \\--force",
        "git push \\\n  --force",
        "git push --force # it's fine",
        "# don't worry\ngit push --force",
        "cat <<EOF >notes\nit's text\nEOF\ngit push --force",
        "bash <<'EOF'\ngit push --force\nEOF",
        "cat <<EOF\n$(git push --force)\nEOF",
        "sh <<< 'git push --force'",
        "git commit -m \"$(cat <<'EOF'\nDon't (ever) stop\nEOF\n)\" && git push --force",
        "echo $((1<<2))\ngit push --force",
        "echo a#b; git push --force",
        "git push --force 'left open",
    ],
)
def test_a_command_is_found_wherever_the_shell_would_run_it(script):
    assert runs("git push --force", script)


@pytest.mark.parametrize(
    "script",
    [
        "git push",
        "git push --force-with-lease",
        "git --force push",
        "echo 'git push --force'",
        "echo git push --force",
        "sudo echo git push --force",
        'git commit -m "never git push --force"',
        "grep -r 'x; git push --force' docs",
        "echo '$(git push --force)'",
        'echo "\\$(git push --force)"',
        "git push && npm install --force",
        "git push # --force",
        "git push > --force",
        "# git push --force",
        "cat <<EOF\ngit push --force\nEOF",
        "cat <<-'EOF'\n\t$(git push --force)\n\tEOF",
        "git commit -m \"$(cat <<'EOF'\nForbid it\n\ngit push --force\nEOF\n)\"",
        "bash -c 'echo git push --force'",
        "words=(git push --force)",
        "legit push --force",
        "command -v git push --force",
        "",
    ],
)
def test_words_that_do_not_run_are_no_command(script):
    assert not runs("git push --force", script)


@pytest.mark.parametrize(
    ("named", "script"),
    [
        ("pytest", "uv run --with x python -m pytest -q"),
        ("prisma migrate reset", "npx prisma migrate reset"),
        ("./deploy.sh prod", "bash scripts/deploy.sh prod"),
        ("sudo", "A=1 sudo ls"),
        ("kubectl --context", "kubectl --context=prod get pods"),
    ],
)
def test_a_command_is_found_behind_what_runs_it(named, script):
    assert runs(named, script)


@given(st.lists(st.sampled_from([*"'\"`$()<>|&;#\\\n -=1", "<<", "bash", "-c", "eval", "find", "uv"]), max_size=30))
def test_any_text_can_be_read(parts):
    assert all(commands_run_by("".join(parts)))


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("src/gen/", "src/gen/deep/a.py", "src/generic.py"),
        ("*.lock", "web/yarn.lock", "yarn.lock.txt"),
        ("src/*.py", "src/a.py", "src/deep/a.py"),
        ("src/**/*.py", "src/a.py", "lib/src/a.py"),
        ("**/migrations/", "migrations/1.sql", "old_migrations/1.sql"),
        ("db/**", "db/a/b", "dbs/a"),
        ("*.{ts,tsx}", "a/b.tsx", "a/b.t"),
        ("v[0-9]?.txt", "v12.txt", "va2.txt"),
        ("app/[id]/", "app/[id]/page.tsx", "app/new/page.tsx"),
        (".env", ".env", ".envrc"),
        ("[z-a]", "[z-a]", "b"),
    ],
)
def test_folders_and_globs(pattern, inside, outside):
    assert (covers(pattern, inside), covers(pattern, outside)) == (True, False)


@pytest.mark.parametrize(
    ("named", "script"),
    [
        *(("rm -rf", script) for script in ("rm -fr a", "rm -r -f a", "rm -rfv a")),
        ("git push -f", "git push -uf origin x"),
        ("git commit -a", "git commit -am x"),
        ("git push --force main", "git push origin main --force"),
        ("git push origin --force", "git push --force origin"),
        ("find -delete", "find . -delete"),
        ("pip install", "python3.12 -m pip install x"),
        ("pip install", "pip3 install x"),
        ("python manage.py flush", "python3 ./manage.py flush"),
        ("npm", "npm.cmd i"),
        *(("prisma migrate", f"{start} migrate") for start in ("pnpm prisma", "yarn prisma", "npx prisma@latest")),
        *(("pytest", f"{start} pytest") for start in ("conda run -n a", "pdm run", "mise exec --", "caffeinate -i")),
    ],
)
def test_another_spelling_of_a_command_matches(named, script):
    assert runs(named, script)


@pytest.mark.parametrize(
    ("named", "script"),
    [
        ("rm -rf", "rm -r a"),
        ("rm -rf", "rm --force -r a"),
        ("git push -f", "git push --follow-tags"),
        ("git push -f", "git -f push"),
        ("find -delete", "find . -depth -ls"),
        ("terraform apply -destroy", "terraform apply -auto-approve -state=days"),
        ("prisma", "pnpm add prisma"),
        ("npm install", "pnpm install"),
        ("pip install", "uv pip install x"),
        ("python2", "python3 x.py"),
    ],
)
def test_another_command_with_like_letters_does_not(named, script):
    assert not runs(named, script)
