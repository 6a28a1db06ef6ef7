from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from expmem.model.evidence import Actor, Verification
from expmem.model.merging import merge_records, outline_of
from expmem.model.record import RecordFile

START = datetime(2026, 1, 1, tzinfo=UTC)
FIRST = RecordFile(id="r", title="T", content="first", tags=["a", "b"], created_at=START, updated_at=START)
BASE = outline_of(FIRST)


def at(minute):
    return START + timedelta(minutes=minute)


def verified(record, minute):
    proof = Verification(actor=Actor(kind="user"), method="user-direct", claim_sha256=record.claim_sha256)
    return record.revised(at(minute), status="verified", verification=proof)


def texts(record):
    return [revision.content for revision in record.history] + [record.content]


def both_ways(ours, theirs, base=BASE):
    one, other = merge_records(ours, theirs, base), merge_records(theirs, ours, base)
    assert one == other
    return one


def test_changes_to_different_fields_both_stand():
    ours = FIRST.revised(at(1), content="second", tags=["a", "c"], pinned=True, ours=1)
    theirs = FIRST.revised(at(2), importance=9, tags=["a", "b", "d"])
    merged, clashed = both_ways(ours, theirs)
    assert (texts(merged), merged.importance, merged.pinned, clashed) == (["first", "second"], 9, True, False)
    assert sorted(merged.tags) == ["a", "c", "d"] and merged.model_extra == {"ours": 1}


def test_two_new_texts_are_kept_and_disputed():
    merged, clashed = both_ways(FIRST.revised(at(1), content="ours"), FIRST.revised(at(2), content="theirs"))
    assert (texts(merged), merged.status, clashed) == (["first", "ours", "theirs"], "disputed", True)


def test_a_verified_text_stands_against_a_later_one():
    ours = verified(FIRST.revised(at(1), content="ours"), 2)
    merged, _ = both_ways(ours, FIRST.revised(at(3), content="theirs"))
    assert (merged.content, merged.own_status) == ("ours", "verified") and "theirs" in texts(merged)


def test_a_verification_does_not_pass_to_the_other_sides_text():
    merged, _ = both_ways(FIRST.revised(at(1), content="second"), verified(FIRST, 2))
    assert (merged.content, merged.status, merged.verification) == ("second", "candidate", None)


def test_an_edit_that_was_undone_is_newer_than_the_edit():
    second = FIRST.revised(at(1), content="second")
    merged, clashed = both_ways(second, second.revised(at(2), content="first"), base=None)
    assert (texts(merged), clashed) == (["first", "second", "first"], False)


def test_an_edit_by_hand_is_no_clash():
    merged, clashed = both_ways(FIRST.changed(content="by hand", importance=2), FIRST)
    assert (texts(merged), merged.importance, clashed) == (["first", "by hand"], 2, False)


def test_a_copy_that_was_set_back_undoes_nothing():
    current = FIRST.revised(at(1), content="second", pinned=True, tags=["a", "b", "c"])
    assert both_ways(FIRST, current, outline_of(current)).record == current


def test_a_superseded_record_stays_so_through_a_later_change_of_status():
    merged, _ = both_ways(FIRST.revised(at(1), status="superseded"), verified(FIRST, 2))
    assert merged.status == "superseded"


EDITS = st.lists(
    st.tuples(
        st.integers(0, 5),
        st.fixed_dictionaries(
            {},
            optional={
                "content": st.sampled_from(["first", "x", "y", "z"]),
                "tags": st.lists(st.sampled_from("abcd"), unique=True),
                "importance": st.integers(1, 3),
                "status": st.sampled_from(["candidate", "disputed", "superseded"]),
            },
        ),
    ),
    max_size=4,
)


@settings(derandomize=True, deadline=None, database=None)
@given(EDITS, EDITS, st.sampled_from([BASE, None]))
def test_no_text_is_lost_and_merging_again_changes_nothing(our_edits, their_edits, base):
    ours = theirs = FIRST
    for minute, fields in our_edits:
        ours = ours.revised(at(minute), **fields)
    for minute, fields in their_edits:
        theirs = theirs.revised(at(minute), **fields)
    merged = merge_records(ours, theirs, base).record
    assert set(texts(merged)) == {*texts(ours), *texts(theirs)}
    assert merge_records(merged, theirs, outline_of(theirs)).record == merged
    assert merge_records(theirs, merged, outline_of(theirs)).record == merged


def test_a_guard_travels_and_an_agents_text_stays_marked_as_such():
    guarded = FIRST.revised(at(1), guard=True, commands=["git push"])
    assert both_ways(guarded, FIRST.revised(at(2), tags=["c"])).record.guard
    by_agent = FIRST.revised(at(1), content="second", relayed=True)
    merged = both_ways(by_agent, FIRST.revised(at(2), importance=9), base=None).record
    assert (merged.content, merged.is_users_word) == ("second", False)
