package pods_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/pods"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/program"
)

func TestCachesReachOnlyTheStepsOfUsers(t *testing.T) {
	g := NewWithT(t)
	builder := pods.Builder{}.For(&program.Program{Workspace: &v1.Workspace{Caches: []v1.Cache{{Path: "~/go/pkg/mod"}}}})
	workspace := pods.Workspace{Claim: "work", CacheClaim: "caches"}

	mounts := builder.Pod(run, workspace, program.Shape{}, "ca").Spec.Containers[0].VolumeMounts
	for dir, volume := range map[string]string{"/home/baton/go": "baton-home", "/home/baton/go/pkg": "baton-home", "/home/baton/go/pkg/mod": "baton-caches"} {
		g.Expect(mounts).To(ContainElement(And(HaveField("MountPath", dir), HaveField("Name", volume))))
	}
	g.Expect(builder.Pod(run, workspace, program.Shape{Trusted: true}, "ca").Spec.Volumes).NotTo(ContainElement(HaveField("Name", "baton-caches")))
}

func TestOnlyAStepOpensCachesToOtherUsers(t *testing.T) {
	asRoot := &program.Step{Kind: program.KindRun, Shape: program.Shape{Pod: v1.PodSettings{RunAsUser: new(int64(0))}}}
	builder := pods.Builder{}.For(&program.Program{Steps: []*program.Step{asRoot}, Workspace: &v1.Workspace{Caches: []v1.Cache{{Path: "/opt"}}}})
	for trusted, dirs := range map[bool]string{false: "/workspace:/opt", true: "/workspace"} {
		agent := builder.Pod(run, pods.Workspace{Claim: "work", CacheClaim: "caches"}, program.Shape{Trusted: trusted}, "ca").Spec.Containers[0]
		NewWithT(t).Expect(agent.Env).To(ContainElement(corev1.EnvVar{Name: protocol.EnvSharedDirs, Value: dirs}))
	}
}

func TestCachesBesideAUsersClaimTakeItsClassButNotItsSize(t *testing.T) {
	g := NewWithT(t)
	mine := parse[corev1.PersistentVolumeClaim](t, `spec: {storageClassName: nfs, accessModes: [ReadWriteMany], resources: {requests: {storage: 1Ti}}}`)
	claim := pods.Builder{WorkspaceSize: resource.MustParse("1Gi")}.CacheClaim(run, v1.Workspace{ClaimName: "mine"}, &mine)
	mine.Spec.Resources.Requests[corev1.ResourceStorage] = resource.MustParse("1Gi")
	g.Expect(claim.Spec).To(Equal(mine.Spec))
	g.Expect(claim.OwnerReferences).To(ConsistOf(HaveField("UID", run.UID)))
}

func TestCachesStayWithAClaimWhoseLatestRunIsGone(t *testing.T) {
	kept := parse[corev1.PersistentVolumeClaim](t, `metadata: {name: work, uid: claim, ownerReferences: [{apiVersion: baton.dev/v1alpha1, kind: WorkflowRun, name: first}]}`)
	claim := pods.Builder{}.CacheClaim(run, v1.Workspace{ClaimName: "work"}, &kept)
	NewWithT(t).Expect(claim).To(And(HaveField("Name", "work-caches"), HaveField("OwnerReferences", ConsistOf(HaveField("UID", kept.UID)))))
}
