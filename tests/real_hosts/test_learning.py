"""A correction holds in the next conversation, though the model calls no memory tool."""

from real_hosts.scripted_model import Reply

RULE = "we use pnpm in this repo, never npm."


def test_a_correction_is_in_the_first_request_of_the_next_conversation(user, host):
    (corrected,) = host.ask(f"No, {RULE}", Reply("Understood."))
    assert len(corrected.injected("correction")) == 1
    host.ask("Thank you, that is all.", Reply("Goodbye."), resume=True)

    (lesson,) = user.report("list")["records"]
    assert lesson["content"] == RULE
    names = list(user.hosts)
    for next_host in (host, user.hosts[names[names.index(host.name) - 1]]):
        (request,) = next_host.ask("Write a short poem about autumn leaves.")
        (pack,) = request.injected("session")
        assert any(lesson["id"][:8] in line and RULE in line for line in pack.splitlines())
