# Actions are pinned to commits, so something must propose the new ones.
version: 2
updates:
- package-ecosystem: github-actions
  directory: /
  schedule: {interval: monthly}
