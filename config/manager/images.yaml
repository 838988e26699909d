# Lets an overlay's images field reach the agent's image, which the operator takes from a variable.
images:
- kind: Deployment
  path: spec/template/spec/containers/env/value
