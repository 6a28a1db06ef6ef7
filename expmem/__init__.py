"""Long-term memory for coding agents. What this module exports is public; all else but the adapters is private."""

TYPE_CHECKING = False  # a hook starts here, and has no time to import `typing`
if TYPE_CHECKING:
    from expmem.api.libraries import Libraries
    from expmem.api.recall import Recall
    from expmem.api.reflection import Reflection
    from expmem.api.tools import MemoryTool
    from expmem.api.transfer import Transfer
    from expmem.api.upkeep import Upkeep
    from expmem.async_memory import AsyncMemory
    from expmem.cognition.reflection.auto import AutoReflection
    from expmem.cognition.reflection.inquiry import Inquiry
    from expmem.cognition.reflection.steps import CommittedRun, PreparedRun
    from expmem.cognition.reflection.themes import Theme
    from expmem.errors import EditConflict, ExpmemError, InvalidInput, NotFound, StoreError
    from expmem.importing.interface import Draft, DraftKind, Importer, Place, Scan, SourceFile, StoredDocument
    from expmem.libraries.managing import LibraryInfo
    from expmem.memory import Memory
    from expmem.model.evidence import Actor, Evidence, EvidenceKind, Verification, VerificationMethod
    from expmem.model.import_report import ImportItem, ImportNotice, ImportReport, ImportStatus
    from expmem.model.record import Anchor, Kind, LessonType, Provenance, ReasonCode, Record, Revision, Status
    from expmem.model.run import Bookmark, Run, RunQuestion, RunSource, RunStatus, RunTrigger, TurnSpan
    from expmem.model.search import Hit, Hits, Tier
    from expmem.model.turn import Conversation, Role, Turn
    from expmem.recall.backfill import BackfillReport
    from expmem.records.reading import KeyHistory
    from expmem.records.source_tree import SourceTree
    from expmem.transfer.report import TransferCounts, TransferReport
    from expmem.upkeep.review.report import Review, ReviewAction, ReviewChoice, ReviewItem, ReviewItemType

__version__ = "0.2.0"
__all__ = [
    "Actor",
    "Anchor",
    "AsyncMemory",
    "AutoReflection",
    "BackfillReport",
    "Bookmark",
    "CommittedRun",
    "Conversation",
    "Draft",
    "DraftKind",
    "EditConflict",
    "Evidence",
    "EvidenceKind",
    "ExpmemError",
    "Hit",
    "Hits",
    "ImportItem",
    "ImportNotice",
    "ImportReport",
    "ImportStatus",
    "Importer",
    "Inquiry",
    "InvalidInput",
    "KeyHistory",
    "Kind",
    "LessonType",
    "Libraries",
    "LibraryInfo",
    "Memory",
    "MemoryTool",
    "NotFound",
    "Place",
    "PreparedRun",
    "Provenance",
    "ReasonCode",
    "Recall",
    "Record",
    "Reflection",
    "Review",
    "ReviewAction",
    "ReviewChoice",
    "ReviewItem",
    "ReviewItemType",
    "Revision",
    "Role",
    "Run",
    "RunQuestion",
    "RunSource",
    "RunStatus",
    "RunTrigger",
    "Scan",
    "SourceFile",
    "SourceTree",
    "Status",
    "StoreError",
    "StoredDocument",
    "Theme",
    "Tier",
    "Transfer",
    "TransferCounts",
    "TransferReport",
    "Turn",
    "TurnSpan",
    "Upkeep",
    "Verification",
    "VerificationMethod",
]

# A module is imported when one of its names is first used.
_NAMES_BY_MODULE = {
    "api.libraries": ("Libraries",),
    "api.recall": ("Recall",),
    "api.reflection": ("Reflection",),
    "api.tools": ("MemoryTool",),
    "api.transfer": ("Transfer",),
    "api.upkeep": ("Upkeep",),
    "async_memory": ("AsyncMemory",),
    "cognition.reflection.auto": ("AutoReflection",),
    "cognition.reflection.inquiry": ("Inquiry",),
    "cognition.reflection.steps": ("CommittedRun", "PreparedRun"),
    "cognition.reflection.themes": ("Theme",),
    "errors": ("EditConflict", "ExpmemError", "InvalidInput", "NotFound", "StoreError"),
    "importing.interface": ("Draft", "DraftKind", "Importer", "Place", "Scan", "SourceFile", "StoredDocument"),
    "libraries.managing": ("LibraryInfo",),
    "memory": ("Memory",),
    "model.evidence": ("Actor", "Evidence", "EvidenceKind", "Verification", "VerificationMethod"),
    "model.import_report": ("ImportItem", "ImportNotice", "ImportReport", "ImportStatus"),
    "model.record": ("Anchor", "Kind", "LessonType", "Provenance", "ReasonCode", "Record", "Revision", "Status"),
    "model.run": ("Bookmark", "Run", "RunQuestion", "RunSource", "RunStatus", "RunTrigger", "TurnSpan"),
    "model.search": ("Hit", "Hits", "Tier"),
    "model.turn": ("Conversation", "Role", "Turn"),
    "recall.backfill": ("BackfillReport",),
    "records.reading": ("KeyHistory",),
    "records.source_tree": ("SourceTree",),
    "transfer.report": ("TransferCounts", "TransferReport"),
    "upkeep.review.report": ("Review", "ReviewAction", "ReviewChoice", "ReviewItem", "ReviewItemType"),
}


def __getattr__(name: str) -> object:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            from importlib import import_module

            return getattr(import_module(f"expmem.{module}"), name)
    raise AttributeError(f"module 'expmem' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *(name for name in globals() if name.startswith("__"))]
