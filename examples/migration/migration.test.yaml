# Run with: baton test examples/migration
cases:
- name: every file is moved, and the tests run
  input: Call greet in place of hello.
  inputs: {old: hello, test: "! grep -r hello src"}
  files: &files
    .gitignore: vendor/
    vendor/lib.sh: hello from a package
    migration.test.yaml: hello from this test
    .baton/schema.json: hello from the schema
    src/a.sh: hello Ada
    src/b.sh: hello Grace
    src/c.sh: greet Edsger
  script:
    replies:
    - &rules {step: rules, text: Replace the call and keep its argument.}
    - &moves-a
      match: src/a.sh
      turns: [{tools: [{name: write, args: {path: src/a.sh, content: greet Ada}}]}, {text: Moved.}]
    - match: src/b.sh
      turns: [{tools: [{name: write, args: {path: src/b.sh, content: greet Grace}}]}, {text: Moved.}]
  expect:
    path: [files, rules, edit, edit, tests, report]
    steps:
      edit[1]:
        prompt: {contains: [keep its argument, src/b.sh]}
    output: "Files moved off hello: 2. The tests pass."
    files:
      MIGRATION.md: {contains: ["Migration: Succeeded", "## Moved\n\n- src/a.sh\n- src/b.sh\n"]}

- name: a file that fails skips the tests, and is named in the report
  input: Call greet in place of hello.
  inputs: {old: hello, test: "true"}
  files: *files
  script:
    replies:
    - *rules
    - *moves-a
    - {match: src/b.sh, text: "CANNOT: the file is generated."}
  expect:
    phase: Failed
    path: [files, rules, edit, edit, report]
    files:
      src/a.sh: greet Ada
      MIGRATION.md: {contains: ["Migration: Failed", "## Moved\n\n- src/a.sh\n\n"], matches: "## Left\n\n- src/b.sh: .*the file is generated"}

- name: without rules no file is edited, and the report says that all are left
  input: Call greet in place of hello.
  inputs: {old: hello, test: "true"}
  files: *files
  script:
    default: {text: ""}
  expect:
    phase: Failed
    path: [files, rules, report]
    files:
      MIGRATION.md: {contains: ["## Left\n\n- src/a.sh\n- src/b.sh"]}
