# Each case runs in a small Go module of its own, and leaves your project alone.
workflow: fix-bug.yaml
script:
  replies:
  - {step: diagnose, text: Double adds 2 to its argument.}
  - step: fix
    pass: 2
    turns:
    - tools: [{name: edit, args: {path: double.go, old: n + 2, new: n * 2}}]
    - text: Double now multiplies.
  - {step: fix, text: It looks right to me.}
  - {step: review.reviews, text: '{"findings": []}'}
cases:
- name: a fix is pushed once the tests pass and a person agrees
  input: Double(3) gives 5.
  files:
    go.mod: module double
    double.go: |
      package double

      func Double(n int) int { return n + 2 }
    double_test.go: |
      package double

      import "testing"

      func TestDouble(t *testing.T) {
          if got := Double(3); got != 6 {
              t.Errorf("got %d, not 6", got)
          }
      }
  decisions: [{action: Approve}]
  expect:
    path: [diagnose, fix, tests, fix, tests, vet, diff, review.reviews, publish]
    steps:
      repair#2/fix:
        prompt: {contains: "got 5, not 6"}
    pushes:
      fix/test:
        message: {contains: Double(3) gives 5.}
        files:
          double.go: {contains: n * 2}
