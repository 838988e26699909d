# What the scripted model answers. The first reply that fits is used.
replies:
- match: Shorten it
  text: Allow dots in login names.
- step: draft
  text: We are delighted to announce that, from this release on, login names may contain dots.
