"""Every setting, with its default. The descriptions become docs/settings.md.

pydantic-settings is not used: importing it takes several Python start-ups, which a prompt hook does not have.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from expmem.config import raw_setting, read_config
from expmem.errors import InvalidInput
from expmem.model.base import describe


class SettingsTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)


class RecallSettings(SettingsTable):
    keep: Literal["expiring", "all", "none"] = Field(
        "expiring", description="Whose dialogue is copied into day files: hosts that delete their logs, all, or none."
    )
    days: int = Field(0, ge=0, le=36_500, description="Days that day files are kept. 0 keeps them for good.")


class InjectSettings(SettingsTable):
    session: bool = Field(True, description="Give a pack of pinned records and rules at a session's start.")
    memories: bool = Field(True, description="Give relevant memories at each prompt.")
    turns: bool = Field(True, description="Let Recall turns be among those memories.")
    failures: bool = Field(True, description="Give the record that solved an error when a tool call meets it again.")
    anchors: bool = Field(True, description="Give the records that name a file or a command at that act.")
    max_items: int = Field(3, ge=1, le=20, description="Memories in one injection.")
    max_chars: int = Field(2_000, ge=500, le=8_000, description="Characters in one injection of memories.")
    session_chars: int = Field(6_000, ge=500, le=8_000, description="Characters in the session pack.")
    conversation_chars: int = Field(60_000, ge=0, description="Characters of memories in one whole conversation.")
    state_days: int = Field(30, ge=1, le=36_500, description="Days that we remember what a conversation was shown.")


class PressureSettings(SettingsTable):
    notice: bool = Field(True, description="Give one notice per cycle when the context fills.")
    ratio: float = Field(0.7, gt=0, le=1, description="The share of the host's compaction point that counts as full.")
    recovery: bool = Field(True, description="Give one notice after a compaction that no notice preceded.")


class LearningSettings(SettingsTable):
    enabled: bool = Field(True, description="Save the user's lasting statements, and errors with their cures.")
    ask_agent: bool = Field(True, description="Ask the agent to save what looks like a lasting correction.")


class ReflectionSettings(SettingsTable):
    enabled: bool = Field(True, description="Open runs without being asked.")
    importance: int = Field(30, ge=1, description="Points of unreflected importance that open a run.")
    turns: int = Field(40, ge=1, description="Unreflected user turns in ended conversations that open a run.")
    daily_tokens: int = Field(200_000, ge=0, description="Tokens that background reflection may spend in a day.")
    max_insights: int = Field(3, ge=1, le=10, description="Questions, and so insights, in one run.")


class LlmSettings(SettingsTable):
    url: str = Field("", description="Base URL of an OpenAI-compatible endpoint for `reflect --auto`. Empty is off.")
    model: str = Field("", description="The model to ask there.")
    key_variable: str = Field("", description="The name of the environment variable that holds its key, if any.")
    command: str = Field(
        "",
        description="Instead of `url`: a shell command that reads the request on standard input and prints the answer.",
    )
    max_calls: int = Field(10, ge=1, description="Calls in one `reflect --auto`.")
    max_tokens: int = Field(50_000, ge=1, description="Tokens, sent and received, in one `reflect --auto`.")
    timeout: float = Field(120, gt=0, description="Seconds to wait for one reply.")


class SyncSettings(SettingsTable):
    timeout: float = Field(120, gt=0, le=86_400, description="Seconds that `sync` waits for one fetch or one push.")


class Settings(SettingsTable):
    model: str = Field(
        "Xenova/all-MiniLM-L6-v2",
        description="The ONNX sentence model: a Hugging Face name, a folder, or `none` for words alone.",
    )
    ranking: Literal["relevance", "paper"] = Field(
        "relevance", description="`paper` weighs relevance, importance and recency equally, as Generative Agents does."
    )
    library: str = Field("", description="The library to use where no binding names one. Empty is the default one.")
    share_worktrees: bool = Field(True, description="Let the worktrees of a repository share one workspace.")
    import_on_start: bool = Field(True, description="Import a host's changed memory files when a session starts.")
    port: int = Field(7717, ge=1, le=65_535, description="The loopback port of `serve` and `ui`.")
    recall: RecallSettings = Field(default_factory=RecallSettings)
    inject: InjectSettings = Field(default_factory=InjectSettings)
    learning: LearningSettings = Field(default_factory=LearningSettings)
    pressure: PressureSettings = Field(default_factory=PressureSettings)
    reflection: ReflectionSettings = Field(default_factory=ReflectionSettings)
    llm: LlmSettings = Field(default_factory=LlmSettings)
    sync: SyncSettings = Field(default_factory=SyncSettings)


def setting_fields() -> Iterator[tuple[tuple[str, ...], FieldInfo]]:
    for name, field in Settings.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, SettingsTable):
            yield from (((name, inner), about) for inner, about in field.annotation.model_fields.items())
        else:
            yield (name,), field


def load_settings(home: Path) -> Settings:
    values = read_config(home)
    for name, _ in setting_fields():
        if (value := raw_setting(values, *name)) is not None:
            table = values.setdefault(name[0], {}) if len(name) > 1 else values
            if isinstance(table, dict):
                table[name[-1]] = value
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise InvalidInput(f"bad setting in {home / 'config.toml'} or an EXPMEM_ variable: {describe(error)}") from None
