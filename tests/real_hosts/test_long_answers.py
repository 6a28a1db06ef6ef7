"""Hosts cut a tool's answer that is too long. Ours reach the model whole."""

from real_hosts.scripted_model import Reply

from expmem import Memory


def test_the_longest_answers_arrive_whole(user, host):
    text = "缓存目录🚀" * 5_000
    with Memory(user.store, workspace=user.project) as memory:
        *_, record = memory.add_many({"content": f"{number} {text}"} for number in range(14))
    search, get = host.call("expmem_search", limit=20), host.call("expmem_get", id=record.id)
    _, searched, read = host.ask("Look it up.", search, get, Reply("Done."))

    assert len(searched.answer["hits"]) == int(searched.answer["nextCursor"])
    assert "truncated" not in searched.results[-1]
    assert read.answer["content"] == f"13 {text}"[: read.answer["nextOffset"]]
