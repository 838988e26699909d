apiVersion: v2
name: baton
description: Runs multi-step AI agent workflows on Kubernetes, one Pod a step.
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
keywords: [agents, llm, operator, workflows]
annotations:
  artifacthub.io/license: Apache-2.0
  artifacthub.io/operator: "true"
