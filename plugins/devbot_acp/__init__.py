"""Any agent that speaks the Agent Client Protocol."""

from devbot.api import AgentSpec, hookimpl, lazy

COMMAND = "DEVBOT_ACP_COMMAND"


@hookimpl
def devbot_agents() -> list[AgentSpec]:
    """Register the agent."""
    return [
        AgentSpec(
            name="acp",
            create=lazy("devbot_acp.agent:create"),
            installed=lambda context: bool(context.env.get(COMMAND, "").strip()),
        )
    ]
