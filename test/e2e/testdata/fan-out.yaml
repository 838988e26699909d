apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata: {name: fan-out}
spec:
  steps:
  - name: list
    prompt: List some colours.
    outputSchema:
      type: object
      properties: {colours: {type: array, items: {type: string}}}
      required: [colours]
  - name: paint
    forEach: {items: steps.list.json.colours}
    join: Plain
    loop: {max: 2}
    prompt: "{{item}} ${{ iteration }}"
