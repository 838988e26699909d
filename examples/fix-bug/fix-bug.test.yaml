# Run with: baton test examples/fix-bug
workspace: app
cases:
- name: a failing test sends the developer back to work
  input: Splitting $100 among three people loses a cent.
  script: replies.yaml
  decisions: [{action: Approve}]
  expect:
    path: [diagnose, fix, tests, fix, tests, vet, review, publish]
    steps:
      repair#1/fix:
        prompt: {contains: charged to nobody}
      repair#2/fix:
        prompt: {contains: "[253 250 250 250]", lacks: Fix this bug}
    files:
      split.go: {contains: "shares[i]++"}
    output: {contains: one each}
    cost: {atLeast: {tokens: 20000}, atMost: {tokens: 30000}}

- name: a rejection sends its comment to the developer, and nothing is pushed until an approval
  input: Splitting $100 among three people loses a cent.
  script: replies.yaml
  decisions:
  - {action: Reject, message: Say in a comment who pays more.}
  - {action: Approve}
  expect:
    path: [diagnose, fix, tests, fix, tests, vet, review, fix, tests, vet, review, publish]
    steps:
      fix:
        prompt: {contains: "asks for a change:\n\nSay in a comment who pays more."}
      publish:
        output: {contains: "#fix/test"}
    files:
      split.go: {contains: The first few pay a cent more}

- name: a developer who changes nothing is stopped after four passes
  input: Splitting $100 among three people loses a cent.
  script:
    default: {text: It looks right to me.}
  expect:
    phase: Failed
    message: {contains: all 4 passes}
    path: [diagnose, fix, tests, fix, tests, fix, tests, fix, tests]

- name: a review that only mentions the verdict does not pass
  input: Nothing is wrong.
  files:
    split_test.go: package bill
  script:
    replies:
    - {step: review, text: "I cannot APPROVE this.\nREJECT"}
    default: {text: Done.}
  expect:
    phase: Failed
    message: {contains: review}
