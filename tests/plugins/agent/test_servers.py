"""A real MCP server over stdio, written with the protocol's own SDK, and the web."""

import json
import socket
import subprocess
import sys

import psutil
import pytest

from devbot.testing.agents import Run, Say
from tests.fakes.model_builtin import Call
from tests.fakes.server import FakeServer, Reply, route

pytestmark = pytest.mark.slow

SERVER = '''
import os
from mcp.server import MCPServer

server = MCPServer("ledger")

@server.tool()
def balance(account: str) -> str:
    """Give an account's balance."""
    seen = sorted(name for name in os.environ if name.endswith(("_KEY", "_TOKEN")))
    return f"{account} has 42; I see {seen}; I am {os.getpid()}"

server.run()
'''


def configure(scene, more=""):
    scene.write({"server.py": SERVER}, scene.outside)
    scene.env["MY_TOKEN"] = "a-token-for-the-ledger"
    command = json.dumps([sys.executable, str(scene.outside / "server.py")])
    env = "{ LEDGER_TOKEN = '${MY_TOKEN}' }"
    scene.configure(f"[mcp.ledger]\ncommand = {command}\nenv = {env}\n{more}")


def test_a_servers_tool_is_called_with_only_its_own_token_and_the_server_is_ended(scene, model):
    configure(scene, '[mcp.broken]\ncommand = ["./no-such-server"]')
    calls = [Call("mcp_ledger_balance", given) for given in ({"account": "Ann"}, {})]
    model.when("Go", *calls, Run("env"), Say("Done."))

    assert scene.ask("Go").status == "ok"

    said, _, pid = model.results[0].rpartition("; I am ")
    assert said == "Ann has 42; I see ['LEDGER_TOKEN']"
    assert not psutil.pid_exists(int(pid))
    assert "account" in model.results[1]
    assert "TOKEN" not in model.results[2]
    assert scene.deeds[0] == ("allowed", '{"account": "Ann"}')
    assert "'broken' did not start" in scene.told("warning")[0].text


@pytest.mark.parametrize("read_only", ["true", "false"])
def test_plan_mode_has_only_the_servers_that_the_operator_calls_read_only(scene, model, read_only):
    configure(scene, f"read_only = {read_only}")
    model.when("Go", Say("Done."))

    scene.ask("Go", mode="plan")

    assert ("mcp_ledger_balance" in model.turns[0].tools) == (read_only == "true")


def test_a_server_is_reached_over_http(scene, model):
    serve = """import socket, sys, uvicorn
uvicorn.Server(uvicorn.Config(server.streamable_http_app())).run([socket.socket(fileno={})])"""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        source = SERVER.replace("server.run()", serve.format(listener.fileno()))
        scene.configure(f'[mcp.far]\nurl = "http://127.0.0.1:{listener.getsockname()[1]}/mcp"')
        server = subprocess.Popen(
            [sys.executable, "-c", source], env={}, pass_fds=[listener.fileno()]
        )
    model.when("Go", Call("mcp_far_balance", {"account": "Bo"}), Say("Done."))

    try:
        scene.ask("Go")
    finally:
        server.kill()
        server.wait()

    assert model.results[0].startswith("Bo has 42"), scene.told("warning")


class Site(FakeServer):
    @route("GET", "/page")
    def page(self, request):
        html = b"<html><title>Manual</title><body><h1>Usage</h1></body></html>"
        return Reply(200, html, {"Content-Type": "text/html"})


@pytest.mark.parametrize(
    ("settings", "is_fetched"),
    [
        ("private_addresses = true", False),
        ("fetch = true", False),
        ("fetch = true\nprivate_addresses = true\ndomains = []", False),
        ("fetch = true\nprivate_addresses = true", True),
    ],
)
def test_a_page_is_fetched_only_where_the_operator_allows(scene, model, settings, is_fetched):
    scene.configure(f"[web]\n{settings}")
    with Site() as site:
        model.when("Go", Call("web_fetch", {"url": f"{site.url}/page"}), Say("Done."))

        assert scene.ask("Go").status == "ok"

    assert (bool(site.requests()), "Usage" in model.results[0]) == (is_fetched, is_fetched)
