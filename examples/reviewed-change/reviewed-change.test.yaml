# Run with: baton test examples/reviewed-change
script:
  replies:
  - step: change
    turns:
    - tools: [{name: write, args: {path: greet.sh, content: "echo Hello, $1\n"}}]
    - text: I added greet.sh.
  - {step: review.reviews, match: "(?s)for security.*from the web", text: '{"findings": ["greet.sh:1 expands its argument."]}'}
  - {step: review.reviews, text: '{"findings": []}'}
  - {step: review.verdict, text: '{"report": "greet.sh:1 must quote its argument.", "block": true}'}
cases:
- name: the reviewers get the change that passed the tests
  input: Greet the user.
  inputs: {test: sh greet.sh Ada | grep -q Ada}
  expect:
    path: [change, tests, review.reviews, review.reviews, review.reviews]
    steps:
      review.reviews:
        prompt: {contains: "+echo Hello"}
    output: {contains: [I added greet.sh., No findings.]}

- name: a finding that blocks fails the run
  input: Greet users from the web.
  inputs: {test: "true"}
  expect:
    phase: Failed
    message: {contains: review.verdict}

- name: no review is paid for while the tests fail
  input: Greet the user.
  inputs: {test: exit 1}
  expect:
    phase: Failed
    path: [change, tests]
