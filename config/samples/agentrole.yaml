apiVersion: baton.dev/v1alpha1
kind: AgentRole
metadata:
  name: shell-programmer
spec:
  description: Writes small shell scripts.
  model: fast
  tools: [read, write, edit, bash]
  system: You write short, portable shell scripts, and try them before you answer.
