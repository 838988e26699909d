package pods_test

import (
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/pods"
	"baton.dev/baton/internal/workflow/program"
)

func TestAForksPodGetsNoCredentialOfTheInstallation(t *testing.T) {
	builder := pods.Builder{Defaults: parse[v1.PodSettings](t, `
serviceAccountName: deployer
automountServiceAccountToken: true
envFrom: [{secretRef: {name: all}}]
volumes: [{name: keys, secret: {secretName: keys}}]
volumeMounts: [{name: keys, mountPath: /keys}]`)}
	shape := program.Shape{Fork: true}
	got, want := builder.Pod(run, pods.Workspace{}, shape, "ca"), pods.Builder{}.Pod(run, pods.Workspace{}, shape, "ca")
	NewWithT(t).Expect(got.Spec).To(BeComparableTo(want.Spec, cmpopts.EquateEmpty()))
}

func TestACommentsPodMountsNoClaim(t *testing.T) {
	g := NewWithT(t)
	pod := pods.Builder{}.Pod(run, pods.Workspace{Claim: "files"}, program.Shape{Trusted: true, NoWorkspace: true}, "ca")
	g.Expect(pod.Spec.Volumes).To(HaveEach(HaveField("PersistentVolumeClaim", BeNil())))
	g.Expect(pods.Group(pod)).To(BeEmpty())
}
