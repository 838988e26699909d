# Run with: baton test examples/gitops
cases:
- name: the model is shown each comment with its place
  files:
    refund.go: "// TODO: check the amount"
  script:
    default: {text: refund.go can pay out too much.}
  expect:
    steps:
      rank:
        prompt: {contains: "refund.go:1:// TODO: check the amount"}
    output: refund.go can pay out too much.

- name: a repository without such comments costs nothing
  files:
    refund.go: package refund
  expect:
    path: [todos]
