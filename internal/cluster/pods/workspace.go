package pods

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/child"
	"baton.dev/baton/internal/protocol"
)

// labelClaim groups the Pods that mount one ReadWriteOnce claim, of whichever run. The scheduler
// keeps a group on one node, so the claim has no writers on two, whatever its storage would allow.
const labelClaim = "baton.dev/claim"

// annotationFolders marks a claim that holds the workspace and the checkpoints in a folder each. In a
// user's own claim, and in one of an earlier version, the workspace is the whole volume.
const annotationFolders = "baton.dev/folders"

const workspaceFolder, checkpointsFolder = "workspace", "checkpoints"

const workspaceVolume = protocol.PodVolumePrefix + "workspace"

// roomForAgent is the size of the smallest claim that can spare the room for the agent's binary.
const roomForAgent = 1 << 30

// Workspace is where a run's Pods work.
type Workspace struct {
	// Claim is empty when each Pod has a directory of its own.
	Claim string
	// ManyNodes is set when the claim can be written from several nodes at once.
	ManyNodes bool
	// Folders is set if the claim has annotationFolders.
	Folders bool
	// HoldsAgent is set if Delivery may use the claim.
	HoldsAgent bool
	Delivery   Delivery
	GitSecret  string
	// CacheClaim is empty if the run has no caches.
	CacheClaim string
}

// WorkspaceOn describes the workspace that a claim holds. The nodes of a claim that has several may
// differ in their architecture, and so in their agent.
func WorkspaceOn(claim *corev1.PersistentVolumeClaim) Workspace {
	w := Workspace{
		Claim: claim.Name, Folders: claim.Annotations[annotationFolders] == "true",
		ManyNodes: slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany),
	}
	w.HoldsAgent = w.Folders && !w.ManyNodes && claim.Spec.Resources.Requests.Storage().Value() >= roomForAgent
	return w
}

// ClaimName is the name of the claim that is made for a run.
func ClaimName(run *v1.WorkflowRun) string { return child.Name(run, child.ClaimSuffix) }

// Claim builds the claim of a run that has none yet.
func (b Builder) Claim(run *v1.WorkflowRun, spec v1.Workspace) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: child.Meta(run, child.ClaimSuffix),
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{cmp.Or(spec.AccessMode, corev1.ReadWriteOnce)},
			Resources: corev1.VolumeResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceStorage: *cmp.Or(spec.Size, &b.WorkspaceSize)},
			},
		},
	}
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, annotationFolders, "true")
	if class := cmp.Or(spec.StorageClassName, b.StorageClass); class != "" {
		claim.Spec.StorageClassName = &class
	}
	return claim
}

// Group names a Pod's claim group, or is empty.
func Group(pod *corev1.Pod) string { return pod.Labels[labelClaim] }

// FollowsGroup reports whether a Pod can go only where its claim group is. It cannot be asked of a cached Pod.
func FollowsGroup(pod *corev1.Pod) bool {
	affinity := ptr.Deref(pod.Spec.Affinity, corev1.Affinity{})
	required := ptr.Deref(affinity.PodAffinity, corev1.PodAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution
	return slices.ContainsFunc(required, func(term corev1.PodAffinityTerm) bool {
		return term.LabelSelector != nil && term.LabelSelector.MatchLabels[labelClaim] != ""
	})
}

// HeldGroup names the claim group that a Pod ties to its node, or is empty. The scheduler counts
// every Pod that has not finished, even one that is being deleted.
func HeldGroup(pod *corev1.Pod) string {
	if pod.Spec.NodeName == "" || Finished(pod) {
		return ""
	}
	return Group(pod)
}

// AwaitedGroup names the claim group of a Pod that has no node yet, or is empty.
func AwaitedGroup(pod *corev1.Pod) string {
	if pod.Spec.NodeName != "" {
		return ""
	}
	return Group(pod)
}

func (w Workspace) attach(pod *corev1.Pod) {
	if w.Claim == "" {
		mount(pod, "workspace", workspaceDir, emptyDir())
		return
	}
	mount(pod, "workspace", workspaceDir, corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: w.Claim},
	})
	if w.Folders {
		agent := Agent(&pod.Spec)
		files := &agent.VolumeMounts[len(agent.VolumeMounts)-1]
		files.SubPath = workspaceFolder
		agent.VolumeMounts = append(agent.VolumeMounts, corev1.VolumeMount{Name: files.Name, MountPath: protocol.PodCheckpointsDir, SubPath: checkpointsFolder})
		agent.Env = append(agent.Env, corev1.EnvVar{Name: protocol.EnvCheckpoints, Value: protocol.PodCheckpointsDir})
	}
	if w.ManyNodes {
		return
	}
	// The scheduler places the first Pod anywhere, because its affinity matches its own labels.
	group := map[string]string{labelClaim: fmt.Sprintf("%.16x", sha256.Sum256([]byte(w.Claim)))}
	pod.Labels = merge(pod.Labels, group)
	pod.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			LabelSelector: &metav1.LabelSelector{MatchLabels: group},
			TopologyKey:   corev1.LabelHostname,
		}},
	}}
}
