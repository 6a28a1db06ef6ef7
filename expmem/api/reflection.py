"""`Memory.reflection`."""

from collections.abc import Mapping, Sequence
from typing import Any

from expmem.cognition.reflection import steps
from expmem.cognition.reflection.steps import Committed, Prepared
from expmem.cognition.reflection.themes import Theme
from expmem.core.call import Call
from expmem.model.run import Run
from expmem.records.source_tree import Source, source_tree


class Reflection:
    """Turns what has happened into insights. The caller does the thinking; this finds the evidence and checks it."""

    def __init__(self, call: Call) -> None:
        self._call = call

    def start(self) -> Run:
        """Open a run over what has not been reflected on, or return the open one."""
        return steps.start_run(self._call)

    def runs(self) -> list[Run]:
        """This workspace's runs, oldest first."""
        return self._call.personal.runs.of_workspace(self._call.keys)

    def get(self, run_id: str) -> Run:
        return steps.get_run(self._call, run_id)

    def themes(self, run_id: str) -> list[Theme]:
        """The run's sources in groups, as starting points for questions."""
        return steps.run_themes(self._call, run_id)

    def prepare(self, run_id: str, questions: Sequence[str]) -> Prepared:
        """Retrieve evidence for each question. Preparing again replaces the questions."""
        return steps.prepare_run(self._call, run_id, questions)

    def commit(self, run_id: str, insights: Sequence[Mapping[str, Any]] = ()) -> Committed:
        """Save the insights as candidates and complete the run. A completed run returns what it has.

        Each has `question_id`, `content` and `source_memory_ids`, and may have `title`, `importance` and `tags`.
        """
        return steps.commit_run(self._call, run_id, insights)

    def cancel(self, run_id: str) -> Run:
        return steps.cancel_run(self._call, run_id)

    def sources(self, record_id: str) -> Source:
        """A record, the records and turns that it was drawn from, and theirs."""
        return source_tree(self._call, record_id)
