import pytest

from expmem.cognition.learning.matters import could_share, share_in


@pytest.mark.parametrize(
    ("request_", "text"),
    [
        ("Start helpers with x_", "Prefix the helper with x_"),
        ("Write a changelog", "I wrote changelogs"),
        ("Copy the libraries", "COPYING A LIBRARY"),
        ("Use snake_case for aTable", "use snake case for a_table"),
        ("Add a resume", "Add a résumé"),
        ("Format the files", "Format — please — the ﬁles"),
        ("Put them in Docs/api_v2 with sha256", "put them in Docs/api_v2, with SHA256"),
    ],
)
def test_the_quick_look_keeps_every_text_that_shares_the_words(request_, text):
    assert share_in(request_, text) == 1
    assert could_share(request_, text, 1)


def test_the_quick_look_rules_out_a_text_on_another_matter():
    assert not could_share("Document the public functions", "The function crashed", 0.7)
    assert could_share("Document the public functions", "The function crashed", 0.3)
    assert not could_share("Document the public functions", "The function — it crashed", 0.7)
    assert not could_share("Use python3 for docs/api", "Use the other one", 0.7)
