name: devbot
description: Turn an issue into a pull request that a reviewer can trust.
branding:
  icon: git-pull-request
  color: green

inputs:
  issue:
    description: The issue's number.
    default: ${{ github.event.issue.number }}
  token:
    description: A token that can write contents, issues, pull requests and commit statuses.
    default: ${{ github.token }}
  args:
    description: More flags of `devbot run`, quoted as in a shell. No shell reads them.
    default: ""
  extras:
    description: devbot's extras to install, separated by commas.
    default: ""
  sandbox:
    description: "`bwrap`, or `none` to let agent-written code reach the job's token and secrets."
    default: bwrap

outputs:
  status:
    description: The outcome, such as delivered, waiting or incomplete.
    value: ${{ steps.deliver.outputs.status }}
  pr-url:
    description: The pull request, if there is one.
    value: ${{ steps.deliver.outputs.pr-url }}
  output-dir:
    description: The run's folder of prompts, transcripts and logs.
    value: ${{ steps.deliver.outputs.output-dir }}

# No expression stands inside a script: the runner would paste its value in before the shell read it.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        # The project's own checks keep the Python that the workflow chose.
        update-environment: false

    - name: Install devbot
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/devbot-python"
        "$RUNNER_TEMP/devbot-python/bin/pip" install --quiet --no-compile \
          --disable-pip-version-check --constraint "$GITHUB_ACTION_PATH/constraints.txt" \
          "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"

    # Only a machine that GitHub throws away after the job is changed.
    - name: Install the sandbox
      if: inputs.sandbox == 'bwrap' && runner.environment == 'github-hosted' && runner.os == 'Linux'
      shell: bash
      run: |
        sudo apt-get update --quiet
        sudo apt-get install --quiet --yes bubblewrap
        sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0

    - id: deliver
      name: Deliver the issue
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        DEVBOT_SANDBOX: ${{ inputs.sandbox }}
        INPUT_ISSUE: ${{ inputs.issue }}
        INPUT_ARGS: ${{ inputs.args }}
      run: exec "$RUNNER_TEMP/devbot-python/bin/python" -I -m devbot.cli.github_action
