# Health checks for Baton's kinds. Merge them into Argo CD's settings:
#
#   kubectl patch configmap argocd-cm -n argocd --patch-file config/argocd/health.yaml
data:
  resource.customizations.health.baton.dev_WorkflowRun: |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "waiting for the operator"}
    end
    local health = {status = "Progressing", message = status.message or ""}
    local forPeople = {Approval = true, Question = true, BudgetLow = true, Suspended = true}
    if status.phase == "Succeeded" then
      health.status = "Healthy"
    elseif status.phase == "Waiting" and forPeople[status.reason] then
      health.status = "Suspended"
    end
    for _, condition in ipairs(status.conditions or {}) do
      if condition.type == "Stalled" and condition.status == "True" then
        health.status = "Degraded"
      end
    end
    return health
  resource.customizations.health.baton.dev_Workflow: &ready |
    local status = obj.status or {}
    for _, condition in ipairs(status.conditions or {}) do
      if condition.type == "Ready" and status.observedGeneration == obj.metadata.generation then
        return {status = condition.status == "True" and "Healthy" or "Degraded", message = condition.message or ""}
      end
    end
    return {status = "Progressing", message = "waiting for the operator"}
  resource.customizations.health.baton.dev_ModelProvider: *ready
  resource.customizations.health.baton.dev_SpendQuota: *ready
  resource.customizations.health.baton.dev_Forge: *ready
