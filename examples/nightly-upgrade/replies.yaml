# What the scripted model answers for the repository in app. Its tool calls are carried out for real.
replies:
# The new version has renamed a function, which the first pass overlooks.
- step: change
  pass: 1
  turns:
  - tools:
    - name: write
      args: {path: third_party/text.sh, content: "# text 2.0\nupper() { tr a-z A-Z; }\n"}
  - text: text goes from 1.0 to 2.0.
- step: change
  match: "shout: .*not found"
  turns:
  - tools: [{name: edit, args: {path: greet, old: shout, new: upper}}]
  - text: text goes from 1.0 to 2.0, which renames `shout` to `upper`.

- step: compatibility
  turns:
  - tools: [{name: bash, args: {command: "./greet 'R2 d2' >experiment.txt"}}]
  - text: "Digits and spaces are treated as before.\nAPPROVE"
- step: security
  turns:
  - tools: [{name: read, args: {path: third_party/text.sh}}]
  - text: "The new version calls only tr.\nAPPROVE"
