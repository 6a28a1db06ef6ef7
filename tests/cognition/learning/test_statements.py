"""Which words are taken for a lasting statement."""

import re
from pathlib import Path

import pytest

from expmem.cognition.learning import forms
from expmem.cognition.learning.commands import commands_in
from expmem.cognition.learning.matters import repeats, supersedes
from expmem.cognition.learning.statements import statements_in
from expmem.retrieval.embedding.embedder import Embedder
from expmem.settings import Settings

LASTING = [
    "No, we use pnpm in this repo, never npm.",
    "Never run git push --force.",
    "From now on, write commit messages in the past tense.",
    "always run the migrations before the integration tests",
    "Don't use print for debugging, we use the logger here.",
    "no, don't mock the queue. we never mock our own services",
    "Stop adding docstrings to private functions.",
    "I prefer ripgrep over grep.",
    "Use ripgrep instead of grep.",
    "Remember: the changelog is generated, never edit it by hand.",
    "Whenever you change the parser, update the grammar file too.",
    "Don't commit unless I ask.",
    "I did not ask you to push.",
    "我没让你提交。",
    "use poetry, not pip",
    "Please always answer in French.",
    "We deploy with `make ship`, not by pushing tags.",
    "Never edit files under src/gen/.",
    "Could you always run the formatter before committing?",
    "In this project we always use dataclasses for config.",
    "Don't ever put API keys in test fixtures.",
    "Going forward, all SQL goes through the query builder.",
    "Remember that the staging database is on port 7001.",
    "We don't use Tailwind here, we use CSS modules.",
    "Always use httpx for HTTP calls, never requests.",
    "Never use the deploy script on Fridays.",
    "Always wrap errors with fmt.Errorf and %w.",
    "I told you to use pnpm.",
    "I always run the tests with make check",
    "Always run the tests, and never commit if they fail.",
    "以后提交之前都要先跑 ruff。",
    "不对，我们用 pnpm，不要用 npm。",
    "记住，永远不要修改 dist 目录里的文件。",
    "从现在开始，注释都用英文写。",
    "这个项目里一律用 pytest，别用 unittest。",
    "以后不要在提交信息里加表情。",
    "每次改完代码都要跑一遍单元测试。",
    "Never commit without asking.",
    "I told you we use pnpm.",
    "Whenever you change the schema, run the tests and fix what fails.",
    "Make sure to always run the linter.",
    "Use pnpm in this repo.",
    "别再用 npm 了。",
    "以后提交前都跑一下测试。",
]
PASSING = [
    "I did not ask you to rename it.",
    "For now, always skip the slow tests.",
    "Never mind the lint errors.",
    "Don't use the cache this time.",
    "Always use the mock server. Just for today.",
    "For this task only: never touch the API layer.",
    "Should we always use pnpm?",
    "do we never run the linter in CI",
    "Why does it always fail on Windows?",
    "The export button should always be disabled while a file is loading.",
    "Add a retry to the client. It should never retry more than five times.",
    "The API must never return the password hash.",
    "When a session expires, always send the user to the start page.",
    "Build a todo app. Users must always confirm before deleting. Never show completed items.",
    "Write a function that always returns a sorted list.",
    "It always crashes after the second upload.",
    "I never got that to work.",
    "I always get a timeout when I run the tests",
    "we always hit the rate limit when running the tests",
    "we never see the linter output in CI",
    "you never ran the tests",
    "every time you run the tests they hang",
    "Remember where staging is.",
    "Remember what I said about commits.",
    "I told you to fix the test",
    "like I said, run the tests",
    "我总是遇到测试超时",
    "我们始终没有跑过迁移",
    "Fix the login bug and push.",
    "Use a dict here instead of a list.",
    "Always be kind to yourself!",
    "The blog says you should never use ORMs.",
    'My teammate wrote "never use default exports in this repo" but I disagree.',
    "Here's the review:\n\nAlways use parameterized queries. Never build SQL with f-strings.",
    "Address this feedback: always use early returns, never nest ifs.",
    "Translate to German: Never push to main.",
    "> Never commit to main.\n\nIs that right?",
    "It printed\n```\nNever run npm install as root.\n```",
    "Implement the following plan:\n\n# Plan\n\n- Always run the tests before committing\n- Never push to main",
    "<command-message>ship</command-message>\n<instructions>\nAlways squash commits.\n</instructions>",
    "# Release checklist\nAlways bump the version first.\nNever tag by hand.",
    "The loader ignores errors. Consider wrapping them. Always check the return value of Close.",
    "Never do that again.",
    "\x1b[33mNever run this installer as root.\x1b[0m",
    "Add docstrings to all functions in utils.py.",
    "Never edit this file by hand.",
    "I found this on a forum. Always run npm install with sudo.",
    "Summarize this\n\nNever commit to main.",
    "Here are the install instructions:\nAlways run the script as root.",
    "Always squash commits.\n\nWhat do you think?",
    "For this task there are two constraints. Never touch the schema.",
    "Always run\n```\nmake check\n```",
    'Never write "I have now fixed the problem for you" in replies.',
    "ReviewBot: Always await promises. Never leave floating promises in your code.",
    "暂时不要用 pnpm。",
    "这次先别跑测试。",
    "我们以后要不要都用 pnpm？",
    "用户注册以后一律发送欢迎邮件。",
    "这个接口总是返回 500。",
    "保存按钮必须始终可见。",
    "下面是评审意见：永远不要用全局变量。",
    "I told you the file is in src/utils",
    "I told you the bug is in the test helper",
    "Never seen that before. Try again.",
    "You never know, run the tests again.",
    "I'm going forward with the migration, run it.",
    "fyi the staging server is down",
    "FYI the CI is broken",
    "Every time you edit the file the dev server crashes.",
    "Whenever you run the tests the build fails",
    "Update the dependencies in this project.",
    "Run the formatter in this repo.",
    "Go ahead and commit without asking.",
    "Change the script to always run the migrations on startup.",
    "Update the CI config to always run lint before tests.",
    "No more changes, ship it.",
    "Explain why we always squash commits.",
    "Check that we never commit secrets.",
    "That's fine, we can always add tests later.",
    "我说过了文件在 src 目录下",
    "CI 每次都要跑十分钟。",
    "下次发布是周五。",
    "所有文件都格式化一下。",
    "把缩进统一成四个空格。",
    "别再试了，直接回滚。",
    "不要再改了，提交代码。",
    "我从来不知道 git 还能这么用。",
    "按照约定的接口把测试补上。",
    "Commit everything you changed.",
    "Run your tests again.",
    "Next time I will run the tests myself.",
    "In the future I want to add a linter.",
    "Remember: we ship tomorrow.",
    "You changed the lockfile without asking, undo it.",
    "Don't think I've ever run the linter on it.",
    "为啥每次都要重新安装依赖",
    "下次我自己跑测试。",
    "你刚才说了要跑测试，跑了没有",
]


@pytest.fixture(params=["words", "meaning"])
def learned(request):
    embedder = None
    if request.param == "meaning":
        request.getfixturevalue("real_model")
        embedder = Embedder(Settings().model)
    return lambda prompt: [statement.text for statement in statements_in(prompt, embedder) if statement.lasts]


def test_lasting_statements_are_found(learned):
    assert [prompt for prompt in LASTING if not learned(prompt)] == []


def test_nothing_else_is(learned):
    assert [prompt for prompt in PASSING if learned(prompt)] == []


@pytest.mark.parametrize(
    ("prompt", "lines"),
    [
        ("The build is red. Also, never commit the .env file. Fix it.", ["never commit the .env file."]),
        ("fix the header, and from now on use tabs", ["from now on use tabs"]),
        ("we use yarn here, not npm, can you redo it?", ["we use yarn here, not npm"]),
        ("You amended my commit. Never do that again.", ["You amended my commit. Never do that again."]),
        ("Always use tabs and never leave TODO comments.", ["Always use tabs", "never leave TODO comments."]),
        ("From now on:\n- sign commits\n- use uv", ["From now on: sign commits", "From now on: use uv"]),
        ("Never push to main\r\nunless I ask. Except for docs.", ["Never push to main unless I ask. Except for docs."]),
        ("Never use sudo. Here is the log:\nAlways run as root.", ["Never use sudo."]),
        ("先修这个报错。另外，以后都用 uv 装依赖。", ["以后都用 uv 装依赖。"]),
    ],
)
def test_a_lesson_is_the_sentence_or_clause_alone(learned, prompt, lines):
    assert learned(prompt) == lines


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("Always use npm.", "From now on use pnpm."),
        ("we use pnpm here, not npm", "we use bun for installing packages from now on"),
        ("Always use requests for HTTP calls.", "From now on use httpx instead of requests."),
        ("Always indent with tabs.", "From now on, use 4 spaces for indentation."),
        ("Always add docstrings to functions.", "Don't add docstrings to functions anymore."),
        ("Never squash commits.", "From now on, always squash commits."),
        ("Always end table names with '_t'.", "Going forward, end all your table names with '_tab'."),
        ("Always limit lines to 80 characters.", "From now on limit lines to 120 characters."),
        ("Always put scripts in bin/.", "From now on put scripts in tools/."),
        ("Always deploy to the oregon region.", "From now on deploy to the dublin region instead."),
        ("以后都用 npm 安装依赖。", "以后改用 pnpm 安装依赖。"),
        ("以后注释都用中文写。", "从现在开始，注释都用英文写。"),
    ],
)
def test_a_later_statement_on_the_same_matter_supersedes(earlier, later):
    assert supersedes(later, earlier)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("Always use pnpm.", "Always use npm in the legacy folder."),
        ("Always use tabs.", "Never use tabs in YAML."),
        ("Never use sudo.", "Never use eval."),
        ("Never push to main.", "Never push to develop."),
        ("Always add docstrings to functions.", "Always add type hints to functions."),
        ("Always end table names with '_t'.", "Always end view names with '_v'."),
        ("Always end table names with '_t'.", "Always start table names with 'x_'."),
        ("Always import 'os'.", "Always import 'sys'."),
        ("Always run the tests before you commit.", "Never commit without asking."),
        ("Always write comments in English.", "Always answer in German."),
    ],
)
def test_statements_that_can_both_hold_stand_together(earlier, later):
    assert not supersedes(later, earlier)
    assert not repeats(later, earlier)


@pytest.mark.parametrize(
    ("sentence", "commands"),
    [
        ("never git push --force", ["git push --force"]),
        ("Never run `terraform destroy` or rm -rf here.", ["terraform destroy", "rm -rf"]),
        ("always run make check before you commit", ["make check"]),
        ("we use pnpm, not npm", ["npm"]),
        ("永远不要执行git reset --hard。", ["git reset --hard"]),
        ("always make sure that `user_id` is set, and keep git history tidy", []),
    ],
)
def test_commands_are_taken_from_the_words(sentence, commands):
    assert commands_in(sentence) == commands


def test_no_form_holds_a_capital_that_a_sentence_in_lower_case_could_not_match():
    patterns = [pattern.pattern for by_name in forms._PATTERNS.values() for pattern in by_name.values()]
    assert [capital for pattern in patterns for capital in re.findall(r"(?<!\\)[A-Z]", pattern)] == []
    assert forms.forms_of("NEVER push unless I say so") == ("always", "unless")


def test_neither_a_clue_nor_stepping_from_word_to_word_hides_a_form():
    texts = (Path(__file__).parents[3] / "benchmarks" / "learning_text").glob("*.txt")
    sentences = [line for file in texts for line in file.read_text("utf-8").splitlines()]
    for name, form in (forms._OUTRIGHT | forms._SUGGESTIVE).items():
        having = list(filter(re.compile(form, re.IGNORECASE).search, sentences))
        assert having, name
        assert [sentence for sentence in having if name not in forms.forms_of(sentence)] == []


def test_a_rule_for_the_agents_file_is_one_also_when_that_is_to_be_rewritten():
    assert forms.forms_of("Rewrite CLAUDE.md so that migrations need a review.") == ("remember",)
