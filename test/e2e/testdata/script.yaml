# The model of every workflow in this folder. Usage is given, because derived usage would count
# the system prompt, which names the working directory.
replies:
- {step: fix, pass: 1, text: I see no fault., usage: &usage {input: 100, output: 10}}
- step: fix
  turns:
  - {tools: [{name: write, args: {path: fixed, content: "yes"}}], usage: *usage}
  - {text: Fixed., usage: *usage}
- step: halted
  turns:
  - {tools: [{name: write, args: {path: rescued.txt, content: "yes"}}], usage: *usage}
  - {text: "HALT: no", usage: *usage}
- {step: list, text: '{"colours": ["red", "green"]}', usage: *usage}
- {step: review, match: draft 1, text: REVISE, usage: *usage}
- {step: review, text: APPROVE, usage: *usage}
- {step: silent, text: " ", usage: *usage}
default: {echo: true, usage: *usage}
