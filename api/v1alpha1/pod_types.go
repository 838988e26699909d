package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// StepPod holds the Pod settings that a single step may change. Local runs ignore them.
type StepPod struct {
	// image holds the step's tools. Baton copies its agent into the Pod.
	// +optional
	Image string `json:"image,omitempty"`
	// resources of the step's container.
	// +optional
	Resources *Resources `json:"resources,omitempty"`
	// nodeSelector restricts the nodes.
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// tolerations of the Pod.
	// +listType=atomic
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
}

// Resources are a container's requests and limits.
type Resources struct {
	// requests are what the container is scheduled for.
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty"`
	// limits are what it may not exceed.
	// +optional
	Limits corev1.ResourceList `json:"limits,omitempty"`
}

// PodSettings describe the Pods of a role, a workflow or a run. Local runs ignore them.
type PodSettings struct {
	StepPod `json:",inline"`
	// serviceAccountName is the Pod's identity. Its API token is mounted only with
	// automountServiceAccountToken.
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
	// automountServiceAccountToken gives commands and tools the service account's API token. The
	// default is false, whatever the service account says.
	// +optional
	AutomountServiceAccountToken *bool `json:"automountServiceAccountToken,omitempty"`
	// runAsUser is the step's user id. The default is 65532. 0 needs a namespace that allows the
	// baseline Pod Security Standard.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	RunAsUser *int64 `json:"runAsUser,omitempty"`
	// imagePullPolicy applies to the step's own image.
	// +kubebuilder:validation:Enum=Always;IfNotPresent;Never
	// +optional
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`
	// imagePullSecrets give access to private images.
	// +listType=atomic
	// +optional
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`
	// envFrom puts Secrets and ConfigMaps into the environment of commands and tools.
	// +listType=atomic
	// +optional
	EnvFrom []corev1.EnvFromSource `json:"envFrom,omitempty"`
	// volumes are as in a Pod, and join the inherited ones by name. The prefix "baton-" is reserved.
	// +listType=atomic
	// +optional
	Volumes []corev1.Volume `json:"volumes,omitempty"`
	// volumeMounts are as in a container, and join the inherited ones by path. They lie outside the workspace.
	// +listType=atomic
	// +optional
	VolumeMounts []corev1.VolumeMount `json:"volumeMounts,omitempty"`
	// affinity is as in a Pod. It is combined with the one that keeps a run's Pods near their volume.
	// +optional
	Affinity *corev1.Affinity `json:"affinity,omitempty"`
	// labels are added to the Pod.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// annotations are added to the Pod.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
	// runtimeClassName chooses a container runtime, such as a sandbox.
	// +optional
	RuntimeClassName string `json:"runtimeClassName,omitempty"`
	// priorityClassName sets the Pod's priority.
	// +optional
	PriorityClassName string `json:"priorityClassName,omitempty"`
}

// Workspace is the directory that a run's steps share on a cluster. A local run works in the
// current directory.
type Workspace struct {
	// type is Volume (the default: one volume for the run) or None (an empty directory for each Pod).
	// +optional
	Type WorkspaceType `json:"type,omitempty"`
	// claimName uses an existing PersistentVolumeClaim instead of a new one.
	// +optional
	ClaimName string `json:"claimName,omitempty"`
	// size of a new volume. The default is set at installation.
	// +optional
	Size *resource.Quantity `json:"size,omitempty"`
	// storageClassName of a new volume. Unset, it is the cluster's default.
	// +optional
	StorageClassName string `json:"storageClassName,omitempty"`
	// accessMode of a new volume. With ReadWriteOnce, the default, the run's Pods share a node.
	// +kubebuilder:validation:Enum=ReadWriteOnce;ReadWriteMany
	// +optional
	AccessMode corev1.PersistentVolumeAccessMode `json:"accessMode,omitempty"`
	// git fills the workspace with a clone, and is where push steps publish.
	// +optional
	Git *GitSource `json:"git,omitempty"`
	// caches are folders outside the workspace that last across the run's steps. They share a second
	// new volume, to which size and storageClassName also apply. A local run ignores them.
	// +listType=atomic
	// +optional
	Caches []Cache `json:"caches,omitempty"`
}

// Cache is a folder in which a tool keeps what it has downloaded or built.
type Cache struct {
	// path starts with ~/ or /, as in ~/.cache/go-build.
	Path string `json:"path"`
	// key is a template that can read the inputs. With it or keyFiles, and an archive, the cache also
	// lasts across the runs of one namespace, workflow and repository that have the same key.
	// +optional
	Key string `json:"key,omitempty"`
	// keyFiles are patterns of files in the workspace, such as **/go.sum, whose contents are part of the key.
	// +listType=atomic
	// +optional
	KeyFiles []string `json:"keyFiles,omitempty"`
}

// WorkspaceType is a kind of workspace.
// +kubebuilder:validation:Enum=Volume;None
type WorkspaceType string

// The kinds of workspace.
const (
	WorkspaceVolume WorkspaceType = "Volume"
	WorkspaceNone   WorkspaceType = "None"
)

// GitSource is a repository.
type GitSource struct {
	// url is an HTTPS or SSH address, without a password. It is a template that can read inputs;
	// with a secretRef, only in the path.
	URL string `json:"url"`
	// ref is a branch, a tag or a commit. Unset, it is the default branch. It is a template that
	// can read inputs.
	// +optional
	Ref string `json:"ref,omitempty"`
	// secretRef names a Secret with "password" (a token) and optionally "username", or with
	// "identity" and "known_hosts". Only the Pods that clone and push receive it.
	// +optional
	SecretRef *corev1.LocalObjectReference `json:"secretRef,omitempty"`
}
