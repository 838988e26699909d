# Run with: baton test examples/fix-check
script:
  replies:
  - step: fix
    turns:
    - tools: [{name: write, args: {path: answer, content: "42\n"}}]
    - text: The answer was wrong.
cases:
- name: a failed check gets a fix on its branch
  event: &failed {type: CheckFailed, repository: acme/app, number: 8, pullRequest: true, branch: answer, check: unit}
  inputs: &check {test: grep -x 42 answer}
  files: {answer: "41"}
  expect:
    path: [subject, reproduce, fix, tests, publish, tell]
    pushes:
      answer:
        message: {matches: ^Fix the failed check unit}
        files: {answer: "42"}
    comments: ["Pushed a fix for the check unit.\n\nThe answer was wrong."]

# In a test, the title is also the subject of the event's commit.
- name: a check that fails on the fix gets no second one
  event: {type: CheckFailed, repository: acme/app, number: 8, pullRequest: true, check: unit, title: Fix the failed check unit}
  inputs: *check
  expect: {path: [subject], pushes: {}, comments: []}

- name: a failure that does not happen again costs nothing
  event: *failed
  inputs: *check
  files: {answer: "42"}
  expect: {path: [subject, reproduce], pushes: {}, comments: []}

- name: without a fix nothing is pushed, and a comment says why
  event: *failed
  inputs: *check
  script:
    default: {text: It looks right to me.}
  expect:
    phase: Failed
    pushes: {}
    comments: [{contains: [Found no fix, all 3 passes]}]
