from promises import surface


def test_nothing_public_is_removed_and_nothing_is_added_unnoticed():
    current, promised = surface.current(), surface.promised()
    assert sorted(promised - current) == [], "programs written against a release rely on these"
    assert sorted(current - promised) == [], "to keep these for good, run: python tests/promises/surface.py"
