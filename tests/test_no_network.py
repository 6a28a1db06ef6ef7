import subprocess
import sys

SESSION = """
import sys

calls = []
watched = ("socket.connect", "socket.bind", "socket.getaddrinfo", "socket.sendto")
sys.addaudithook(lambda event, arguments: event in watched and calls.append(event))

from expmem import Memory

with Memory(workspace=".") as memory:
    records = memory.add_many({"content": f"The walrus job retries {n} times", "importance": 9} for n in range(4))
    memory.observe("chat", "user", "How often does the walrus job retry?")
    assert "pressure" in memory.context("walrus job", session_id="chat", used_tokens=80, limit_tokens=100)
    assert memory.search("walrus", tier="all").warnings == []
    (run,) = memory.reflection.runs()
    memory.reflection.prepare(run.id, ["How often does it retry?"])
    memory.upkeep.review()
print(calls)
"""


def test_once_the_model_is_there_a_whole_session_opens_no_connection_and_no_port(real_model):
    ran = subprocess.run([sys.executable, "-c", SESSION], capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("[]\n", "")
