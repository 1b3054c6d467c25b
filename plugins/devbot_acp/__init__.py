"""Any agent that speaks the Agent Client Protocol."""

from pathlib import Path

from devbot.api import AgentSpec, AgentState, Needs, hookimpl, lazy

COMMAND = "DEVBOT_ACP_COMMAND"


@hookimpl
def devbot_agents() -> list[AgentSpec]:
    """Register the agent."""
    return [
        AgentSpec(
            name="acp",
            create=lazy("devbot_acp.agent:create"),
            installed=lambda context: bool(context.env.get(COMMAND, "").strip()),
            # The client runs in the sandbox, which may not show an editable install.
            state=lambda env: AgentState(settings=(str(Path(__file__).parents[1]),)),
            needs=Needs(
                f"Set {COMMAND} to a command that serves the Agent Client Protocol.",
                required={COMMAND: "opencode acp"},
            ),
        )
    ]
