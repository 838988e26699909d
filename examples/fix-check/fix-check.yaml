# Put your Forge and your repository into the trigger, and your project's image and tests below.
apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata:
  name: fix-check
spec:
  description: Push a fix when a check of a pull request fails.
  triggers:
  - forge: git
    repository: acme/*
    event: CheckFailed
    when: event.pullRequest && !event.fork
    runsPerHour: 10
  inputs:
    test: {type: command, default: make test, description: What the check runs.}
  budget: {usd: 2}
  defaults: {model: smart, timeout: 15m}
  steps:
  # Baton drops the events of its own account, but a person may run the check of Baton's commit
  # again. So the commit decides too, and each push of a person's gets one fix at most.
  - name: subject
    run: git log -1 --format=%s
    next:
    - {when: 'steps.subject.output.startsWith("Fix the failed check")', goto: $end}

  - name: reproduce
    run: "{{inputs.test}}"
    continueOnError: true
    next:
    - {when: steps.reproduce.succeeded, goto: $end}

  - name: repair
    loop: {max: 3, until: steps.tests.succeeded}
    steps:
    - name: fix
      role: developer
      session: fix
      prompt: |
        The check "${{ event.check }}" fails. Fix the cause, weaken no test, and make no commit.

        {{reproduce}}
      followUp: "It still fails:\n\n{{tests}}"
    - name: tests
      run: "{{inputs.test}}"
      continueOnError: true

  - name: publish
    push:
      branch: ${{ event.branch }}
      message: "Fix the failed check ${{ event.check }}\n\n{{fix}}"

  finally:
  - name: tell
    when: steps.reproduce.failed && run.phase != "Cancelled"
    comment:
      body: |
        ${{ steps.publish.succeeded ? "Pushed a fix for" : "Found no fix for" }} the check ${{ event.check }}.

        ${{ steps.publish.succeeded ? steps.fix.output : run.message }}
