"""The scripted agent, as a plugin's agent whose every call reports a price."""

PLUGIN = """
from dataclasses import dataclass

from devbot.api import AgentReply, AgentSpec, Usage, hookimpl


@dataclass
class Call:
    argv: list
    env: dict
    answered = False

    def read(self, line):
        return None

    def reply(self, ended):
        usage = Usage(input_tokens=900, output_tokens=100, cost_usd=0.5)
        return AgentReply(status="ok" if ended.ok else "failed", text=ended.stdout, usage=usage)


@dataclass
class Priced:
    program: str

    def begin(self, request):
        env = {"DEVBOT_TASK_KEY": request.task_key, "DEVBOT_PURPOSE": request.purpose}
        return Call([self.program], env)


@hookimpl
def devbot_agents():
    create = lambda context, path: Priced(context.env["DEVBOT_AGENT_COMMAND"])
    return [AgentSpec("priced", create, reports=("usd", "tokens"))]
"""


def use_priced_agent(project, *steps):
    """Commit a pipeline whose agent calls cost 1,000 tokens and $0.50 each."""
    project.env["DEVBOT_AGENT"] = "priced"
    project.pipeline(*steps, plugins=["./.devbot/priced.py"])
    settings = (project.checkout / ".devbot/settings.json").read_text()
    project.commit({".devbot/priced.py": PLUGIN, ".devbot/settings.json": settings})
