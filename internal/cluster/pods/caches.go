package pods

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/child"
	"baton.dev/baton/internal/protocol"
)

const (
	cachesSuffix = "caches"
	cachesVolume = protocol.PodVolumePrefix + "caches"
)

// CacheClaim builds the claim for a run's caches, which Pods mount beside the workspace's. On a
// volume of their own, they are out of reach of snapshots, copies, pushes and git clean.
//
// A workspace claim that Baton made owns it, so that the two pass to a successor and go together.
func (b Builder) CacheClaim(run *v1.WorkflowRun, spec v1.Workspace, workspace *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	spec.StorageClassName = cmp.Or(spec.StorageClassName, ptr.Deref(workspace.Spec.StorageClassName, ""))
	claim := b.Claim(run, spec)
	delete(claim.Annotations, annotationFolders)
	claim.Name, claim.Spec.AccessModes = child.Name(run, cachesSuffix), workspace.Spec.AccessModes
	// It has no controller once the latest of its runs is gone.
	isRun := func(owner metav1.OwnerReference) bool { return owner.APIVersion == v1.GroupVersion.String() }
	if slices.ContainsFunc(workspace.OwnerReferences, isRun) {
		claim.Name, claim.Labels = workspace.Name+"-"+cachesSuffix, nil
		claim.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "PersistentVolumeClaim", Name: workspace.Name, UID: workspace.UID}}
	}
	// A restore would drop its owner, and a successor makes it anew.
	claim.Labels = merge(claim.Labels, map[string]string{"velero.io/exclude-from-backup": "true"})
	return claim
}

// mountCaches gives each cache a folder of the claim, unless the user has a mount at its path.
func (b Builder) mountCaches(pod *corev1.Pod, claim string) {
	if claim == "" || len(b.caches) == 0 {
		return
	}
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: cachesVolume, VolumeSource: source})
	agent := Agent(&pod.Spec)
	for _, dir := range b.caches {
		addMount(agent, corev1.VolumeMount{Name: cachesVolume, MountPath: dir, SubPath: fmt.Sprintf("%.8x", sha256.Sum256([]byte(dir)))})
	}
	if b.keyedCaches {
		addMount(agent, corev1.VolumeMount{Name: cachesVolume, MountPath: protocol.PodCacheStateDir, SubPath: "state"})
		agent.Env = append(agent.Env, corev1.EnvVar{Name: protocol.EnvCacheState, Value: protocol.PodCacheStateDir})
	}
}

// mountParents keeps ~/go writable where ~/go/pkg/mod is a mount. The runtime would make the folders
// above a mount as root, while the kubelet makes a subPath with the permissions of its volume.
func mountParents(agent *corev1.Container, volume, root string) {
	for _, mount := range slices.Clone(agent.VolumeMounts) {
		for dir := path.Dir(path.Clean(mount.MountPath)); strings.HasPrefix(dir, root+"/"); dir = path.Dir(dir) {
			if !inOtherMount(agent, volume, root, dir) {
				addMount(agent, corev1.VolumeMount{Name: volume, MountPath: dir, SubPath: strings.TrimPrefix(dir, root+"/")})
			}
		}
	}
	// Parents come first, or a runtime that mounts in order would cover their children.
	slices.SortStableFunc(agent.VolumeMounts, func(a, b corev1.VolumeMount) int {
		return strings.Count(path.Clean(a.MountPath), "/") - strings.Count(path.Clean(b.MountPath), "/")
	})
}

// inOtherMount reports whether dir shows the files of another volume than the one at root.
func inOtherMount(agent *corev1.Container, volume, root, dir string) bool {
	return slices.ContainsFunc(agent.VolumeMounts, func(mount corev1.VolumeMount) bool {
		at := path.Clean(mount.MountPath)
		return mount.Name != volume && strings.HasPrefix(at, root+"/") && strings.HasPrefix(dir+"/", at+"/")
	})
}

// addMount leaves a path that is taken as it is.
func addMount(container *corev1.Container, mount corev1.VolumeMount) {
	taken := func(other corev1.VolumeMount) bool { return path.Clean(other.MountPath) == mount.MountPath }
	if !slices.ContainsFunc(container.VolumeMounts, taken) {
		container.VolumeMounts = append(container.VolumeMounts, mount)
	}
}
