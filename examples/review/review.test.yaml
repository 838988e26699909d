# Run with: baton test examples/review
script:
  replies:
  - step: reviews
    match: for security
    text: '{"findings": ["login.go:12 puts the name into the query unescaped."]}'
  - step: reviews
    text: '{"findings": []}'
  - step: verdict
    text: '{"report": "login.go:12 allows SQL injection.", "block": true}'
cases:
- name: a finding gets a second look, and is reported
  input: '+ db.Query("SELECT * FROM users WHERE name = " + name)'
  expect:
    path: [reviews, reviews, reviews, verdict]
    steps:
      verdict:
        prompt: {contains: [unescaped, db.Query]}
    output: login.go:12 allows SQL injection.

- name: a strict review fails on a finding that blocks
  input: '+ db.Query("SELECT * FROM users WHERE name = " + name)'
  inputs: {strict: true}
  expect:
    phase: Failed
    message: {contains: verdict}

- name: without findings, the dearer model is not called
  input: + // A comment.
  inputs: {angles: [style, speed], strict: true}
  expect:
    path: [reviews, reviews]
    output: No findings.
