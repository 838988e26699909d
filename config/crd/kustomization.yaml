apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- bases/baton.dev_agentroles.yaml
- bases/baton.dev_costreports.yaml
- bases/baton.dev_decisions.yaml
- bases/baton.dev_forges.yaml
- bases/baton.dev_modelproviders.yaml
- bases/baton.dev_runrecords.yaml
- bases/baton.dev_spendquotas.yaml
- bases/baton.dev_workflowruns.yaml
- bases/baton.dev_workflows.yaml
