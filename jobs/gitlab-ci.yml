# A nightly survey on GitLab CI. Copy this into .gitlab-ci.yml, and add a pipeline schedule.
# It expects a checkout of bcsurvey, such as a submodule, at tools/bcsurvey, and an earlier job
# that leaves bitcode in build/ as an artifact.
# To accept a run as the baseline, start a pipeline with the variable BCSURVEY_ACCEPT set to 1.
# Known errors fail the job until then, and again if the cache is evicted.
bitcode-survey:
  image: python:3.11
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"
  resource_group: bcsurvey # Two runs at once would each drop the other from the history.
  variables:
    GIT_SUBMODULE_STRATEGY: normal
    BCSURVEY_CONFIG: tools/bcsurvey/configs/ci.toml
    BCSURVEY_LABEL: $CI_COMMIT_SHORT_SHA
  cache:
    key: bcsurvey-$CI_COMMIT_REF_SLUG
    paths: [bcsurvey-state]
    when: always
  script:
    - pip install ./tools/bcsurvey
    - tools/bcsurvey/jobs/nightly.sh bcsurvey-state survey build
  artifacts:
    paths: [survey]
    when: always
    access: developer # The reports hold the names of types and files.
