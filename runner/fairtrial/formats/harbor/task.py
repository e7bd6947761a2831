"""A task folder in Harbor's format, with what NASDE adds to it."""

from collections.abc import Iterator

from fairtrial.config.suite import Environment, Step, Task
from fairtrial.files import Bundle, fingerprint
from fairtrial.formats.harbor.environment import mcp_server, settings, with_image
from fairtrial.formats.harbor.folder import Context, Folder
from fairtrial.formats.harbor.schema import TaskFile
from fairtrial.formats.harbor.steps import Steps
from fairtrial.formats.nasde.task import load_extras
from fairtrial.repo.trees import Tree

# Many Harbor tasks ask the agent to write tests, and their own tests arrive afterwards in /tests.
# So only the files that a test runner loads unasked are protected.
RUNNER_HOOKS = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "/pytest.py"),
    *("sitecustomize.py", "usercustomize.py", "!**/site-packages/**", "!**/node_modules/**"),
)


def load_task(tree: Tree, folder: str, context: Context) -> Task:
    """Load a task's folder. Raises ConfigError, naming the file and the key."""
    here = Folder(tree, folder, context)
    spec = here.load("task.toml", TaskFile)
    where = f"{here.of('task.toml')}: environment"
    environment = settings(spec.environment, context, where)
    extras = load_extras(here, spec.nasde, environment, spec.environment.docker_image)
    environment = extras.environment or with_image(
        environment, spec.environment.docker_image, here / "environment"
    )
    steps = Steps(here, spec, environment).load()
    servers = [mcp_server(each, context, where) for each in spec.environment.mcp_servers]
    guidance = extras.guidance.model_copy(update={"ideal_turns": spec.fairtrial.ideal_turns})
    bundles = [bundle for bundle in _bundles(environment, steps) if bundle]
    digests = []
    for bundle in bundles:
        if extras.recipe and bundle == environment.context:
            digests.append(extras.recipe)  # Without the source, which moves with every commit.
        else:
            digests.append(bundle.digest)
    definition = fingerprint(
        # The templates, and not the values of the variables that they read.
        spec.model_dump(mode="json", exclude_defaults=True, include=_SETTINGS),
        [step.prompt for step in steps],
        digests,
        guidance.model_dump(mode="json"),
        (extras.precheck or b"").hex(),
    )
    return Task(
        name=short_name(spec.task.name) if spec.task else here.name,
        format="harbor",
        environment=environment,
        steps=steps,
        definition=definition,
        fingerprint=fingerprint(definition, [bundle.digest for bundle in bundles]),
        protect=RUNNER_HOOKS if spec.fairtrial.protect is None else tuple(spec.fairtrial.protect),
        expect=spec.fairtrial.expect,
        guidance=guidance,
        precheck=extras.precheck,
        mcp_servers=tuple({each.name: each for each in (*extras.servers, *servers)}.values()),
        skills=extras.skills,
        skills_dir=spec.environment.skills_dir,
        step_rewards=spec.multi_step_reward_strategy,
    )


def short_name(name: str) -> str:
    """Return a task's name without the `org/` of Harbor's registry."""
    return name.rpartition("/")[2] or name


_SETTINGS = {
    "agent",
    "verifier",
    "solution",
    "environment",
    "artifacts",
    "steps",
    "multi_step_reward_strategy",
    "nasde",
    "fairtrial",
}


def _bundles(environment: Environment, steps: tuple[Step, ...]) -> Iterator[Bundle | None]:
    """Yield every bundle of files that a task uses, with None for each that it lacks."""
    yield from (environment.context, environment.workspace)
    for step in steps:
        yield from (step.files, step.solution.files if step.solution else None)
        if step.check:
            yield step.check.files
            if step.check.separate:
                yield from _bundles(step.check.separate, ())
