# Settings of crd-ref-docs.
# It loses a type that it first meets below the recursive Step, which is why Jump is declared before that.
processor:
  ignoreTypes:
  - List$
  # The engine's state is no part of the API.
  - \.(\w*State|Review|FanOutEnd|Cause|\w*Frame|Part|NeededMember|ContinuedSession|Latest|\w*Attempt|PathSegment|Account|Scope|Outcome|Results?|Tally)$
  ignoreFields: [TypeMeta$]
render:
  kubernetesVersion: "1.34"
