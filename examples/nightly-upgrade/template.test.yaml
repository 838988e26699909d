# Each case runs in a small repository of its own, and leaves your project alone.
workflow: nightly-upgrade.yaml
cases:
- name: an upgrade is pushed once the tests and both reviews pass
  files: {versions.txt: text 1.0}
  inputs: {test: grep -q 2.0 versions.txt}
  script:
    replies:
    - step: change
      turns:
      - tools: [{name: edit, args: {path: versions.txt, old: "1.0", new: "2.0"}}]
      - text: text goes from 1.0 to 2.0.
    default: {text: APPROVE}
  expect:
    path: [change, tests, compatibility, security, publish]
    pushes:
      baton/nightly-upgrade:
        files: {versions.txt: text 2.0}

- name: nothing is pushed while the tests fail
  inputs: {test: "false"}
  script:
    default: {text: I have upgraded it.}
  expect:
    phase: Failed
    message: {contains: all 4 passes}
    pushes: {}
