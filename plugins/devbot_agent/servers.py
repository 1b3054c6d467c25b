"""The operator's MCP servers."""

import re
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from devbot.api import ConfigError, limits, one_line
from devbot_agent.bench import Bench
from devbot_agent.config import REFERENCE, Server
from devbot_agent.tools import Kind

if TYPE_CHECKING:
    from pydantic_ai.mcp import MCPToolset
    from pydantic_ai.toolsets import AbstractToolset

_START_SECONDS = 60


@dataclass(frozen=True)
class Connection:
    """A server that has started."""

    prefix: str
    kind: Kind
    client: "MCPToolset[Any]"

    @property
    def toolset(self) -> "AbstractToolset[Any]":
        """Its tools, under names that no other's can have."""
        return self.client.prefixed(self.prefix).with_metadata(kind=self.kind)

    async def tools(self) -> list[tuple[str, Kind, str | None]]:
        """List each tool's name, kind and description."""
        listed = await self.client.list_tools()
        return [(f"{self.prefix}_{each.name}", self.kind, each.description) for each in listed]


async def connect(bench: Bench, stack: AsyncExitStack) -> list[Connection]:
    """Start each server, for as long as `stack` is open. One that fails is a warning."""
    connections = []
    for name, server in bench.job.config.mcp.items():
        if bench.job.judges and not server.read_only:
            continue
        try:
            await stack.enter_async_context(client := _client(name, server, bench))
        except Exception as error:
            cause = one_line(bench.clean(str(error) or type(error).__name__), 400).rstrip(".")
            bench.warn(f"The MCP server '{name}' did not start, so its tools are missing: {cause}.")
        else:
            kind: Kind = "reads" if server.read_only else "foreign"
            connections.append(Connection(f"mcp_{name}", kind, client))
    return connections


def _client(name: str, server: Server, bench: Bench) -> "MCPToolset[Any]":
    from fastmcp.client.transports import StdioTransport, StreamableHttpTransport
    from pydantic_ai.mcp import MCPToolset

    around = bench.around
    transport: StdioTransport | StreamableHttpTransport
    if server.url:
        transport = StreamableHttpTransport(server.url, headers=_filled(server.headers, bench))
    else:
        program, *arguments = around.confined(server.command) if around.confined else server.command
        transport = StdioTransport(
            program,
            arguments,
            env=bench.command_env | _filled(server.env, bench),
            cwd="/" if around.confined else str(bench.workspace.root),
            keep_alive=False,
            log_file=bench.session.output(f"mcp-{name}.log"),
        )
    return MCPToolset(
        transport,
        id=name,
        tool_error_behavior="failed",
        init_timeout=_START_SECONDS,
        read_timeout=limits.COMMAND_SECONDS,
    )


def _filled(values: Mapping[str, str], bench: Bench) -> dict[str, str]:
    known = {**bench.around.env, **bench.around.passed}

    def value_of(reference: re.Match[str]) -> str:
        if not (value := known.get(name := reference[1])):
            raise ConfigError(f"{name} is not set, or is not named in DEVBOT_AGENT_PASS_ENV.")
        if name in bench.job.config.server_variables:
            bench.around.secrets.add(value)
        return value

    return {key: REFERENCE.sub(value_of, value) for key, value in values.items()}
