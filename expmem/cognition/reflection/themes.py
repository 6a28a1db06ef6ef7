"""Groups a run's sources into themes, so that the agent has starting points for its questions."""

import math
import re
import warnings
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from expmem.core.call import Call
from expmem.model.record import title_of
from expmem.model.run import Run
from expmem.model.text import shorten

_MOST_THEMES = 5
_WORDS, _EXAMPLES = 5, 3
_MOST_TURNS = 300
_TEXT_CHARS = 3_000


@dataclass(frozen=True)
class Theme:
    """A group of a run's sources: its typical `words`, its `size`, and `examples` as titles by id."""

    words: list[str]
    size: int
    examples: dict[str, str]  # titles by id, the most typical first


def find_themes(call: Call, run: Run) -> list[Theme]:
    """Return the run's themes, the largest first."""
    library = call.personal
    library.archive.refresh()
    records = library.archive.views(source.memory_id for source in run.source_memories)
    sources = [(record.id, record.title, f"{record.title}\n{record.content}") for record in records]
    turns = [
        turn
        for span in run.source_turns
        for turn in library.recall.turns(span.session_id)
        if turn.role == "user" and span.since <= turn.at <= span.until
    ]
    sources += [(turn.id, title_of(turn.text), turn.text) for turn in turns[-_MOST_TURNS:]]
    worded = [(source, words) for source in sources if (words := _words(source[2][:_TEXT_CHARS]))]
    if not worded:
        return []
    themes = [
        Theme(words, len(members), {worded[i][0][0]: shorten(worded[i][0][1], 100) for i in members[:_EXAMPLES]})
        for words, members in _clusters([words for _, words in worded])
    ]
    return sorted(themes, key=lambda theme: -theme.size)


def _words(text: str) -> list[str]:
    """Return words as people write them, since they label the themes. Chinese has no spaces, so it comes in pairs."""
    from expmem.retrieval.language.tokens import content_terms

    pairs = [
        a + b
        for run in re.findall(r"[\u3400-\u9fff]+", text)
        for a, b in pairwise(run)
        if content_terms(a) and content_terms(b)
    ]
    return pairs + [
        word
        for word in re.findall(r"[^\W\d\u3400-\u9fff][^\W\u3400-\u9fff]{2,29}", text.lower())
        if content_terms(word)
    ]


def _clusters(documents: list[list[str]]) -> list[tuple[list[str], list[int]]]:
    """Return each cluster's strongest words, and its members from the centre outwards."""
    import numpy as np
    from sklearn.decomposition import NMF  # slow to import
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(analyzer=list, sublinear_tf=True, max_features=5_000)
    matrix: Any = vectorizer.fit_transform(documents).toarray()
    count = min(_MOST_THEMES, round(math.sqrt(len(documents) / 1.5)), matrix.shape[1])
    # Topics, not distances: short texts are all far apart, and clustering them leaves most in one heap.
    with warnings.catch_warnings(action="ignore"):  # an unconverged answer is good enough
        labels = NMF(count, init="nndsvda", random_state=0).fit_transform(matrix).argmax(axis=1)
    vocabulary = vectorizer.get_feature_names_out()
    clusters = []
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        centre = matrix[members].mean(axis=0)
        words = [str(vocabulary[column]) for column in np.argsort(-centre, kind="stable")[:_WORDS] if centre[column]]
        clusters.append((words, members[np.argsort(-matrix[members] @ centre, kind="stable")].tolist()))
    return clusters
