"""A made-up store with something in every view, in English or in Chinese."""

from datetime import timedelta

from support import Clock, call_of, git_repo, open_memory

from expmem.cognition.lessons import Lesson, save_lessons
from expmem.model.evidence import Actor
from expmem.model.ids import new_id
from expmem.tools.registry import call_tool

# kind, importance, days ago, tags, then title and text in each language
RECORDS = {
    "utc": (
        ("decision", 9, 24, ["time"]),
        ("Store tide times in UTC", "Stations span three time zones, so we convert only for display."),
        ("潮汐时间一律按 UTC 存储", "测站分布在三个时区，所以只在显示时才换算成当地时间。"),
    ),
    "style": (
        ("habit", 7, 20, []),
        ("Prefers small commits", "One change to a commit, with a subject that says what it does."),
        ("喜欢小的提交", "每次提交只做一件事，标题写清楚做了什么。"),
    ),
    "summer": (
        ("experience", 7, 12, ["export"]),
        ("The export lost an hour in summer time", "It built tide times without a time zone. Pass `tz=UTC`."),
        ("夏令时期间导出少了一小时", "导出时生成的潮汐时间没有带时区，应当传入 `tz=UTC`。"),
    ),
    "tests": (
        ("convention", 5, 8, ["tests"]),
        ("Tests freeze the clock", "Use the `noon_utc` fixture, so that no test depends on the local time zone."),
        ("测试要冻结时钟", "使用 `noon_utc` 夹具，避免测试依赖本机时区。"),
    ),
    "feed": (
        ("entity", 4, 5, ["import"]),
        ("The harbour feed", "Sends heights in centimetres every six minutes, stamped in the station's time zone."),
        ("港口数据源", "每六分钟发送一次潮高，单位是厘米，时间戳用的是测站所在时区。"),
    ),
}
TEXTS = {
    "day": ("We release on Tuesdays.", "我们每周二发布。"),
    "other day": ("We release on Thursdays.", "我们每周四发布。"),
    "pytest": (
        "Run the station tests with pytest before every commit to the main branch.",
        "每次提交到主分支之前，先用 pytest 运行测站相关的全部测试。",
    ),
    "always pytest": (
        "Always run the station tests with pytest before every commit to the main branch.",
        "每次提交到主分支之前，都先用 pytest 运行测站相关的全部测试。",
    ),
    "fix": (
        "It built tide times without a time zone. Pass `tz=UTC` in `export.py`, and test a day in July.",
        "导出时生成的潮汐时间没有带时区。应当在 `export.py` 里传入 `tz=UTC`，并用七月的某一天来测试。",
    ),
    "question": ("What do our wrong tide times have in common?", "潮汐时间出错的几次，时区上有什么共同点？"),
    "insight title": ("Time zone bugs start at the edges", "时区问题总出在边界上"),
    "insight": (
        "Each wrong time came in through an import or left through an export. Check those first.",
        "每个错误的时间都来自导入或导出，应当先检查这两处。",
    ),
    "saved title": ("Charts label their axis in local time", "图表的横轴用当地时间"),
    "guard": ("Never push by force: the harbour office pulls from main.", "不要强制推送：港务处直接从 main 拉取。"),
    "lesson": (
        "That chart mixed feet and metres again. From now on, always give heights in metres.",
        "图表又把英尺和米混在一起了。以后潮高一律用米。",
    ),
    "open": (
        "The Falmouth station still lacks its 2027 tables. Next: ask the harbour office for the file.",
        "法尔茅斯测站还缺 2027 年的潮汐表。下一步：向港务处索取文件。",
    ),
    "saved": ("Sailors read them at the harbour, where UTC misleads.", "船员在港口看图，用 UTC 容易看错。"),
}
# Each prompt, its answer, and how full the context was, in percent.
DIALOGUE = (
    (
        ("Why did the export lose an hour in summer time?", "夏令时期间导出为什么少了一小时？"),
        ("It built its times without a zone. The fix is on its way.", "生成时间时没有带时区，我来修复。"),
        12,
    ),
    (("Yes, we store tide times in UTC.", "对，潮汐时间一律按 UTC 存储。"), ("Noted.", "记下了。"), 31),
    (
        ("Now draw next week's chart.", "现在画下周的图表。"),
        ("Here it is, with both tides.", "画好了，含高潮和低潮。"),
        48,
    ),
    (("Label the axis for sailors.", "把横轴标得让船员看得懂。"), ("It now shows local time.", "已改为当地时间。"), 74),
    (
        ("What does the harbour feed send?", "港口数据源发送什么？"),
        ("Heights, in centimetres.", "潮高，单位是厘米。"),
        18,
    ),
    (("Thanks, that is all.", "谢谢，就这些。"), ("Fair winds.", "一帆风顺。"), 29),
)
SESSION = "charts"
WORKSPACE = "git:example.invalid/harbour/tide-table"


def fill(home, project, language):
    """The ids of the records, by their names in RECORDS."""
    which, clock = ["en", "zh"].index(language), Clock()
    today, text = clock.now, {name: both[which] for name, both in TEXTS.items()}
    git_repo(project, "https://example.invalid/harbour/tide-table.git")

    def go_back(**span):
        clock.now = today - timedelta(**span)

    with open_memory(home, workspace=project, clock=clock) as memory:
        ids = {}
        for name, ((kind, importance, days, tags), *both) in RECORDS.items():
            title, content = both[which]
            go_back(days=days)
            ids[name] = memory.add(content, title, kind, importance, tags=tags, pinned=name == "style").id
        go_back(days=4)
        memory.update(ids["summer"], text["fix"])
        memory.transition(memory.add(text["day"], key="release day").id, "verified")
        memory.add(text["pytest"], kind="convention")
        go_back(days=2)
        run = memory.reflection.prepare(memory.reflection.start().id, [text["question"]]).run
        insight = {"title": text["insight title"], "content": text["insight"], "importance": 8}
        insight |= {"question_id": run.questions[0].id, "source_memory_ids": [ids["summer"], ids["feed"]]}
        ids["insight"] = memory.reflection.commit(run.id, [insight]).insights[0].id
        memory.add(text["other day"], key="release day")
        memory.add(text["always pytest"], kind="convention")
        memory.add(text["guard"], kind="convention", commands=["git push --force"], guard=True)
        go_back(days=1)
        _learn(memory, clock, text)
        go_back(hours=1)
        _converse(memory, clock, which)
        quote = DIALOGUE[1][0][which]
        asked = {"id": ids["utc"], "status": "verified", "method": "user-confirmation", "quote": quote}
        call_tool(call_of(memory), "expmem_transition", asked)
        memory.scoped(session_id=SESSION).add(text["saved"], text["saved title"], "decision", 6)
        memory.search(text["question"], "all")  # which embeds all of it
    return ids


def _learn(memory, clock, text):
    """One lesson that expmem finds itself, and unfinished work as reflection would save it."""
    turn, call = memory.observe("tables", "assistant", text["open"], clock()), call_of(memory)
    about = {"turns": [turn], "author": Actor(kind="agent", id="claude"), "workspaces": call.keys[:1]}
    save_lessons(call, [Lesson(id=new_id(), type="open", content=text["open"], **about)])
    memory.observe("tables", "user", text["lesson"], clock())


def _converse(memory, clock, which):
    before = 0
    for prompt, answer, percent in DIALOGUE:
        clock.advance(minutes=7)
        memory.observe(SESSION, "user", prompt[which], clock())
        memory.context(prompt[which], SESSION, percent * 1_670, 167_000, compacted=percent < before)
        memory.observe(SESSION, "assistant", answer[which], clock())
        before = percent
