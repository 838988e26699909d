# Settings of crd-ref-docs.
processor:
  ignoreTypes:
  - List$
  # The engine's state is no part of the API.
  - \.(State|Cause|\w*Frame|Part|Latest|Attempt|Account|Scope|Outcome|Tally)$
  ignoreFields: [TypeMeta$]
render:
  kubernetesVersion: "1.34"
