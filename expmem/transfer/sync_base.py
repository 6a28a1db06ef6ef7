"""What a library and a remote had in common at their last sync. It holds ids and hashes, and no text."""

from collections.abc import Collection

from pydantic import BaseModel, Field

from expmem.model.merging import Outline, digest, outline_of
from expmem.transfer.contents import Contents


class SyncBase(BaseModel):
    records: dict[str, Outline] = Field(default_factory=dict)
    runs: dict[str, str] = Field(default_factory=dict)
    tombstones: set[str] = Field(default_factory=set)
    turns: set[str] = Field(default_factory=set, description="Those that were here once: a pruned one stays away.")

    def advanced(self, shared: Contents, left_out: Collection[str], turns: Collection[str]) -> "SyncBase":
        """Return the base once both sides have all of `shared`, but for the records that are `left_out`."""
        records = {name: outline_of(record) for name, record in shared.records.items() if name not in left_out}
        return SyncBase.model_construct(
            records={name: outline for name, outline in self.records.items() if name in left_out} | records,
            runs={name: digest(run.to_json()) for name, run in shared.runs.items()},
            tombstones=set(shared.tombstones),
            turns=self.turns.union(turns),
        )
