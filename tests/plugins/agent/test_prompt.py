"""The interactive prompt, in a real pseudo-terminal whose screen an emulator keeps."""

import fcntl
import os
import select
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress

import pytest

from devbot.testing.agents import Run, Say, Write
from tests.fakes.model_builtin import Call
from tests.forking import TIMEOUT_SECONDS, wait_for

pytestmark = pytest.mark.slow

ROWS, COLUMNS = 300, 100
CTRL_C, CTRL_D, UP = "\x03", "\x04", "\x1b[A"


class Terminal:
    def __init__(self, scene, *arguments):
        import pyte

        self._ours, theirs = os.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", ROWS, COLUMNS, 0, 0))
        self._screen = pyte.Screen(COLUMNS, ROWS)
        self._screen.write_process_input = self.press
        self._stream, self._seen = pyte.ByteStream(self._screen), 0
        self.process = subprocess.Popen(
            [sys.executable, "-m", "devbot", "agent", *arguments],
            cwd=scene.root,
            env=scene.env | {"TERM": "xterm-256color", "LANG": "C.UTF-8"},
            preexec_fn=lambda: os.login_tty(theirs),
        )
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    @property
    def text(self):
        return "\n".join(row.rstrip() for row in self._screen.display)

    def press(self, keys):
        os.write(self._ours, keys.encode())

    def expect(self, text):
        """Wait for `text` to stand on the screen, below all that was expected before."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while (place := self.text.find(text, self._seen)) < 0:
            assert time.monotonic() < deadline, f"No {text!r} in:\n{self.text.rstrip()}"
            if select.select([self._ours], [], [], 0.2)[0]:
                try:
                    self._stream.feed(os.read(self._ours, 65536))
                except OSError:
                    deadline = 0
        self._seen = place + len(text)

    def request(self, keys):
        self.expect("\n>")
        self.press(keys + "\r")

    def leave(self):
        self.expect("\n>")
        self.press(CTRL_D)
        self.expect("To go on: devbot agent --session")
        with suppress(OSError):
            while os.read(self._ours, 65536):
                pass
        return self.process.wait(TIMEOUT_SECONDS)


def test_a_person_approves_refuses_answers_and_interrupts(scene, model):
    hidden = "touch b #\r\x1b[2Kls"
    question = Call("ask_user", {"question": "Which colour?"})
    moves = Write("a", "one\n"), Write("c", "x"), Run(hidden), Run("git push"), question
    model.when("Build it", *moves, Say("[bold]Built[/bold]."))
    model.when("Wait", Run("touch started; sleep 600"))

    with Terminal(scene) as terminal:
        terminal.request("Build it")
        terminal.expect("│ Create a\n  │ @@ -0,0 +1 @@\n  │ +one\n  Allow?")
        assert not (scene.root / "a").exists()
        terminal.press("a\r")

        terminal.expect("│ touch b #\\r\\x1b[2Kls\n  Allow?")
        terminal.press("use make\r")
        terminal.expect("High risk: it publishes.\n  Allow? (y)es, (n)o")
        terminal.press("a\r")
        terminal.expect("Allow?")
        terminal.press("n\r")
        terminal.expect("Which colour?\n  Your answer:")
        terminal.press("Teal\r")
        terminal.expect("[bold]Built[/bold].")
        assert scene.names == ["a", "c"]
        assert ("said: use make" in model.results[2], model.results[4]) == (True, "Teal")

        terminal.request("Wait")
        terminal.expect("Allow?")
        terminal.press(CTRL_C)
        terminal.expect("Interrupted.")
        terminal.request("/mode auto")
        terminal.expect("The mode is auto.")
        terminal.request("Wait again")
        terminal.expect("Running touch started")
        wait_for(scene.root / "started")
        terminal.press(CTRL_C)
        terminal.expect("Interrupted.")

        assert terminal.leave() == 0
        assert ("Traceback" in terminal.text, "Thinking" in terminal.text) == (False, False)


def test_slash_commands_and_history(scene, model):
    scene.write({".agents/skills/ship/SKILL.md": "---\ndescription: How to ship\n---\nSteps."})
    model.when("Hello", Call("list"), Say("Hi there."))
    model.when("<transcript>", Say("We said hello."))

    with Terminal(scene, "--mode=plan") as terminal:
        for typed, shown in [
            ("Hello", "Hi there."),
            ("/context", "1,020 of"),
            ("/skills", "How to ship"),
            ("/tools", "git_diff"),
            ("/mdoe", "Did you mean '/mode'?"),
            ("/model nobody:x", "There is no provider"),
            ("/model openai-compatible:local", "The model is openai-compatible:local."),
            ("Hello again", "Hi there."),
            ("/compact", "Compacted."),
            ("/new", "This is a new session."),
            ("/sessions", "Hello"),
        ]:
            terminal.request(typed)
            terminal.expect(shown)
        assert "shell" not in terminal.text
        assert (model.turns[2].model, model.turns[2].by("user")[0]) == ("local", "Hello")

        (first,) = (file.parent.name for file in scene.home.rglob("session.json"))
        terminal.request(f"/sessions {first[:4]}")
        terminal.expect(f"Session {first}: Hello")
        terminal.request("Hello at last")
        terminal.expect("Hi there.")
        assert "We said hello." in model.turns[-1].by("user")[0]
        assert terminal.leave() == 0

    with Terminal(scene, "--continue") as terminal:
        terminal.expect(f"Session {first}: Hello")
        terminal.expect("\n>")
        terminal.press(UP)
        terminal.expect("Hello at last")
