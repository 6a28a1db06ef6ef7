from expmem.hosts.hooks.warm_client import fingerprint


def test_each_setting_gives_another_fingerprint_and_the_store_does_not(monkeypatch):
    seen = {fingerprint()}
    monkeypatch.setenv("EXPMEM_HOME", "elsewhere")
    assert fingerprint() in seen
    for chars in range(100):
        monkeypatch.setenv("EXPMEM_INJECT__MAX_CHARS", str(chars))
        seen.add(fingerprint())
    assert len(seen) == 101
    assert {len(one) for one in seen} == {8}  # entries are matched by their start
