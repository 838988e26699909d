# What the scripted model answers in the demo. Its tool calls are carried out for real.
replies:
- step: diagnose
  turns:
  - tools: [{name: grep, args: {pattern: func Split}}]
    usage: {input: 1400, output: 40}
    delay: 400ms
  - tools: [{name: read, args: {path: split.go}}]
    usage: {input: 1500, output: 30}
    delay: 300ms
  - text: |
      `Split` in **split.go** gives everyone `total / people`. That division rounds down,
      so the cents that remain are charged to nobody.
    usage: {input: 1700, output: 60}
    delay: 500ms

# The first fix makes the sum right, and is unfair. A test finds that out.
- step: fix
  pass: 1
  turns:
  - tools: [{name: read, args: {path: split.go}}]
    usage: {input: 2100, output: 30}
    delay: 400ms
  - tools:
    - name: edit
      args:
        path: split.go
        old: "\treturn shares\n"
        new: "\tshares[0] += total % people\n\treturn shares\n"
    usage: {input: 300, cacheRead: 2100, output: 90}
    delay: 500ms
  - text: The first person now pays the cents that remain.
    usage: {input: 150, cacheRead: 2400, output: 20}
    delay: 300ms

- step: fix
  match: differ by more than a cent
  turns:
  - tools:
    - name: edit
      args:
        path: split.go
        old: "\t}\n\tshares[0] += total % people\n"
        new: "\t\tif i < total%people {\n\t\t\tshares[i]++\n\t\t}\n\t}\n"
    usage: {input: 250, cacheRead: 2550, output: 120}
    delay: 600ms
  - tools: [{name: bash, args: {command: gofmt -l .}}]
    usage: {input: 150, cacheRead: 2800, output: 30}
    delay: 300ms
  - text: |
      `Split` now hands out the remaining cents **one each**:

      - the shares add up to the total
      - no two differ by more than a cent
    usage: {input: 80, cacheRead: 2950, output: 50}
    delay: 400ms

# Only the test has a person who rejects the fix.
- step: fix
  match: Say in a comment
  turns:
  - tools:
    - name: edit
      args:
        path: split.go
        old: "\t\tif i < total%people {\n"
        new: "\t\tif i < total%people { // The first few pay a cent more.\n"
  - text: "`Split` now hands out the remaining cents one each, and a comment says to whom."

- step: review.reviews
  turns:
  - tools: [{name: read, args: {path: split.go}}]
    usage: {input: 1500, output: 30}
    delay: 500ms
  - text: '{"findings": []}'
    usage: {input: 1750, output: 40}
    delay: 600ms
