"""Runs pinfold under Harbor, the harness of Terminal-Bench. See docs/terminal-bench.md."""

# Harbor ships no type information, and is installed only where the benchmark runs.
# mypy: disable-error-code="import-not-found, misc, untyped-decorator"

import json
import shlex
from pathlib import Path
from typing import Any

from harbor.agents.installed.base import BaseInstalledAgent, with_prompt_template
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from harbor.models.trial.paths import EnvironmentPaths

PROGRAM = "/installed-agent/pinfold"
PROMPT = "prompt.txt"
EVENTS = "events.jsonl"
KEYS = {
    "openai": "OPENAI_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "openrouter": "OPENROUTER_API_KEY",
    "gemini": "GEMINI_API_KEY",
}


class Pinfold(BaseInstalledAgent):
    """`binary` is a static Linux build, and `flags` are more options for `pinfold exec`."""

    def __init__(self, *args: Any, binary: str, flags: str = "", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._binary = Path(binary).expanduser().resolve(strict=True)
        self._flags = shlex.split(flags)

    @staticmethod
    def name() -> str:
        return "pinfold"

    def get_version_command(self) -> str:
        return f"{PROGRAM} --version"

    async def install(self, environment: BaseEnvironment) -> None:
        await environment.upload_file(self._binary, PROGRAM)
        await self.exec_as_root(environment, f"chmod 755 {PROGRAM}")

    @with_prompt_template
    async def run(
        self, instruction: str, environment: BaseEnvironment, context: AgentContext
    ) -> None:
        provider, _, model = (self.model_name or "").partition("/")
        if not model:
            raise ValueError("name the model as PROVIDER/MODEL")
        logs = EnvironmentPaths.agent_dir
        (self.logs_dir / PROMPT).write_text(instruction, encoding="utf-8")
        await environment.upload_file(self.logs_dir / PROMPT, f"/installed-agent/{PROMPT}")

        variables = {"PINFOLD_HOME": str(logs / "home")}
        if provider in KEYS and (key := self._get_env(KEYS[provider])):
            variables[KEYS[provider]] = key
        # Tasks install packages and edit /etc, and the container is their sandbox.
        command = [PROGRAM, "exec", "--json", "--dangerously-bypass-approvals-and-sandbox"]
        command += ["-c", f"model_provider={provider}", "-m", model, *self._flags]
        line = f"{shlex.join(command)} </installed-agent/{PROMPT} >{logs / EVENTS}"
        await self.exec_as_agent(environment, line, env=variables)

    def populate_context_post_run(self, context: AgentContext) -> None:
        path = self.logs_dir / EVENTS
        for line in path.read_bytes().splitlines() if path.exists() else []:
            if b'"turn.completed"' in line and (usage := json.loads(line).get("usage")):
                context.n_input_tokens = usage["input_tokens"]
                context.n_cache_tokens = usage["cached_input_tokens"]
                context.n_output_tokens = usage["output_tokens"]
