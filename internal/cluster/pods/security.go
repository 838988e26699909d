package pods

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
)

// nonroot is the user and the group that distroless images call so. Baton's image has its account.
const nonroot = 65532

// annotationAccount holds the /etc/passwd of a Pod whose user Baton's image does not know.
const annotationAccount = "baton.dev/passwd"

// ids are a Pod's default user, and its groups.
type ids struct {
	user, fsGroup int64
	// group is nil on OpenShift, whose images are made for group 0.
	group *int64
}

func (b Builder) podSecurity(settings v1.PodSettings) *corev1.PodSecurityContext {
	defaults := cmp.Or(b.ids, &ids{user: nonroot, fsGroup: nonroot, group: new(int64(nonroot))})
	user := ptr.Deref(settings.RunAsUser, defaults.user)
	return &corev1.PodSecurityContext{
		RunAsNonRoot:        new(user != 0),
		RunAsUser:           &user,
		RunAsGroup:          defaults.group,
		FSGroup:             new(defaults.fsGroup),
		FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
		SeccompProfile:      &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

// containerSecurity meets the restricted Pod Security Standard. Root meets only the baseline: it
// keeps the runtime's capabilities, without which it could not even install a package.
func containerSecurity(user *int64) *corev1.SecurityContext {
	security := &corev1.SecurityContext{AllowPrivilegeEscalation: new(false)}
	if user == nil || *user != 0 {
		security.Capabilities = &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}
	}
	return security
}

// addAccount gives the Pod's user a name in Baton's own image. ssh refuses to run without one.
func addAccount(pod *corev1.Pod) {
	security := pod.Spec.SecurityContext
	if user := *security.RunAsUser; user == nonroot || user == 0 {
		return
	}
	pod.Annotations[annotationAccount] = fmt.Sprintf("root:x:0:0::/root:/bin/sh\nbaton:x:%d:%d::%s:/bin/sh\n",
		*security.RunAsUser, ptr.Deref(security.RunAsGroup, 0), protocol.PodHomeDir)
	const name = protocol.PodVolumePrefix + "account"
	file := corev1.DownwardAPIVolumeFile{Path: "passwd", FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + annotationAccount + "']"}}
	source := corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{Items: []corev1.DownwardAPIVolumeFile{file}}}
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	addMount(Agent(&pod.Spec), corev1.VolumeMount{Name: name, MountPath: "/etc/passwd", SubPath: file.Path, ReadOnly: true})
}
