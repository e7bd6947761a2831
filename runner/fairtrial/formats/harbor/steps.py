"""The instruction, tests and solution of a Harbor task, or of each of its steps."""

import re
from dataclasses import dataclass, replace

from fairtrial.config.suite import Artifact, Check, Environment, Hook, Solution, Step
from fairtrial.errors import ConfigError
from fairtrial.files import Bundle
from fairtrial.formats.harbor.compose import COMPOSE_FILE
from fairtrial.formats.harbor.environment import access, healthcheck, settings, with_image
from fairtrial.formats.harbor.files import holds, layered, scripts_of, with_scripts
from fairtrial.formats.harbor.folder import Folder
from fairtrial.formats.harbor.schema import StepTable, TaskFile, VerifierTable

AGENT_SECONDS = 3600
"""Where Harbor would wait, and pay, without end."""

_CANARY = re.compile(r"<!--.*canary.*-->|#.*canary.*", re.IGNORECASE)
_TEST = "/tests/test.sh"
_TEST_IN_IMAGE = f"if [ -x {_TEST} ]; then {_TEST}; else bash {_TEST}; fi"


def without_canary(instruction: str) -> str:
    """Remove the canary comments that open an instruction."""
    lines = instruction.split("\n")
    for index, line in enumerate(lines):
        if not _CANARY.fullmatch(line.strip()):
            return re.sub(r"\A\s*\n", "", "\n".join(lines[index:]))
    return ""


@dataclass(frozen=True)
class Steps:
    folder: Folder
    spec: TaskFile
    environment: Environment

    def load(self) -> tuple[Step, ...]:
        """Return the task's steps. A task that declares none has one, with no name."""
        if self.spec.steps:
            return tuple(
                self._step(table, self.folder / "steps" / table.name) for table in self.spec.steps
            )
        verifier = VerifierTable(timeout_sec=self.spec.verifier.timeout_sec)
        whole = StepTable(name="task", verifier=verifier)
        return (replace(self._step(whole, self.folder), name="", files=None),)

    def _where(self, key: str) -> str:
        return f"{self.folder.of('task.toml')}: {key}"

    def _step(self, table: StepTable, folder: Folder) -> Step:
        agent = self.spec.agent
        return Step(
            prompt=_instruction(folder),
            name=table.name,
            seconds=table.agent.timeout_sec or agent.timeout_sec or AGENT_SECONDS,
            user=table.agent.user or agent.user,
            access=access(table.agent, agent),
            check=self._check(table, folder / "tests"),
            solution=self._solution(folder if folder.has("solution") else self.folder),
            files=_starting_files(folder / "workdir"),
            healthcheck=healthcheck(table.healthcheck),
            artifacts=tuple(
                Artifact(
                    source=each.source,
                    destination=each.destination or None,
                    exclude=tuple(each.exclude),
                    service=self._service(each.service, "artifacts"),
                )
                for each in (*self.spec.artifacts, *table.artifacts)
            ),
            min_reward=table.min_reward,
        )

    def _check(self, table: StepTable, tests: Folder) -> Check:
        own, shared = table.verifier, self.spec.verifier
        separate, has_tests = None, False
        if (own.mode or shared.mode) == "separate":
            separate, has_tests = self._verifier(table, tests)
        return Check(
            command=_TEST_IN_IMAGE if has_tests else _TEST,
            files=None if has_tests else self._tests(tests),
            seconds=own.timeout_sec,
            user=own.user or shared.user,
            env=self.folder.context.expand_env(shared.env | own.env, self._where("verifier.env")),
            access=access(own, shared),
            separate=separate,
            hooks=tuple(
                Hook(
                    command=each.command,
                    seconds=each.timeout_sec,
                    service=self._service(each.service, "verifier.collect"),
                    user=each.user,
                )
                for each in (*shared.collect, *own.collect)
            ),
        )

    def _tests(self, tests: Folder) -> Bundle:
        """Return a step's tests, laid over the task's."""
        folders = {each.path: each for each in (self.folder / "tests", tests)}.values()
        if not any(holds(each, "test.sh") for each in folders):
            raise ConfigError(
                f"{tests.of('test.sh')} does not exist, or .harborignore excludes it.",
                "Add a script there that writes /logs/verifier/reward.txt.",
            )
        return layered(*(("", scripts_of(each)) for each in folders))

    def _verifier(self, table: StepTable, tests: Folder) -> tuple[Environment, bool]:
        """Return the separate container, and whether its image holds the tests already."""
        own, shared = table.verifier.environment, self.spec.verifier.environment
        where = self._where("verifier.environment")
        limits = settings(own or shared or self.spec.environment, self.folder.context, where)
        for stated, folder in ((own, tests), (shared, self.folder / "tests")):
            image = stated.docker_image if stated else None
            if image or folder.has("Dockerfile") or folder.has(COMPOSE_FILE):
                built = with_image(limits, image, folder)
                if built.context:
                    built = replace(built, context=with_scripts(built.context))
                return built, True
        main = self.environment
        like_main = replace(
            limits,
            image=main.image,
            context=main.context,
            dockerfile=main.dockerfile,
            compose=main.compose,
            compose_env=main.compose_env,
            workspace=main.workspace,
            setup=main.setup,
        )
        return like_main, False

    def _solution(self, folder: Folder) -> Solution | None:
        if not holds(folder / "solution", "solve.sh"):
            return None
        context = self.folder.context
        try:
            env = context.expand_env(self.spec.solution.env, "solution.env")
        except ConfigError as error:
            # Only the oracle needs it, so every other agent can still take the task.
            context.warn(self.folder.of("task.toml"), f"the solution cannot run. {error}")
            return None
        return Solution(
            command="/solution/solve.sh",
            files=scripts_of(folder / "solution"),
            env={**env, "DEBIAN_FRONTEND": "noninteractive"},
        )

    def _service(self, name: str, key: str) -> str | None:
        """Return a side service's name, or None for `main`."""
        if name == "main":
            return None
        if not self.environment.compose:
            raise ConfigError(
                f"{self._where(key)} names the service {name}, but the task has no Compose file.",
                f"Add environment/{COMPOSE_FILE}, or remove `service`.",
            )
        return name


def _instruction(folder: Folder) -> str:
    text = folder.text("instruction.md")
    prompt = without_canary(text or "")
    if not prompt.strip():
        problem = "does not exist" if text is None else "is empty"
        raise ConfigError(
            f"{folder.of('instruction.md')} {problem}.", "Write there what the agent is to do."
        )
    return prompt


def _starting_files(folder: Folder) -> Bundle | None:
    if not folder.has():
        return None
    files = folder.tree.bundle(folder.path)
    return with_scripts(files, lambda path, file: path == "setup.sh" and not file.link)
