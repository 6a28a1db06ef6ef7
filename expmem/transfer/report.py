"""What a backup, export, restore or sync did."""

from dataclasses import dataclass, field


@dataclass
class Counts:
    added: int = 0  # records
    updated: int = 0
    forgotten: int = 0
    turns: int = 0


@dataclass
class TransferReport:
    libraries: list[str] = field(default_factory=list)
    received: Counts = field(default_factory=Counts)  # what changed in this store
    sent: Counts = field(default_factory=Counts)  # what went into the archive or to the remote
    conflicts: list[str] = field(default_factory=list)  # the ids of records that now need a person's decision
    warnings: list[str] = field(default_factory=list)

    def warn(self, *messages: str) -> None:
        self.warnings = list(dict.fromkeys([*self.warnings, *messages]))
