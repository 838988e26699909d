# In a project: baton run migration.yaml --set old=log.Printf --set test="go test ./..." "Use log/slog."
# If some files fail, "baton resume" tries only those again.
apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata:
  name: migration
spec:
  description: Move every file off an old name, run the tests, and write a report however that ends.
  requireInput: true
  inputs:
    old: {type: string, description: The text that marks a file as still to be moved.}
    test: {type: command, description: What checks the result.}
  budget: {usd: 10}
  defaults: {timeout: 10m}
  parallel: {}
  output: "Files moved off {{inputs.old}}: ${{ size(steps.edit.results) }}. The tests pass."
  steps:
  # Ignored files, such as installed packages, are left out, and so are this workflow's own.
  # Status 1 means that no file has the text.
  - name: files
    run: git -c core.quotePath=false grep --no-index --exclude-standard -lFI -e {{inputs.old}} -- ':!MIGRATION.md' ':!migration*.yaml' ':!.baton' || [ $? = 1 ]

  - name: rules
    model: smart
    isolation: ReadOnly
    prompt: |
      Look at a few uses of {{inputs.old}}, and write short rules for this change, so that every
      file is changed in the same way: {{input}}

  # Each copy works apart, and only one that succeeds changes the project.
  - name: edit
    needs: [files, rules]
    forEach:
      items: steps.files.output.split("\n").filter(f, f != "")
      concurrency: 8
    role: developer
    isolation: Merge
    signals: {halt: "CANNOT:"}
    prompt: |
      {{rules}}

      If these rules do not fit, answer with one line that starts with CANNOT: and says why.
      Apply them to this file, and change no other: {{item}}

  - name: tests
    needs: [edit]
    run: "{{inputs.test}}"

  finally:
  - name: report
    artifacts: [MIGRATION.md]
    run: |
      cat > MIGRATION.md <<'END'
      # Migration: ${{ run.phase }}

      ${{ run.message }}

      ## Moved

      ${{ steps.edit.results.filter(r, r.succeeded).map(r, "- " + r.item).join("\n") }}

      ## Left

      ${{ size(steps.edit.results) == 0 ? steps.files.output.split("\n").filter(f, f != "").map(f, "- " + f).join("\n")
        : steps.edit.results.filter(r, !r.succeeded).map(r, "- " + r.item + ": " + r.message).join("\n") }}
      END
