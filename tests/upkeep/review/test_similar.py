"""Which texts a review takes for duplicates or for disagreeing. The pairs are model-labelled."""

import random
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from expmem.upkeep.review import similar
from expmem.upkeep.review.wording import judge

DISAGREEING = [
    ("The staging database listens on port 5432.", "The staging database listens on port 5433."),
    ("The API timeout is 30 seconds.", "We raised the API timeout to 60 seconds."),
    ("This project needs Python 3.11.", "This project needs Python 3.12."),
    ("Use pnpm to install packages.", "Use yarn to install packages."),
    ("Always squash commits when merging.", "Never squash commits when merging."),
    ("Run migrations during a deploy.", "Don't run migrations during a deploy."),
    ("Indent with tabs, not spaces.", "Indent with spaces, not tabs."),
    ("Prefer ruff over black for formatting.", "Prefer black over ruff for formatting."),
    ("Restart the worker before clearing the queue.", "Restart the worker after clearing the queue."),
    ("Telemetry is on in the nightly build.", "Telemetry is off in the nightly build."),
    ("The team standup is on Monday at 9.", "The team standup is on Tuesday at 10."),
    ("The pool has at least 2 and at most 8 workers.", "The pool has at least 8 and at most 2 workers."),
    ("The production cluster runs in us-east-1.", "The production cluster runs in eu-west-2."),
    ("Response caching is enabled for the gateway.", "Response caching is disabled for the gateway."),
    ("Source maps are uploaded to Sentry.", "Source maps are no longer uploaded to Sentry."),
    ("The user prefers dark mode in the editor.", "User prefers light mode in the editor"),
    ("The project uses Postgres as its main database.", "The project's main database is Oracle."),
    ("Use tabs for indentation.", "Use spaces for indentation."),
    ("We use Jest for frontend tests.", "We switched to Vitest for frontend tests."),
    ("The firmware is written in C.", "The firmware is written in C++."),
    ("The launcher is written in C#.", "The launcher is written in C++."),
    ("Alert when latency > 200ms", "Alert when latency < 200ms"),
    ("Pin numpy>=2.0 in requirements", "Pin numpy<2.0 in requirements"),
    ("The freezer offset is -5 degrees.", "The freezer offset is 5 degrees."),
    ("The plan costs $20 a month.", "The plan costs €20 a month."),
    ("Copy from replica to primary for reseeding.", "Copy from primary to replica for reseeding."),
    ("The gateway calls billing on checkout.", "The billing calls gateway on checkout."),
    ("冷库的目标温度是-5度", "冷库的目标温度是5度"),
    ("测试环境的数据库端口是5432", "测试环境的数据库端口是5433"),
    ("部署前必须运行数据库迁移", "部署前不要运行数据库迁移"),
    ("前端项目使用pnpm安装依赖", "前端项目使用yarn安装依赖"),
    ("生产环境的缓存已经开启", "生产环境的缓存已经关闭"),
    ("每周三下午发布新版本", "每周五下午发布新版本"),
    ("接口超时时间是30秒", "接口超时时间已改为60秒"),
]
DUPLICATES = [
    ("Run the tests before every push.", "run the tests before every push"),
    ("Run the linter before you commit.", "Please run the linter before committing."),
    ("The user prefers short answers without emoji.", "User prefers short answers, without emojis."),
    ("Redis 7 is the session store.", "The session store is Redis 7."),
    ("Never force-push to the main branch.", "Do not force-push to the main branch."),
    ("Release notes are kept in the CHANGELOG file.", "Release notes are always kept in a CHANGELOG file."),
    ("Logs go to the ops bucket in CloudWatch.", "Logs go to the ops bucket on CloudWatch."),
    ("Releases need approval from Alice and Bob.", "Releases need approval from Bob and Alice."),
    ("> Run the tests before every push.", "- Run the tests before every push."),
    ("Files are encoded as UTF-8.", "Files are encoded as UTF 8."),
    ("Open Settings -> Tokens to rotate it.", "Open Settings > Tokens to rotate it."),
    ("提交代码之前要先运行单元测试", "提交代码之前，请先运行单元测试。"),
    ("用户喜欢简洁的中文回答", "用户喜欢简洁的中文回答。"),
    ("日志文件保存在服务器的 logs 目录", "日志文件都保存在服务器的logs目录下"),
]
UNRELATED = [
    ("The auth service listens on port 8080.", "The billing service listens on port 9090."),
    ("Alice owns the billing service.", "Bob owns the search service."),
    ("The build fails when the disk is full.", "The build uses Bazel with a remote cache."),
    ("Use pytest for unit tests.", "Integration tests need Docker running."),
    ("数据库每天凌晨自动备份", "数据库连接池的大小是20"),
    ("订单服务的端口是8080", "支付服务的端口是9090"),
]


def verdict_on(one, other):
    matches = similar.earlier_matches([one, other])
    verdict = judge(other, one, matches[1][0][1]) if matches else None
    return verdict and verdict.type


@pytest.mark.parametrize(
    ("pair", "expected"),
    [
        *((pair, "disagreement") for pair in DISAGREEING),
        *((pair, "duplicate") for pair in DUPLICATES),
        *((pair, None) for pair in UNRELATED),
    ],
)
def test_a_pair_is_told_apart_by_its_wording(pair, expected):
    assert (verdict_on(*pair), verdict_on(*reversed(pair))) == (expected, expected)


def test_the_reason_names_both_values():
    assert judge("需要 Python 3.12", "需要 Python 3.11", 1).reason == 'one says "3.12" where the other says "3.11"'


def test_one_digit_at_the_end_of_a_long_text_is_a_disagreement():
    story = "The importer walks every folder and reads each file once. " * 1_000
    assert verdict_on(f"{story} The limit is 100.", f"{story} The limit is 200.") == "disagreement"


def test_long_notes_that_only_open_alike_are_no_pair():
    opening = "This note follows the template of the team. " * 50
    bodies = (
        "Kafka consumers stall when brokers rebalance partitions.",
        "Webpack bundles grow once locales are inlined.",
    )
    assert verdict_on(*(opening + body for body in bodies)) is None


def test_planted_pairs_are_found_among_many_with_few_comparisons(monkeypatch):
    chance = random.Random(1)
    words = ["".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(300)]
    texts = [" ".join(chance.sample(words, 12)) for _ in range(3_000)]
    texts += [f"{text} {chance.choice(words)}" for text in texts[:100]]
    compared = []
    cosines = similar._cosines
    monkeypatch.setattr(similar, "_cosines", lambda m, a, b: compared.append(len(a)) or cosines(m, a, b))
    matches = similar.earlier_matches(texts)
    assert [matches[3_000 + position][0][0] for position in range(100)] == list(range(100))
    assert sum(compared) < 64 * len(texts)  # all pairs would be 1,550 for each


def test_a_thousand_copies_of_one_pattern_do_not_make_half_a_million_pairs():
    matches = similar.earlier_matches(f"Build {number} passed on the runner." for number in range(1_000))
    assert len(matches) == 999
    assert max(map(len, matches.values())) <= 4


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.text(max_size=40) | st.sampled_from(["the", "1", "不", "not ."]), min_size=2, max_size=4))
def test_any_texts_give_a_result(texts):
    for later, matches in similar.earlier_matches(texts).items():
        assert all(earlier < later and similar.ALIKE <= cosine < 1.001 for earlier, cosine in matches)
    verdict = judge(texts[0], texts[1], 1)
    assert verdict is None or verdict.reason
