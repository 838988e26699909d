# Run with: baton test examples/issue-to-pr
script:
  replies:
  - step: fix
    match: Resolve the issue
    turns:
    - tools: [{name: write, args: {path: greeting.txt, content: "Hello\n"}}]
    - text: Added a greeting.
  - step: fix
    match: A reviewer asks
    turns:
    - tools: [{name: write, args: {path: greeting.txt, content: "Hello, world\n"}}]
    - text: The greeting now names the world.
cases:
- name: a label leads to a branch, once a person has approved
  event: &labelled
    {type: IssueLabeled, repository: acme/app, number: 7, label: baton, title: Greet people, body: There is no greeting.}
  decisions: [{action: Approve}]
  expect:
    path: [fix, publish, tell]
    steps:
      fix:
        prompt: {contains: [Greet people, There is no greeting.]}
    pushes:
      baton/issue-7:
        message: Greet people
        files: {greeting.txt: Hello}
    comments: [{contains: Opened}]

- name: nothing is pushed before the approval
  event: *labelled
  expect: {phase: Waiting, pushes: {}, comments: []}

- name: another label starts nothing
  event: {type: IssueLabeled, repository: acme/app, number: 7, label: question}
  expect:
    ignored: {contains: is false}

- name: a comment on the pull request leads to a commit on its branch
  event: {type: Comment, repository: acme/app, number: 8, pullRequest: true, branch: baton/issue-7, body: /fix Name the world.}
  files: {greeting.txt: Hello}
  expect:
    path: [fix, update, reply]
    steps:
      fix:
        prompt: {contains: Name the world., lacks: /fix}
    pushes:
      baton/issue-7:
        files: {greeting.txt: "Hello, world"}
    comments: [The branch has a new commit. The greeting now names the world.]

- name: the developer is told the line comments of a review
  event:
    type: Review
    repository: acme/app
    number: 8
    branch: baton/issue-7
    comments: [{path: greeting.txt, line: 1, body: "Whom?"}]
  expect:
    steps:
      fix:
        prompt: {contains: "greeting.txt:1: Whom?"}

- name: the pull request of a fork, which cannot be pushed to, starts nothing
  event: {type: Comment, repository: acme/app, number: 9, pullRequest: true, fork: true, body: /fix}
  expect:
    ignored: {contains: event.fork}
