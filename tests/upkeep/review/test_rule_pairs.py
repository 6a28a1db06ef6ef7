import pytest
from support import CHECKOUT

LINES = (CHECKOUT / "benchmarks" / "own_set" / "rule_pairs.txt").read_text(encoding="utf-8").splitlines()[1:]


@pytest.mark.parametrize(("label", "one", "other"), [line.split(" | ") for line in LINES])
def test_rules_that_both_hold_are_no_pair_and_the_others_disagree(memory, label, one, other):
    memory.add_many([{"content": one}, {"content": other}])
    assert [item.type for item in memory.upkeep.review().items] == ([] if label == "both" else ["disagreement"])


def test_where_only_a_word_differs_the_first_choice_drops_nothing(memory):
    memory.add_many({"content": f"Install the packages with {name}"} for name in ("npm", "pnpm"))
    assert [choice.action for choice in memory.upkeep.review().items[0].choices] == ["keep", "resolve", "resolve"]


@pytest.mark.parametrize("rule", ["Never commit .{} files", "Never commit *.{} files", "Always check the `.{}` file"])
def test_the_dot_of_a_file_name_does_not_end_a_rule(memory, rule):
    memory.add_many({"content": rule.format(name)} for name in ("env", "pem"))
    assert memory.upkeep.review().items == []
