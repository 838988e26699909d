# Run with: baton test examples/research
cases:
- name: each part is looked into, and the answer sees all the notes
  input: How are sessions expired?
  script:
    replies:
    - {step: plan, text: '{"parts": ["Where is the lifetime set?", "What removes old sessions?"]}'}
    - {step: notes, match: lifetime, text: "One day (config.go:8)."}
    - {step: notes, match: removes, text: "An hourly sweep (sweep.go:21)."}
    - {step: answer, text: "After a day (config.go:8), by an hourly sweep (sweep.go:21)."}
  expect:
    path: [plan, notes, notes, answer]
    steps:
      answer:
        prompt: {contains: [config.go:8, sweep.go:21]}
    output: {contains: hourly sweep}

- name: a part that fails leaves the others
  input: How are sessions expired?
  script:
    replies:
    - {step: plan, text: '{"parts": ["Where is the lifetime set?", "What removes old sessions?"]}'}
    - {step: notes, match: lifetime, text: "One day (config.go:8)."}
    - {step: notes, errors: [{status: 400, times: always}]}
    - {step: answer, text: After a day. What removes them is open.}
  expect:
    steps:
      answer:
        prompt: {contains: [config.go:8, "What removes old sessions?"]}

- name: a plan with no parts stops the run
  input: How are sessions expired?
  script:
    default: {text: '{"parts": []}'}
  expect:
    phase: Failed
    path: [plan]
