# Run with: baton test examples/nightly-upgrade
workspace: app
cases:
- name: an upgrade that breaks the tests is repaired and reviewed
  inputs: {publish: false}
  script: replies.yaml
  expect:
    path: [change, tests, change, tests, compatibility, security]
    files:
      greet: {contains: upper}
    output: {contains: [Digits and spaces, calls only tr]}

- name: a night with nothing to upgrade pays for no review
  inputs: {publish: false}
  script:
    default: {text: UP TO DATE}
  expect:
    path: [change, tests]

- name: one rejection fails the run
  inputs: {publish: false}
  script:
    replies:
    - {step: security, text: "It downloads a binary, so I cannot APPROVE it.\nREJECT"}
    default: {text: APPROVE}
  expect:
    phase: Failed
    message: {contains: security}
