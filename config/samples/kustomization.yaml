apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- modelprovider.yaml
- agentrole.yaml
- spendquota.yaml
- workflow.yaml
- workflowrun.yaml
