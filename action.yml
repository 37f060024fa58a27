name: moecheck
description: Fails the job unless a store or a conversion holds the weights of its checkpoint.

inputs:
  model:
    description: The checkpoint, as a safetensors file or folder or a GGUF file.
    required: true
  # The default is a word, so that an empty value, as from an unset variable, can be refused.
  store:
    description: A store, or its description, to compare byte for byte.
    default: none
  converted:
    description: A conversion of the model, to compare by value. The store is then compared with it.
    default: none

outputs:
  results:
    description: The folder with results.json, junit.xml, summary.md and report.html.
    value: ${{ steps.verify.outputs.results }}

runs:
  using: composite
  steps:
    - name: Name the build
      id: build
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/action" key'
    - id: restore
      uses: actions/cache/restore@v5
      with:
        key: ${{ steps.build.outputs.key }}
        path: ${{ steps.build.outputs.folder }}
    - name: Build moecheck, unless it was restored
      shell: bash
      env:
        BUNDLE: ${{ steps.build.outputs.folder }}
      run: '"$GITHUB_ACTION_PATH/ci/action" build'
    # The plain cache action would save nothing in a job whose gate fails.
    - if: steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        key: ${{ steps.build.outputs.key }}
        path: ${{ steps.build.outputs.folder }}
    # This stays last, since some runners show only the summary of an action's last step.
    - name: Verify
      id: verify
      shell: bash
      env:
        BUNDLE: ${{ steps.build.outputs.folder }}
        MODEL: ${{ inputs.model }}
        STORE: ${{ inputs.store }}
        CONVERTED: ${{ inputs.converted }}
      run: '"$GITHUB_ACTION_PATH/ci/action" verify'
