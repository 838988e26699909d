# Run with: baton test examples/review-pr
cases:
- name: a finding is put on its line
  event: &opened {type: PullRequest, repository: acme/app, number: 8, title: Look users up by name}
  files:
    login.go: db.Query("SELECT * FROM users WHERE name = " + name)
  script:
    replies:
    - {step: review.reviews, match: for security, text: '{"findings": ["login.go:1 does not escape the name."]}'}
    - {step: review.reviews, text: '{"findings": []}'}
    - {step: review.verdict, text: '{"report": "login.go:1 allows SQL injection.", "block": true}'}
    - {step: place, text: '{"summary": "One finding.", "lines": [{"path": "login.go", "line": 1, "body": "This allows SQL injection."}]}'}
  expect:
    steps:
      review.verdict:
        prompt: {contains: [Look users up by name, +db.Query]}
    comments: ["One finding.\n\nlogin.go:1: This allows SQL injection."]

- name: a clean change gets no comment
  event: *opened
  files: {README.md: A login page.}
  script:
    default: {text: '{"findings": []}'}
  expect: {output: No findings., comments: []}
