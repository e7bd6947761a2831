"""NASDE's files, key by key."""

from typing import Any, Literal, Self

from pydantic import AliasPath, Field, NonNegativeFloat, PositiveInt, model_validator

from fairtrial.formats.harbor.tables import Table


class DockerTable(Table):
    base_image: str = "ubuntu:22.04"
    build_commands: list[str] = Field(default_factory=list)


class SourceTable(Table):
    git: str = ""
    ref: str = "HEAD"


class PluginTable(Table):
    path: str = ""
    ref: str = ""
    install_root: str = ""
    build: str = ""
    env: dict[str, str] = Field(default_factory=dict)


class TaskExtras(Table):
    """The `[nasde]` table of task.toml."""

    source: SourceTable = Field(default_factory=SourceTable)
    plugin: PluginTable = Field(default_factory=PluginTable)
    docker: DockerTable | None = None


class ProjectTable(Table):
    name: str = "unnamed"
    version: str = ""


class DefaultsTable(Table):
    variant: str = "vanilla"
    harbor_env: str | None = None


class EvaluationTable(Table):
    backend: Literal["claude", "codex"] = "claude"
    model: str | None = None
    eval_repetitions: PositiveInt = 3
    max_turns: PositiveInt = 60
    include_trajectory: bool = False
    allowed_tools: list[str] | None = None
    mcp_config: str | None = None
    skills_dir: str | None = None
    append_system_prompt: str | None = None
    dimensions_file: str | None = None


class ReportingTable(Table):
    platform: str = "opik"
    project_name: str | None = None


class ProjectFile(Table):
    """nasde.toml"""

    project: ProjectTable = Field(default_factory=ProjectTable)
    defaults: DefaultsTable = Field(default_factory=DefaultsTable)
    docker: DockerTable = Field(default_factory=DockerTable)
    evaluation: EvaluationTable = Field(default_factory=EvaluationTable)
    reporting: ReportingTable = Field(default_factory=ReportingTable)
    calibration: dict[str, Any] = Field(default_factory=dict)


class SkillTable(Table):
    path: str
    ref: str = ""


class VariantFile(Table):
    """variant.toml"""

    agent: str
    model: str | None = None
    reasoning_effort: str | None = None
    tasks: list[str] = Field(default_factory=list)
    skill: list[SkillTable] = Field(default_factory=list)


class AgentEntry(Table):
    model_name: str | None = None
    skills: list[str] = Field(default_factory=list)
    sandbox_files: dict[str, str] = Field(
        default_factory=dict, validation_alias=AliasPath("kwargs", "sandbox_files")
    )
    derived_files: list[str] = Field(default_factory=list, alias="_nasde_derived_keys")
    derived_skills: list[str] = Field(default_factory=list, alias="_nasde_derived_skills")


class HarborConfigFile(Table):
    """harbor_config.json, which NASDE generates and its users may add to."""

    agents: list[AgentEntry] = Field(default_factory=list)


class ServerEntry(Table):
    type: str | None = None
    command: str | None = None
    args: list[str] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict)
    url: str | None = None
    headers: dict[str, str] = Field(default_factory=dict)


class ServersFile(Table):
    """A plugin's .mcp.json, or a variant's claude_config.json."""

    servers: dict[str, ServerEntry] = Field(default_factory=dict, alias="mcpServers")


class PluginFile(Table):
    """.claude-plugin/plugin.json"""

    name: str = ""


class DimensionEntry(Table):
    name: str = Field(min_length=1)
    title: str = ""
    description: str = ""
    max_score: PositiveInt


class DimensionsFile(Table):
    """assessment_dimensions.json"""

    dimensions: list[DimensionEntry] = Field(min_length=1)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if len({each.name for each in self.dimensions}) < len(self.dimensions):
            raise ValueError("two `dimensions` have the same name")
        return self


class PriceTable(Table):
    input_per_1m: NonNegativeFloat
    output_per_1m: NonNegativeFloat
    cached_input_per_1m: NonNegativeFloat | None = None
    cache_write_per_1m: NonNegativeFloat | None = None
    as_of: Any = None
    source: str = ""


class PricingFile(Table):
    """pricing.toml"""

    models: dict[str, PriceTable] = Field(default_factory=dict)
