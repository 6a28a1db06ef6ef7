"""What a backup, export, restore or sync did."""

from dataclasses import dataclass, field


@dataclass
class TransferCounts:
    """The numbers of records added, updated and forgotten, and of turns, in one direction of a transfer."""

    added: int = 0  # records
    updated: int = 0
    forgotten: int = 0
    turns: int = 0


@dataclass
class TransferReport:
    """The result of a backup, export, restore or sync. `conflicts` lists the ids of records that need a decision."""

    libraries: list[str] = field(default_factory=list)
    received: TransferCounts = field(default_factory=TransferCounts)  # what changed in this store
    sent: TransferCounts = field(default_factory=TransferCounts)  # what went into the archive or to the remote
    conflicts: list[str] = field(default_factory=list)  # the ids of records that now need a person's decision
    warnings: list[str] = field(default_factory=list)

    def warn(self, *messages: str) -> None:
        self.warnings = list(dict.fromkeys([*self.warnings, *messages]))
