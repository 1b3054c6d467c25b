"""What an adapter can have checked before a run, journalled during a call, and warned of after."""

from devbot.core.events import AgentActed
from devbot.store.store import Store

ADAPTER = """
class Call:
    argv, env, answered = ["sh", "-c", "echo a.txt; echo x > a.txt"], {}, False

    def read(self, line):
        return Deed(tool="write", subject=line, decision="allowed")

    def reply(self, ended):
        return AgentReply(status="ok", text="Done.", warnings=("A server did not start.",))

class Mine:
    def begin(self, request):
        return Call()

def check(context, model):
    if model != "good":
        raise ConfigError(f"No model '{model}'.", "Use good.")

@hookimpl
def devbot_agents():
    return [AgentSpec("mine", lambda context, path: Mine(), check_model=check)]
"""


def test_deeds_are_journalled_and_warnings_reach_the_reviewer(project):
    project.pipeline(plugins=[project.plugin(ADAPTER)])

    outcome = project.deliver("--agent=mine:good", "--skip-clarity-check").outcome

    assert (outcome.status, outcome.warnings) == ("delivered", ("A server did not start.",))
    with Store(project.home / "devbot.db") as store:
        (acted,) = store.history(outcome.run_id).all(AgentActed)
    assert (acted.step, acted.deed.subject) == ("implement", "a.txt")


def test_a_steps_model_is_checked_before_any_run(project):
    project.pipeline({"use": "verify", "model": "bad"}, plugins=[project.plugin(ADAPTER)])

    result = project.deliver("--agent=mine:good")

    assert (result.code, result.outcome.run_id) == (2, None)
    assert "No model 'bad'" in result.outcome.reason
