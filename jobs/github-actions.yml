# A nightly survey on GitHub Actions. Copy this to .github/workflows/, and write the build step.
# It expects a checkout of bcsurvey, such as a submodule, at tools/bcsurvey.
name: Bitcode survey

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: Accept this run as the baseline, whatever the check says
        type: boolean
        default: false

permissions:
  actions: read
  contents: read
  security-events: write # For the SARIF upload.

concurrency: bcsurvey # Two runs at once would each drop the other from the history.

jobs:
  survey:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install ./tools/bcsurvey

      - name: Build the bitcode
        run: make CC=clang CXX=clang++ CFLAGS="-O2 -g -flto" CXXFLAGS="-O2 -g -flto"

      # A cache cannot be replaced, so each night saves its own and restores the latest.
      # If it is evicted, known errors fail the job until a run is accepted again.
      - uses: actions/cache/restore@v4
        with:
          path: ${{ runner.temp }}/bcsurvey-state
          key: bcsurvey-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: bcsurvey-

      - name: Scan and check
        run: tools/bcsurvey/jobs/nightly.sh "$RUNNER_TEMP/bcsurvey-state" survey build
        env:
          BCSURVEY_CONFIG: tools/bcsurvey/configs/ci.toml
          BCSURVEY_LABEL: ${{ github.sha }}
          BCSURVEY_ACCEPT: ${{ inputs.accept && '1' || '0' }}

      # A night that fails the check is the one whose results are wanted.
      - if: ${{ !cancelled() && hashFiles('survey/summary.md') != '' }}
        uses: actions/cache/save@v4
        with:
          path: ${{ runner.temp }}/bcsurvey-state
          key: bcsurvey-${{ github.run_id }}-${{ github.run_attempt }}
      - if: ${{ !cancelled() && hashFiles('survey/summary.md') != '' }}
        run: cat survey/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() && hashFiles('survey/summary.md') != '' }}
        uses: actions/upload-artifact@v4
        with:
          name: survey
          path: survey
      # Remove this step where code scanning is not enabled.
      - if: ${{ !cancelled() && hashFiles('survey/check.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: survey/check.sarif
