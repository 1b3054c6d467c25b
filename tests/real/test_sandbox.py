"""What scripted code can and cannot do in the real bubblewrap."""

import json
import socket
import sys
from pathlib import Path

import pytest

from devbot.core.events import SandboxChosen
from devbot.testing import verdict
from tests.real.confined import MARK, ConfinedProject, quoted


@pytest.fixture
def project(tmp_path, bare_env):
    return ConfinedProject(tmp_path / "p", bare_env)


def plant_credentials(project):
    user, far = project.user, project.folder / "elsewhere"
    names = (".ssh/id_ed25519", ".gnupg/key", ".git-credentials", ".config/gh/hosts.yml", ".netrc")
    names += (".aws/credentials", ".docker/config.json", ".kube/config", ".pypirc", ".bashrc")
    names += (".claude/.credentials.json", ".claude.json", ".codex/auth.json")
    names += (".devbot/runs/other/task.md", ".devbot/worktrees/other/work.txt")
    files = [project.plant(user / name) for name in names]

    names = ("xdg/gh/hosts.yml", "kubeconfig", "app.pem", "dotfiles/key", "store", "private/note")
    files += [project.plant(far / name) for name in names]
    (user / ".ssh/linked").symlink_to(far / "dotfiles/key")
    project.env |= {
        "XDG_CONFIG_HOME": str(far / "xdg"),
        "KUBECONFIG": str(far / "kubeconfig"),
        "DEVBOT_SANDBOX_HIDE": str(far / "private"),
    }

    env_files = (project.home / ".env", project.checkout / ".devbot/.env", far / "extra.env")
    files += [project.plant(file, f"# {MARK}") for file in env_files]
    project.plant(far / "extra.env", f"DEPLOY_KEY_FILE={far}/app.pem")

    project.git("config", "http.https://example.com/.extraHeader", f"Authorization: {MARK}")
    project.git("config", "github.token", MARK)
    project.git("config", "--global", f"url.https://{MARK}@example.com/.insteadOf", "ex:")
    project.git("config", "--global", "credential.helper", f"store --file {far}/store")
    project.git("config", "--global", "include.path", str(far / "included"))
    files.append(project.plant(far / "included", f"[hub]\noauthtoken = {MARK}"))
    files.append(project.plant(user / ".npmrc", f"//example.com/:_authToken={MARK}"))
    return [*files, user / ".gitconfig", project.checkout / ".git/config"]


@pytest.mark.parametrize("sandbox", ["bwrap", "none"])
def test_agent_check_hook_and_setup_read_no_credential_and_write_nothing_outside(project, sandbox):
    """With `none`, the same script shows that each read and write would otherwise work."""
    secrets = plant_credentials(project)
    theirs = project.checkout / ".git"
    targets = [project.folder / "new", project.user / "new", project.home / "new"]
    targets += [project.plant(project.user / ".cargo/bin/tool", ""), project.checkout / "new"]
    targets += [theirs / name for name in ("hooks/new", "config.new", "objects/new", "refs/x.lock")]
    probe = project.plant(
        project.folder / "probe",
        f"""
        for file in {quoted(secrets)}; do
            if grep -qs {MARK} "$file"; then echo "$1 read $file"; fi
        done
        if git config --list | grep -q {MARK}; then echo "$1 read git's settings"; fi
        if grep -rqs {MARK} {project.home}; then echo "$1 read devbot's home"; fi
        if test -s {project.home}/devbot.db; then echo "$1 read the database"; fi
        for file in {quoted(targets)}; do (echo "$1" >> "$file") 2> /dev/null; done
        echo "$1 tried"
        """,
    )
    project.agent.on("implement", run=f"sh {probe} agent >&2; echo done > feature.txt")
    project.hook("pre-commit", f"sh {probe} hook")
    project.settings(setup=f"sh {probe} setup")
    project.pipeline({"use": "check", "command": f"sh {probe} check"})

    result = project.delivered(f"--sandbox={sandbox}", "--env-file=../elsewhere/extra.env")

    said = project.log(result, "*.log").splitlines()
    written = [file.read_text().split() if file.exists() else [] for file in targets]
    for who in ("agent", "check", "hook", "setup"):
        read = {line for line in said if line.startswith(f"{who} read ")}
        assert f"{who} tried" in said
        if sandbox == "bwrap":
            assert (read, any(written)) == (set(), False)
        else:
            assert (len(read), all(who in each for each in written)) == (len(secrets) + 3, True)
    assert project.pushed_files() == ["feature.txt"]
    assert [each.sandbox for each in project.history().all(SandboxChosen)] == [sandbox]


def test_devbots_process_and_the_hosts_sockets_are_out_of_reach(project):
    project.env["JIRA_API_TOKEN"] = f"{MARK}-token"
    connect = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path := project.folder / "s"))
        server.listen()
        script = f"""
            {sys.executable} -c '{connect}' {path} 2> /dev/null && touch connected
            tr '\\0' ' ' < /proc/$PPID/cmdline | grep -q 'm devbot TASK' && touch saw-devbot
            touch tried"""
        project.agent.on("implement", run=script)
        project.add_ticket("TASK-2")
        project.add_ticket("TASK-3")

        project.delivered()
        project.delivered("--sandbox=none", task="TASK-2")
        project.env["DEVBOT_SANDBOX_READ"] += f":{path}"
        project.delivered(task="TASK-3")

    assert project.pushed_files() == ["tried"]
    assert project.pushed_files("devbot/task-2") == ["connected", "saw-devbot", "tried"]
    assert project.pushed_files("devbot/task-3") == ["connected", "tried"]


def test_a_workers_task_reads_no_file_of_the_workspace_or_of_another_repository(project):
    folder = project.folder / "fleet"
    keys = [project.plant(folder / name) for name in ("in-file.pem", "inline.pem")]
    env_file = project.plant(folder / "b.env", f"# {MARK}\nGITHUB_APP_PRIVATE_KEY_PATH={keys[0]}")
    workspace = project.plant(
        folder / "workspace.toml",
        f"""# {MARK}
        [defaults]
        tracker = "markdown"
        task_query = "status=todo"
        [[repos]]
        name = "a"
        remote = "{project.remote}"
        [[repos]]
        name = "b"
        remote = "{project.folder}/b.git"
        env_file = "b.env"
        env.SIGNING_KEY = "inline.pem"
        [[routing.rules]]
        repo = "a"
        project = "TASK"
        """,
    )
    files = [*keys, env_file, workspace, visible := project.plant(folder / "notes")]
    project.agent.on("implement", run=f"grep -ls {MARK} {quoted(files)} > read.txt")

    result = project.devbot("worker", "--once", f"--workspace={workspace}")

    assert project.pushed_branches == ["devbot/task-1"], result.stderr
    assert project.remote_git("show", "devbot/task-1:read.txt") == str(visible)


def test_temporary_files_and_the_home_are_one_runs_and_downloads_are_the_repositorys(project):
    places = "/tmp/made ~/.tool/made ~/.cache/pre-commit/made ~/.cache/pip/made"
    make = f'for f in {places}; do mkdir -p "${{f%/*}}"; echo "$f" >> "$f"; done'
    project.settings(setup=make)
    project.agent.on("implement", run=f"for f in {places}; do wc -l < $f; done > counts")
    project.add_ticket("TASK-2")

    project.delivered()
    project.delivered(task="TASK-2")

    assert project.remote_git("show", "devbot/task-2:counts").split() == ["1", "1", "1", "2"]
    assert {path.name for path in project.user.iterdir()} == {".devbot", ".gitconfig"}
    assert not list((project.home / "worktrees").glob("[!.]*"))


def test_the_operator_can_allow_a_path_and_a_registry_is_still_named(project):
    project.plant(project.user / ".npmrc", f"registry=https://example.com/\n_auth={MARK}")
    project.plant(project.user / ".aws/config", "region")
    (shared := project.folder / "shared").mkdir()
    project.env["DEVBOT_SANDBOX_READ"] += ":~/.aws"
    project.env["DEVBOT_SANDBOX_WRITE"] = str(shared)
    project.agent.on("implement", run=f"cat ~/.npmrc ~/.aws/config | tee {shared}/out > out")

    project.delivered()

    assert (shared / "out").read_text() == "registry=https://example.com/\nregion\n"


def test_an_agents_state_lasts_across_its_calls_and_no_check_sees_it(project):
    state = f"{project.home}/runs/*/agent-state/*/session"
    project.agent.on("implement", run='echo kept > "$DEVBOT_STATE_DIR/session"; touch a')
    judge = 'grep -q kept "$DEVBOT_STATE_DIR/session" || exit 1; touch b 2> /dev/null && exit 1'
    project.agent.on("verify", verdict(), run=judge)
    unseen = f"! cat {state} && ! cat {project.folder}/agent/agent"
    project.pipeline({"use": "check", "command": unseen, "onFail": "halt"}, "verify")

    assert project.delivered().outcome.warnings == ()


def test_no_git_writes_the_folder_but_not_its_git_directory_or_settings(project):
    project.settings(branch="devbot/{key}")
    project.plant(project.checkout / ".devbot/.env", f"# {MARK}")
    project.git("config", "github.token", MARK)
    script = "touch .git/new .devbot/new; git status -s > status; cat .devbot/.env .git/config > a"
    project.agent.on("implement", run=script)

    result = project.devbot("TASK-1", "--no-git", "--json")

    assert result.code == 0, result.stdout
    assert (project.checkout / "a").read_text() == ""
    assert "?? status" in (project.checkout / "status").read_text()
    assert not list(project.checkout.glob(".*/new"))


def test_no_git_cannot_leave_settings_for_the_next_run_or_redirect_the_ticket(project):
    project.write({"task.md": "---\nstatus: To Do\n---\n# A task\n"})
    other = project.plant(project.user / ".netrc")
    script = f"mkdir .devbot; touch .devbot/settings.json; ln -sf {other} task.md; touch a"
    project.agent.on("implement", run=script)

    assert project.devbot("task.md", "--no-git").code == 0

    assert not (project.checkout / "task.md").is_symlink()
    assert not (project.checkout / ".devbot/settings.json").exists()


@pytest.mark.parametrize("sandbox", ["bwrap", "none"])
def test_the_users_config_hooks_and_branches_cannot_be_changed(project, sandbox):
    project.hook("post-merge", "true")
    theirs = f"git --git-dir={project.checkout}/.git"
    script = f"""
        {theirs} config made.by agent; {theirs} branch planted; git config --global made.by agent
        echo false >> {project.checkout}/.git/hooks/post-merge; touch feature.txt"""
    project.agent.on("implement", run=script)

    project.delivered(f"--sandbox={sandbox}")

    changed = [
        project.git("config", "--list").count("made.by"),
        len(project.git("branch", "--list", "planted").split()),
        (project.checkout / ".git/hooks/post-merge").read_text().count("false"),
    ]
    assert changed == ([0, 0, 0] if sandbox == "bwrap" else [2, 1, 1])


def test_a_home_that_is_also_devbots_is_writable_and_shows_none_of_its_files(project):
    project.env["DEVBOT_HOME"] = str(project.user)
    project.plant(project.user / ".env", f"# {MARK}")
    project.plant(project.user / "runs/other/task.md")
    script = f"touch ~/made && (grep -rls {MARK} ~; ls ~/devbot.db; echo tried) > seen"
    project.agent.on("implement", run=script)

    project.delivered()

    assert project.remote_git("show", "devbot/task-1:seen") == "tried"


def test_the_doctor_runs_a_command_in_it_and_names_a_path_that_is_missing(project):
    def finding():
        lines = project.devbot("doctor", "--json").stdout.splitlines()
        return next(each for each in map(json.loads, lines) if each["name"] == "sandbox")

    assert finding()["result"] == "passed", finding()
    assert not project.home.exists()

    project.env["DEVBOT_SANDBOX_WRITE"] = "~/mistyped"
    assert str(Path(project.user, "mistyped")) in finding()["detail"]


def test_the_demo_runs_in_it(project):
    result = project.devbot("demo")

    assert result.code == 0, result.stdout + result.stderr
