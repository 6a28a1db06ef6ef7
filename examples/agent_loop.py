"""An agent whose context fills: at 70% it reflects, and its next session starts with the insight.

`think` stands where you would call a language model. Everything else is what a real agent does.
"""

from scratch import use_scratch_home

from expmem import Memory

LIMIT_TOKENS = 1_000  # where this agent would compact its context
CONVERSATION = [
    ("The invoice test failed again last night.", "It compares the due date with today(), and it ran across midnight."),
    ("Now the coupon test is flaky too.", "It also reads the real clock: the coupon expired in the middle of the run."),
    ("Please fix both.", "Both pass 500 times in a row with the clock frozen by time-machine."),
    ("Good. Next, the changelog.", "On it."),
]


def think(task: str) -> str:
    return {
        "ask a question": "Why were the invoice and coupon tests flaky?",
        "draw an insight": "Flaky tests here come from reading the real clock. Freeze it with time-machine.",
    }[task]


def reflect(memory: Memory) -> None:
    run = memory.reflection.start()  # the run that the notice opened
    (question,) = memory.reflection.prepare(run.id, [think("ask a question")]).questions
    insight = {
        "question_id": question.id,
        "content": think("draw an insight"),
        "importance": 8,
        "source_memory_ids": [hit.id for hit in question.hits[:3]],
    }
    done = memory.reflection.commit(run.id, [insight])
    print(f"Run {done.run.status}, opened by {done.run.trigger}: {done.insights[0].content}\n")


project = use_scratch_home() / "shop"
project.mkdir()

with Memory(workspace=project) as memory:
    used_tokens = 0
    for prompt, reply in CONVERSATION:
        notes = memory.context(prompt, session_id="monday", used_tokens=used_tokens, limit_tokens=LIMIT_TOKENS)
        if '<expmem kind="pressure">' in notes:
            print(notes)
            reflect(memory)
        memory.observe("monday", "user", prompt)
        memory.observe("monday", "assistant", reply)
        used_tokens += 240  # as the model's API reports it

with Memory(workspace=project) as memory:
    print("The next session is told:")
    print(memory.context("A flaky test again. Could it be reading the real clock?", session_id="tuesday"))
