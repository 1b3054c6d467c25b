"""The size and time limits, in one place."""

KIB = 1024
MIB = 1024 * KIB

CONFIG_FILE_BYTES = MIB
CONFIG_DEPTH = 32
PIPELINE_STEPS = 100
FROZEN_CONFIG_BYTES = 32 * MIB

TICKET_BYTES = 4 * MIB
FRONT_MATTER_CHARACTERS = 64 * KIB
ATTACHMENT_BYTES = 25 * MIB
TICKET_ATTACHMENT_BYTES = 100 * MIB

ARTIFACT_BYTES = 32 * MIB
RUN_ARTIFACTS = 200

NOTES = 50
"""For each repository."""
NOTE_CHARACTERS = 400

INLINE_DIFF_BYTES = 200 * KIB
OUTPUT_LINE_BYTES = 4 * MIB
OUTPUT_TAIL_BYTES = MIB
STORED_TRANSCRIPT_BYTES = MIB
STORED_DIFF_BYTES = 2 * MIB
FEEDBACK_CHARACTERS = 20_000

FREE_BYTES = MIB
FREE_FILES = 16
"""With less than either left, a disk counts as full."""

COMMAND_SECONDS = 1800
AGENT_SECONDS = 3600
REMOTE_GIT_SECONDS = 900
REQUEST_SECONDS = 30
RATE_LIMIT_WAIT_SECONDS = 120
DATABASE_OUTAGE_SECONDS = 300

LEASE_SECONDS = 60
"""How long a process on another host may be silent before its task can be taken."""

FINALIZE_LAPS = 10
"""How often `finalize` may take in new commits, from the remote or from pre-push repairs."""

GATE_EDITS = 2
"""How often a gate may change the work that it judges, and be run again for that."""

WEBHOOK_BYTES = 5 * MIB

PAGES = 1000
"""Of one list from a tracker or a forge."""

LANES = 16
"""The most reviewers of one vote, or candidates for one change."""
SUBTASKS = 20
