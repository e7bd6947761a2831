"""An `[environment]` table and its folder, as the container that a trial or a verifier gets."""

from dataclasses import replace

from fairtrial.agents.base import McpServer
from fairtrial.config.suite import Access, Environment, Healthcheck
from fairtrial.errors import ConfigError
from fairtrial.files import Bundle
from fairtrial.formats.harbor.compose import COMPOSE_FILE, read_compose
from fairtrial.formats.harbor.files import with_scripts
from fairtrial.formats.harbor.folder import Context, Folder
from fairtrial.formats.harbor.schema import (
    EnvironmentTable,
    HealthcheckTable,
    McpTable,
    NetworkTable,
)
from fairtrial.guards.limits import MB


def settings(table: EnvironmentTable, context: Context, where: str) -> Environment:
    """Convert all of the table but its image. `where` names the table in messages."""
    _refuse_hardware(table, where)
    if table.workdir and not table.workdir.startswith("/"):
        raise ConfigError(f"{where}.workdir is not an absolute path.", "Start it with a slash.")
    megabytes = table.memory_mb or table.memory
    offline = table.allow_internet is False
    return Environment(
        workdir=table.workdir or None,
        build_seconds=table.build_timeout_sec,
        env=context.expand_env(table.env, f"{where}.env"),
        memory=megabytes * MB if megabytes else None,
        cpus=table.cpus,
        access=access(table) or Access("no-network" if offline else "public"),
        healthcheck=healthcheck(table.healthcheck),
    )


def with_image(environment: Environment, image: str | None, folder: Folder) -> Environment:
    """Add the prebuilt image, or else the folder's Dockerfile, and the folder's Compose file."""
    if folder.has("docker-compose.yml") and not folder.has(COMPOSE_FILE):
        folder.context.warn(
            folder.of("docker-compose.yml"), f"it is ignored: Harbor reads only {COMPOSE_FILE}."
        )
    files = build_context(folder)
    if folder.has(COMPOSE_FILE):
        compose = read_compose(folder, environment.env)
        environment = replace(
            environment, context=files, compose=COMPOSE_FILE, compose_env=compose.env
        )
        if compose.dockerfile and not image:
            return replace(environment, dockerfile=compose.dockerfile)
        if not image and not folder.has("Dockerfile"):
            image = compose.image
    if image:
        plain = folder.has() and not folder.has("Dockerfile") and not environment.compose
        return replace(environment, image=image, workspace=files if plain else None)
    if not folder.has("Dockerfile"):
        raise ConfigError(
            f"{folder.of('Dockerfile')} does not exist.",
            "Add it, or set `docker_image` under [environment] in task.toml.",
        )
    return replace(environment, context=files)


def build_context(folder: Folder) -> Bundle:
    """Return a folder's files for a build.

    A broken script can be the very task, so only a Windows checkout's scripts are mended.
    """
    files = folder.tree.bundle(folder.path)
    dockerfile = folder.tree.read(folder.of("Dockerfile"))
    if dockerfile and b"\r\n" in dockerfile.data:
        return with_scripts(files)
    return files


def access(*tables: NetworkTable) -> Access | None:
    """Return the network access of the first table that sets a mode."""
    for table in tables:
        if table.network_mode:
            return Access(table.network_mode, tuple(table.allowed_hosts))
    return None


def healthcheck(table: HealthcheckTable | None) -> Healthcheck | None:
    """Convert a `healthcheck` table, if there is one."""
    if table is None:
        return None
    return Healthcheck(
        command=table.command,
        interval=table.interval_sec,
        timeout=table.timeout_sec,
        start_period=table.start_period_sec,
        start_interval=table.start_interval_sec,
        retries=table.retries,
    )


def mcp_server(table: McpTable, context: Context, where: str) -> McpServer:
    """Convert an `mcp_servers` table, and fill in the variables in its headers."""
    return McpServer(
        name=table.name,
        transport="http" if table.transport == "streamable-http" else table.transport,
        command=table.command,
        args=tuple(table.args),
        url=table.url,
        headers={
            name: context.expand_text(value, f"{where}.mcp_servers.headers.{name}")
            for name, value in table.headers.items()
        },
    )


def _refuse_hardware(table: EnvironmentTable, where: str) -> None:
    if table.os == "windows":
        key, need = "os", "Windows containers"
    elif table.gpus:
        key, need = "gpus", "GPUs"
    elif table.tpu:
        key, need = "tpu", "TPUs"
    else:
        return
    raise ConfigError(
        f"{where}.{key} asks for {need}, which fairtrial does not provide.",
        "Leave this task out, or run it with Harbor.",
    )
