"""The one module that plugins import. What is named here keeps working from release to release."""

from devbot.agents.events import parse_event, shown_path
from devbot.agents.program import command_in, explain_exit, find_program, require_program
from devbot.agents.settings import overlaid, parse_jsonc
from devbot.config.extras import missing_extra, require_extra
from devbot.config.files import read_text
from devbot.config.model import Command, Configured, validated
from devbot.core import events, limits
from devbot.core.actions import Action, Veto
from devbot.core.adapters import (
    AdapterContext,
    AgentSpec,
    ForgeSpec,
    Needs,
    TrackerSpec,
    hookimpl,
    lazy,
)
from devbot.core.agent import (
    Agent,
    AgentCall,
    AgentReply,
    AgentRequest,
    AgentState,
    AgentTool,
    Deed,
    Exit,
    Quirks,
    Usage,
)
from devbot.core.artifact import Artifact, Uploader, UploaderSpec
from devbot.core.desk import Desk, HaltedRun, OpenDesk
from devbot.core.errors import (
    AgentError,
    ConfigError,
    CredentialError,
    DevbotError,
    NotFoundError,
    OutageError,
    ServiceError,
    StepExecutionError,
    UsageLimitError,
    nearest,
    no_reply,
)
from devbot.core.events import Event
from devbot.core.following import (
    Check,
    CheckState,
    FollowableForge,
    Pulse,
    Remark,
    end_of_log,
    one_for_each_name,
)
from devbot.core.forge import CommitStatus, Forge, GitLogin, NewPullRequest, PullRequest
from devbot.core.history import History
from devbot.core.instance import Instance
from devbot.core.issue_query import IssueQuery
from devbot.core.markup import closing_nothing, fenced_lines, topic_of
from devbot.core.outcome import Status
from devbot.core.priorities import priority_from_labels, priority_from_name
from devbot.core.remote import Remote
from devbot.core.secrets import Secrets
from devbot.core.text import one_line, plain
from devbot.core.tracker import Attachment, Comment, Listing, Task, Tracker, Vetting, same_status
from devbot.core.verdict import Criterion, Finding, NoVerdictError, Priority, Verdict
from devbot.core.work import Change
from devbot.pipeline.context import Context
from devbot.pipeline.hookspecs import CommandSpec
from devbot.pipeline.registry import agent_tools
from devbot.pipeline.results import Continue, Fail, Halt, Repeat, Skip, StepResult, Wait, Warn
from devbot.pipeline.step import Gate, Site, Step
from devbot.services.signing import signed_session

__all__ = [
    "Action",
    "AdapterContext",
    "Agent",
    "AgentCall",
    "AgentError",
    "AgentReply",
    "AgentRequest",
    "AgentSpec",
    "AgentState",
    "AgentTool",
    "Artifact",
    "Attachment",
    "Change",
    "Check",
    "CheckState",
    "Command",
    "CommandSpec",
    "Comment",
    "CommitStatus",
    "ConfigError",
    "Configured",
    "Context",
    "Continue",
    "CredentialError",
    "Criterion",
    "Deed",
    "Desk",
    "DevbotError",
    "Event",
    "Exit",
    "Fail",
    "Finding",
    "FollowableForge",
    "Forge",
    "ForgeSpec",
    "Gate",
    "GitLogin",
    "Halt",
    "HaltedRun",
    "History",
    "Instance",
    "IssueQuery",
    "Listing",
    "Needs",
    "NewPullRequest",
    "NoVerdictError",
    "NotFoundError",
    "OpenDesk",
    "OutageError",
    "Priority",
    "PullRequest",
    "Pulse",
    "Quirks",
    "Remark",
    "Remote",
    "Repeat",
    "Secrets",
    "ServiceError",
    "Site",
    "Skip",
    "Status",
    "Step",
    "StepExecutionError",
    "StepResult",
    "Task",
    "Tracker",
    "TrackerSpec",
    "Uploader",
    "UploaderSpec",
    "Usage",
    "UsageLimitError",
    "Verdict",
    "Veto",
    "Vetting",
    "Wait",
    "Warn",
    "agent_tools",
    "closing_nothing",
    "command_in",
    "end_of_log",
    "events",
    "explain_exit",
    "fenced_lines",
    "find_program",
    "hookimpl",
    "lazy",
    "limits",
    "missing_extra",
    "nearest",
    "no_reply",
    "one_for_each_name",
    "one_line",
    "overlaid",
    "parse_event",
    "parse_jsonc",
    "plain",
    "priority_from_labels",
    "priority_from_name",
    "read_text",
    "require_extra",
    "require_program",
    "same_status",
    "shown_path",
    "signed_session",
    "topic_of",
    "validated",
]
