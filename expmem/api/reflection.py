"""`Memory.reflection`."""

from collections.abc import Mapping, Sequence
from typing import Any

from expmem.api.handle import StoreUser
from expmem.cognition.reflection import steps
from expmem.cognition.reflection.steps import CommittedRun, PreparedRun
from expmem.cognition.reflection.themes import Theme
from expmem.model.run import Run
from expmem.records.source_tree import SourceTree, source_tree


class Reflection(StoreUser):
    """`Memory.reflection`: turns records and turns into insights.

    You ask the questions and write the insights; expmem retrieves the evidence and checks the citations.

    Example:
        >>> note = memory.add("The login test failed because it read the real clock")
        >>> run = memory.reflection.start()
        >>> [question] = memory.reflection.prepare(run.id, ["Why did the login test fail?"]).questions
        >>> insight = {
        ...     "question_id": question.id,
        ...     "content": "Tests must not read the real clock",
        ...     "source_memory_ids": [hit.id for hit in question.hits],
        ... }
        >>> [saved] = memory.reflection.commit(run.id, [insight]).insights
        >>> memory.reflection.sources(saved.id).sources[0].id == note.id
        True
    """

    def start(self) -> Run:
        """Open a run over what has not been reflected on, or add that to the run that is open.

        Returns:
            The open run.

        Raises:
            InvalidInput: No run is open, and there is nothing to reflect on.
        """
        return steps.start_run(self._call)

    def runs(self) -> list[Run]:
        """List this workspace's runs.

        Returns:
            The runs of every status, oldest first.

        Raises:
            StoreError: The store cannot be read.
        """
        return self._call.personal.runs.of_workspace(self._call.keys)

    def get(self, run_id: str) -> Run:
        """Fetch a run.

        Args:
            run_id: The run's id, or a unique start of it.

        Returns:
            The run.

        Raises:
            NotFound: There is no such run.
            InvalidInput: The id is the start of several, or the run's file is broken.
        """
        return steps.get_run(self._call, run_id)

    def themes(self, run_id: str) -> list[Theme]:
        """Group a run's records and turns into themes, as starting points for questions.

        Args:
            run_id: The run's id, or a unique start of it.

        Returns:
            Up to five themes, the largest first.

        Raises:
            NotFound: There is no such run.
            InvalidInput: The id is the start of several.
        """
        return steps.run_themes(self._call, run_id)

    def prepare(self, run_id: str, questions: Sequence[str]) -> PreparedRun:
        """Retrieve evidence for each question. Preparing a run again replaces its questions.

        Args:
            run_id: The run's id, or a unique start of it.
            questions: At least one and at most `reflection.max_insights` questions, of up to 300 characters each.

        Returns:
            The run, and each question with its id and its hits.

        Raises:
            NotFound: There is no such run.
            InvalidInput: The run is completed or cancelled, or the questions are blank, too many or too long.
        """
        return steps.prepare_run(self._call, run_id, questions)

    def commit(self, run_id: str, insights: Sequence[Mapping[str, Any]] = ()) -> CommittedRun:
        """Save insights as candidates, and complete the run. Committing a completed run changes nothing.

        Args:
            run_id: The run's id, or a unique start of it.
            insights: At most one for each question. Each has `question_id`, `content` and `source_memory_ids`, which
                are ids of that question's hits. It may have `title`, `importance` and `tags`.

        Returns:
            The completed run and its insights.

        Raises:
            NotFound: There is no such run.
            InvalidInput: The run is cancelled, or an insight is invalid or cites what `prepare` did not retrieve.
        """
        return steps.commit_run(self._call, run_id, insights)

    def cancel(self, run_id: str) -> Run:
        """Cancel an open run. `start` takes its records up again.

        Args:
            run_id: The run's id, or a unique start of it.

        Returns:
            The cancelled run.

        Raises:
            NotFound: There is no such run.
            InvalidInput: The run is completed.
        """
        return steps.cancel_run(self._call, run_id)

    def sources(self, record_id: str) -> SourceTree:
        """Trace a record back to the records and turns that it was drawn from.

        Args:
            record_id: The record's id, or a unique start of it.

        Returns:
            A tree with the record at its root.

        Raises:
            NotFound: There is no such record.
            InvalidInput: The id is the start of several.
        """
        return source_tree(self._call, record_id)
