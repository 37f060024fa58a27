# Gates a merge on a store's bytes, measures tagged runners, and merges their results.
# Copy this file, and include it from your .gitlab-ci.yml: see docs/runners.md in moecheck.
spec:
  inputs:
    parts:
      description: How many jobs share the verifying, up to 50. Each runs VERIFY_PREPARE, as does the merge.
      type: number
      default: 1
---

.moecheck:
  image: buildpack-deps:bookworm
  before_script:
    - |
      mkdir -p .moecheck
      if [[ -n ${BUNDLE_URL-} ]]; then
        curl --fail --silent --show-error --location --output .moecheck/bundle.tar.gz "$BUNDLE_URL"
        echo "$BUNDLE_SHA256  .moecheck/bundle.tar.gz" | sha256sum --check
      else
        cp "$("${BUNDLE_SOURCE:?set it, or BUNDLE_URL}/ci/bundle")" .moecheck/bundle.tar.gz
      fi
      tar -C .moecheck --strip-components 1 -xzf .moecheck/bundle.tar.gz
      export PATH="$PWD/.moecheck/bin:$PATH"
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_REF_PROTECTED == "true"

.moecheck-results:
  artifacts:
    when: always
    # By name: a server's log and its transcript are not safe to share.
    paths:
      - moecheck-results/*/results.json
      - moecheck-results/*/junit.xml
      - moecheck-results/*/summary.md
      - moecheck-results/*/report.html
    reports:
      junit: moecheck-results/*/junit.xml

moecheck-verify:
  extends: [.moecheck, .moecheck-results]
  stage: test
  rules:
    - if: '"$[[ inputs.parts ]]" != "1"'
      when: never
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" || $CI_COMMIT_REF_PROTECTED == "true"
  script:
    - bash -euo pipefail -c "$VERIFY_PREPARE"
    - moecheck verify "$VERIFY_MODEL" "$VERIFY_STORE" --require verify --out moecheck-results/verify

# With several parts, this job and the next take the place of moecheck-verify.
moecheck-part:
  extends: .moecheck
  stage: test
  parallel: $[[ inputs.parts ]]
  rules:
    - if: '"$[[ inputs.parts ]]" == "1"'
      when: never
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" || $CI_COMMIT_REF_PROTECTED == "true"
  script:
    - bash -euo pipefail -c "$VERIFY_PREPARE"
    - moecheck verify "$VERIFY_MODEL" "$VERIFY_STORE" --require verify --part auto --out moecheck-parts
  artifacts:
    when: always
    paths:
      - moecheck-parts/*/results.json
      - moecheck-parts/*/part.scan

moecheck-merge:
  extends: [.moecheck, .moecheck-results]
  stage: test
  # GitLab counts each parallel job against its limit of 50 needs.
  needs: [moecheck-part]
  rules:
    - if: '"$[[ inputs.parts ]]" == "1"'
      when: never
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" || $CI_COMMIT_REF_PROTECTED == "true"
      when: always
  script:
    - bash -euo pipefail -c "$VERIFY_PREPARE"
    - >-
      moecheck merge moecheck-parts --job "$CI_PIPELINE_ID" --model "$VERIFY_MODEL"
      --store "$VERIFY_STORE" --out moecheck-results/verify

# Extend it as moecheck-measure, with a parallel:matrix of FLEET_TAG and FLEET_PROFILE.
# No other job can see that matrix, so list its tags in the global variable FLEET_TAGS too.
.moecheck-measure:
  extends: [.moecheck, .moecheck-results]
  stage: test
  needs:
    - {job: moecheck-verify, optional: true, artifacts: false}
    - {job: moecheck-merge, optional: true, artifacts: false}
  tags: [$FLEET_TAG]
  resource_group: moecheck-runner-$FLEET_TAG
  timeout: 2h
  rules:
    - if: $CI_MERGE_REQUEST_IID || $CI_EXTERNAL_PULL_REQUEST_IID
      when: never
    - if: $CI_COMMIT_REF_PROTECTED == "true"
  script:
    - |
      if [[ " ${FLEET_TAGS-} " != *[\ ,]"$FLEET_TAG"[\ ,]* ]]; then
        echo "Add $FLEET_TAG to the variable FLEET_TAGS, so that the report expects this runner." >&2
        exit 1
      fi
    - bash -euo pipefail -c "${FLEET_PREPARE-}"
    - |
      read -ra cases <<<"${FLEET_CASES-}"
      moecheck run "${cases[@]}" --profile "$FLEET_PROFILE" --out "moecheck-results/runner-$FLEET_TAG"

moecheck-report:
  extends: .moecheck
  stage: .post
  needs:
    - {job: moecheck-verify, optional: true}
    - {job: moecheck-merge, optional: true}
    - {job: moecheck-measure, optional: true}
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" || $CI_COMMIT_REF_PROTECTED == "true"
      when: always
  script:
    - |
      expect=verify
      # The rules of .moecheck-measure.
      if [[ -z ${CI_MERGE_REQUEST_IID-}${CI_EXTERNAL_PULL_REQUEST_IID-} && ${CI_COMMIT_REF_PROTECTED-} == true ]]; then
        IFS=', ' read -ra tags <<<"${FLEET_TAGS-}"
        for tag in "${tags[@]}"; do expect+=,runner-$tag; done
      fi
      status=0
      moecheck report moecheck-results --expect "$expect" --format html --output report.html || status=$?
      moecheck report moecheck-results --expect "$expect" --format markdown --output summary.md || status=$?
      exit "$status"
  artifacts:
    when: always
    expose_as: moecheck report
    paths: [report.html, summary.md]
