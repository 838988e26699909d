# Put your repository, your image and the command of your tests below, and apply the file to a cluster.
# To try it in a checkout: baton run nightly-upgrade.yaml --set test="make test" --set publish=false
apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata:
  name: nightly-upgrade
spec:
  description: Upgrade one dependency each night, and open a pull request once the tests and two reviews pass.
  schedule: {cron: "30 2 * * 1-5", timeZone: Europe/Berlin}
  inputs:
    test: {type: command, default: script/test, description: What checks the upgrade.}
    publish: {type: boolean, default: true, description: False stops before the push.}
  budget: {usd: 5}
  timeout: 2h
  workspace:
    git: {url: "https://git.example/acme/app.git", secretRef: {name: git}}
  defaults:
    model: smart
    timeout: 20m
    pod: {image: "registry.example/acme/toolchain:1"}
  steps:
  - name: upgrade
    loop: {max: 4, until: steps.tests.succeeded}
    steps:
    - name: change
      role: developer
      session: upgrade
      prompt: |
        Upgrade the dependency of this repository that is furthest behind, and adapt the code to
        it. Leave the tests as they are, and commit nothing. Then describe the whole change for its
        reviewers. If nothing is behind, change nothing and answer with the line UP TO DATE.
      followUp: |
        The tests fail. Fix the cause, and describe the whole change again.

        {{tests}}
    - name: tests
      run: "{{inputs.test}}"
      continueOnError: true
    next:
    - {when: 'steps.change.output.matches("(?m)^UP TO DATE$")', goto: $end}

  # Each reviewer has a copy to experiment in, so nothing that it does is published.
  - name: reviews
    parallel: {}
    steps:
    - name: compatibility
      isolation: Scratch
      prompt: |
        The uncommitted change upgrades a dependency. Look for behaviour that changes and that no
        test covers. End with a line that is either APPROVE or REJECT.
      failWhen: '!steps.compatibility.output.matches("(?m)^APPROVE$")'
    - name: security
      isolation: Scratch
      prompt: |
        The uncommitted change upgrades a dependency. Look for new code that reaches the network,
        reads credentials or runs at install time. End with a line that is either APPROVE or REJECT.
      failWhen: '!steps.security.output.matches("(?m)^APPROVE$")'

  - name: publish
    when: inputs.publish
    push:
      branch: baton/nightly-upgrade
      message: "Upgrade a dependency\n\n{{change}}"
      pullRequest:
        forge: GitHub
        title: Nightly upgrade
        body: "{{change}}\n\n{{reviews}}"
