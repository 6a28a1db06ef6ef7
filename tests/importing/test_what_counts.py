"""A bad byte loses no memory, and a placeholder makes none."""

import pytest
from support import SAMPLES


def test_a_cut_character_costs_only_itself(machine):
    report = machine.run("codex", SAMPLES / "field/codex-bad-byte/codex")
    assert (report.created, [warning.code for warning in report.warnings]) == (2, ["not-utf8"])
    assert "面\ufffd" in machine.record("printers").content


@pytest.mark.parametrize(
    ("body", "records"),
    [
        *(
            (body, 0)
            for body in (
                "",
                "- (none)",
                "_No memories recorded yet._",
                "None recorded.",
                "- No durable user preferences identified.",
                "Nothing has been saved yet.",
                "<!-- Write\nhere -->",
                "（暂无内容）",
            )
        ),
        *((body, 3) for body in ("No tabs.", "No release notes on Fridays.", "None of the tests need Docker.")),
    ],
)
def test_a_placeholder_is_no_record_in_any_kind_of_file(machine, tmp_path, body, records):
    (tmp_path / "note.md").write_text(f"# Note\n{body}", "utf-8")
    (tmp_path / "memory_summary.md").write_text(f"## Tips\n{body}", "utf-8")
    (tmp_path / "MEMORY.md").write_text(f"# Task Group: A\n## Reusable knowledge\n{body} [Task 1]", "utf-8")
    assert machine.run("codex", tmp_path).created == records
