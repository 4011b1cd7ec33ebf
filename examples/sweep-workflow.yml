# A sweep on GitHub Actions, in three shards. Copy it to .github/workflows/, and then set in the repository:
#   the secret OPENROUTER_API_KEY
#   the variable SIMENGINE_SOURCE, which pip installs: a git URL with a tag, such as git+https://HOST/PATH@TAG
name: Sweep

on:
  workflow_dispatch:
    inputs:
      model:
        description: A provider's model, or scripted:ideal for a free trial
        default: scripted:ideal
        required: true

permissions:
  contents: read

env:
  SOURCE: ${{ vars.SIMENGINE_SOURCE }}

jobs:
  shard:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install "$SOURCE"
      - name: Allow the sandbox, which only external arms need
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap gcc libc6-dev
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          simengine doctor
      - name: Run this shard
        env:
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
          MODEL: ${{ inputs.model }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        # Statuses 1 and 3 are about the runs, which the merge judges.
        run: |
          status=0
          simengine sweep standing/recurring_report teaching --arm agent --arm hermes --model "$MODEL" \
            --seeds 3 --max-cost 10 --shard "$SHARD" --out shard || status=$?
          case "$status" in 0 | 1 | 3) ;; *) exit "$status" ;; esac
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: shard
          overwrite: true

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install "$SOURCE"
      - uses: actions/download-artifact@v5
        with:
          pattern: shard-*
          path: shards
      # To fail only on a regression, commit an earlier sweep's merged.json and add --baseline merged.json.
      - run: simengine merge shards --out sweep
      - name: Show the summary
        if: ${{ !cancelled() }}
        run: cat sweep/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: sweep
          path: sweep
          overwrite: true
