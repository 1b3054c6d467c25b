"""OpenCode and Gemini CLI, installed, quiet, and pointed at a scripted model."""

import json
import os
from pathlib import Path

from tests.fakes.model import API_KEY
from tests.fakes.model_gemini import GeminiModel
from tests.fakes.model_opencode import OpenCodeModel
from tests.real import install

MODELS = {"opencode": OpenCodeModel, "gemini": GeminiModel}
ACP_COMMANDS = {"opencode": "opencode acp", "gemini": "gemini --acp --include-directories {inputs}"}

_GEMINI_SETTINGS = """{
  // Gemini CLI allows comments.
  "general": {"maxAttempts": 1, "enableAutoUpdate": false},
  // It would take the conformance suite's long answer, of one word, for a loop.
  "model": {"disableLoopDetection": true},
  "privacy": {"usageStatisticsEnabled": false},
  "security": {"auth": {"selectedType": "gemini-api-key"}}
}"""


def env_for(label, bare_env, model):
    """`label` is an agent's name, or `acp+` and the program that serves it."""
    name, program = label.partition("+")[0], label.rpartition("+")[2]
    if program == "opencode":
        key, quiet = "ANTHROPIC_API_KEY", ("MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        provider = {"anthropic": {"options": {"baseURL": f"{model.url}/v1"}}}
        settings = {"provider": provider, "model": "anthropic/claude-sonnet-4-5"}
        settings["agent"] = {"title": {"disable": True}} if name == "acp" else {}
        file, text = ".config/opencode/opencode.json", json.dumps(settings)
        own = {f"OPENCODE_DISABLE_{each}": "1" for each in quiet}
        # With no other provider, it would turn to its makers' own.
        own["OPENCODE_CONFIG_CONTENT"] = json.dumps({"enabled_providers": ["anthropic"]})
    else:
        key, file, text = "GEMINI_API_KEY", ".gemini/settings.json", _GEMINI_SETTINGS
        own = {"GOOGLE_GEMINI_BASE_URL": model.url, "GEMINI_MODEL": "gemini-2.5-pro"}

    path = Path(bare_env["HOME"], file)
    path.parent.mkdir(parents=True)
    path.write_text(text)
    if name == "acp":
        own |= {"DEVBOT_ACP_COMMAND": ACP_COMMANDS[program], "DEVBOT_AGENT_PASS_ENV": key}
        own["DEVBOT_SANDBOX_AGENT"] = str(path.parent)
    folders = os.pathsep.join([str(install.program(program).parent), bare_env["PATH"]])
    return {**bare_env, **own, key: API_KEY, "PATH": folders, "DEVBOT_AGENT": name}
