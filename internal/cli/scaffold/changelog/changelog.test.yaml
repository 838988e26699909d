# Run with: baton test changelog.test.yaml
script: changelog.replies.yaml
cases:
- name: a long line is shortened, and added once it is approved
  input: Logins may have dots
  decisions: [{action: Approve}]
  expect:
    path: [draft, check, draft, check, record]
    steps:
      polish#2/draft:
        prompt: {contains: 72 are allowed}
    files:
      CHANGELOG.md: "- Allow dots in login names."

- name: a line that is rejected is not added
  input: Logins may have dots
  decisions: [{action: Reject}]
  expect:
    phase: Failed
    path: [draft, check, draft, check]
