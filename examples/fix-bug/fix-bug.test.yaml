# Run with: baton test examples/fix-bug
workspace: app
cases:
- name: a failing test sends the developer back to work
  input: Splitting $100 among three people loses a cent.
  script: replies.yaml
  decisions: [{action: Approve}]
  expect:
    path: [diagnose, fix, tests, fix, tests, vet, diff, review.reviews, publish]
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
    path: [diagnose, fix, tests, fix, tests, vet, diff, review.reviews, fix, tests, vet, diff, review.reviews, publish]
    steps:
      fix:
        prompt: {contains: "asks for a change:\n\nSay in a comment who pays more."}
      review.reviews:
        prompt: {contains: ["shares[i]++", The first few pay a cent more]}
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

- name: nobody is asked about a fix that the review blocks
  input: Nothing is wrong.
  files:
    split_test.go: package bill
  script:
    replies:
    - {step: review.reviews, text: '{"findings": ["split.go:9 still loses a cent."]}'}
    - {step: review.verdict, text: '{"report": "split.go:9 still loses a cent.", "block": true}'}
    default: {text: Done.}
  expect:
    phase: Failed
    message: {contains: review.verdict}
