# Gates a merge on a store's bytes, measures tagged runners, and merges their results.
# Copy this file, and call it from a workflow of your own: see docs/runners.md in moecheck.
name: moecheck

on:
  workflow_call:
    inputs:
      bundle-url:
        description: A release's archive. Without it, the artifact moecheck-bundle of an earlier job.
        type: string
        default: ''
      bundle-sha256:
        description: The SHA-256 of what bundle-url gives.
        type: string
        default: ''
      prepare:
        description: Shell commands that make the model and the store. moecheck is on their PATH.
        type: string
        required: true
      model:
        description: The checkpoint.
        type: string
        required: true
      store:
        description: The store, or its description.
        type: string
        required: true
      parts:
        description: How many jobs share the verifying, up to 256. Each runs prepare, as does the merge.
        type: number
        default: 1
      runners:
        description: A JSON list of objects, each with a tag and a profile, and maybe cases and prepare.
        type: string
        default: ''

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  # A matrix takes a list, and no expression can make one of a number.
  list-parts:
    if: inputs.parts > 1
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    outputs:
      numbers: ${{ steps.list.outputs.numbers }}
    steps:
      - id: list
        env:
          PARTS: ${{ inputs.parts }}
        run: echo "numbers=[$(seq --separator , "$PARTS")]" >>"$GITHUB_OUTPUT"

  part:
    needs: list-parts
    strategy:
      fail-fast: false
      matrix:
        number: ${{ fromJSON(needs.list-parts.outputs.numbers) }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Fetch the bundle
        if: inputs.bundle-url != ''
        env:
          URL: ${{ inputs.bundle-url }}
          SHA256: ${{ inputs.bundle-sha256 }}
        run: |
          archive=$RUNNER_TEMP/bundle/moecheck.tar.gz
          curl --fail --silent --show-error --location --create-dirs --output "$archive" "$URL"
          sha256sum --check <<<"$SHA256  $archive"
      - if: inputs.bundle-url == ''
        uses: actions/download-artifact@v7
        with:
          name: moecheck-bundle
          path: ${{ runner.temp }}/bundle
      - name: Unpack the bundle
        run: |
          tar -C "$RUNNER_TEMP/bundle" --strip-components 1 -xzf "$RUNNER_TEMP"/bundle/*.tar.gz
          echo "$RUNNER_TEMP/bundle/bin" >>"$GITHUB_PATH"
      - name: Prepare
        env:
          PREPARE: ${{ inputs.prepare }}
        run: bash -euo pipefail -c "$PREPARE"
      - name: Verify one part
        env:
          MODEL: ${{ inputs.model }}
          STORE: ${{ inputs.store }}
          NUMBER: ${{ matrix.number }}
          PARTS: ${{ inputs.parts }}
        run: >-
          moecheck verify "$MODEL" "$STORE" --require verify --part "$NUMBER/$PARTS"
          --job "$GITHUB_RUN_ID" --out "$RUNNER_TEMP/parts/$NUMBER"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: moecheck-part-${{ matrix.number }}
          overwrite: true
          path: |
            ${{ runner.temp }}/parts/*/results.json
            ${{ runner.temp }}/parts/*/part.scan

  # It runs whatever became of the parts, since GitHub takes a skipped check for a passed one.
  verify:
    needs: part
    if: always()
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Fetch the bundle
        if: inputs.bundle-url != ''
        env:
          URL: ${{ inputs.bundle-url }}
          SHA256: ${{ inputs.bundle-sha256 }}
        run: |
          archive=$RUNNER_TEMP/bundle/moecheck.tar.gz
          curl --fail --silent --show-error --location --create-dirs --output "$archive" "$URL"
          sha256sum --check <<<"$SHA256  $archive"
      - if: inputs.bundle-url != ''
        uses: actions/upload-artifact@v6
        with:
          name: moecheck-bundle
          path: ${{ runner.temp }}/bundle/moecheck.tar.gz
          overwrite: true
      - if: inputs.bundle-url == ''
        uses: actions/download-artifact@v7
        with:
          name: moecheck-bundle
          path: ${{ runner.temp }}/bundle
      - name: Unpack the bundle
        run: |
          tar -C "$RUNNER_TEMP/bundle" --strip-components 1 -xzf "$RUNNER_TEMP"/bundle/*.tar.gz
          echo "$RUNNER_TEMP/bundle/bin" >>"$GITHUB_PATH"
      - name: Prepare
        env:
          PREPARE: ${{ inputs.prepare }}
        run: bash -euo pipefail -c "$PREPARE"
      - if: inputs.parts > 1
        uses: actions/download-artifact@v7
        with:
          pattern: moecheck-part-*
          path: ${{ runner.temp }}/parts
          merge-multiple: true
      - name: Verify, or merge the parts
        env:
          MODEL: ${{ inputs.model }}
          STORE: ${{ inputs.store }}
          PARTS: ${{ inputs.parts }}
        run: |
          out=$RUNNER_TEMP/results/verify
          if ((PARTS > 1)); then
            moecheck merge "$RUNNER_TEMP/parts" --job "$GITHUB_RUN_ID" --model "$MODEL" --store "$STORE" --out "$out"
          else
            moecheck verify "$MODEL" "$STORE" --require verify --out "$out"
          fi
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: moecheck-results-verify
          overwrite: true
          # By name: a server's log and its transcript are not safe to share. The * keeps the
          # folder's name in the artifact, and the report knows a runner by it.
          path: |
            ${{ runner.temp }}/results/*/results.json
            ${{ runner.temp }}/results/*/junit.xml
            ${{ runner.temp }}/results/*/summary.md
            ${{ runner.temp }}/results/*/report.html

  measure:
    name: measure (${{ matrix.runner.tag }})
    needs: verify
    # Only for events whose code is this repository's own. Without a status function, GitHub would
    # skip this job whenever it skips the parts.
    if: >-
      !cancelled() && needs.verify.result == 'success' &&
      inputs.runners != '' && inputs.runners != '[]' &&
      (contains(fromJSON('["push", "schedule", "workflow_dispatch", "release"]'), github.event_name) ||
      (github.event_name == 'pull_request' &&
      github.event.pull_request.head.repo.full_name == github.repository))
    strategy:
      fail-fast: false
      matrix:
        runner: ${{ fromJSON(inputs.runners || '[]') }}
    runs-on: [self-hosted, '${{ matrix.runner.tag }}']
    concurrency:
      group: moecheck-runner-${{ matrix.runner.tag }}
      cancel-in-progress: false
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          name: moecheck-bundle
          path: ${{ runner.temp }}/bundle
      - name: Unpack the bundle
        run: |
          tar -C "$RUNNER_TEMP/bundle" --strip-components 1 -xzf "$RUNNER_TEMP"/bundle/*.tar.gz
          echo "$RUNNER_TEMP/bundle/bin" >>"$GITHUB_PATH"
      - name: Prepare
        env:
          PREPARE: ${{ matrix.runner.prepare }}
        run: bash -euo pipefail -c "$PREPARE"
      - name: Measure
        env:
          PROFILE: ${{ matrix.runner.profile }}
          CASES: ${{ matrix.runner.cases }}
          TAG: ${{ matrix.runner.tag }}
        run: |
          read -ra cases <<<"$CASES"
          moecheck run "${cases[@]}" --profile "$PROFILE" --out "$RUNNER_TEMP/results/runner-$TAG"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: moecheck-results-runner-${{ matrix.runner.tag }}
          overwrite: true
          path: |
            ${{ runner.temp }}/results/*/results.json
            ${{ runner.temp }}/results/*/junit.xml
            ${{ runner.temp }}/results/*/summary.md
            ${{ runner.temp }}/results/*/report.html

  report:
    needs: [verify, measure]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: moecheck-bundle
          path: ${{ runner.temp }}/bundle
      - name: Unpack the bundle
        run: |
          tar -C "$RUNNER_TEMP/bundle" --strip-components 1 -xzf "$RUNNER_TEMP"/bundle/*.tar.gz
          echo "$RUNNER_TEMP/bundle/bin" >>"$GITHUB_PATH"
      - uses: actions/download-artifact@v7
        with:
          pattern: moecheck-results-*
          path: results
          merge-multiple: true
      - name: Merge the results
        env:
          MEASURED: ${{ needs.measure.result }}
          TAGS: ${{ join(fromJSON(inputs.runners || '[]').*.tag, ',') }}
        run: |
          expect=verify
          if [[ $MEASURED != skipped ]]; then
            expect+=,runner-${TAGS//,/,runner-}
          fi
          status=0
          moecheck report results --expect "$expect" --format html --output report.html || status=$?
          moecheck report results --expect "$expect" --format markdown --output summary.md || status=$?
          cat summary.md >>"$GITHUB_STEP_SUMMARY"
          exit "$status"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: moecheck-report
          overwrite: true
          path: |
            report.html
            summary.md
