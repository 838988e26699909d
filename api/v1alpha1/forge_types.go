package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ForgeSpec says where a git host is, how Baton signs in there, and who may use it.
// +kubebuilder:validation:XValidation:rule="has(self.token) != has(self.githubApp)",message="set exactly one of token and githubApp"
// +kubebuilder:validation:XValidation:rule="!has(self.githubApp) || self.type == 'GitHub'",message="githubApp needs the type GitHub"
type ForgeSpec struct {
	// type is GitHub, GitLab or Gitea. Gitea covers Forgejo.
	Type ForgeType `json:"type"`
	// url is the address of the forge's pages, such as https://github.com.
	// +kubebuilder:validation:Pattern=`^https?://[^/@?#\s]+(/[^?#\s]*)?$`
	// +kubebuilder:validation:MaxLength=512
	URL string `json:"url"`
	// token is an access token of an account that only Baton uses.
	// +optional
	Token *OperatorSecret `json:"token,omitempty"`
	// githubApp signs in as a GitHub App, in place of a token.
	// +optional
	GitHubApp *GitHubApp `json:"githubApp,omitempty"`
	// webhookSecret proves that a hook comes from the forge. Without it, no hook is taken.
	// +optional
	WebhookSecret *OperatorSecret `json:"webhookSecret,omitempty"`
	// grants say which namespaces may use which repositories. No other use is allowed.
	// +kubebuilder:validation:MaxItems=1000
	// +listType=atomic
	// +optional
	Grants []ForgeGrant `json:"grants,omitempty"`
}

// ForgeType is the software of a git host.
// +kubebuilder:validation:Enum=GitHub;GitLab;Gitea
type ForgeType string

// The types of forge.
const (
	ForgeGitHub ForgeType = "GitHub"
	ForgeGitLab ForgeType = "GitLab"
	ForgeGitea  ForgeType = "Gitea"
)

// OperatorSecret is a value that only the operator reads.
type OperatorSecret struct {
	// secretRef is an entry of a Secret in the operator's namespace.
	SecretRef SecretKeyRef `json:"secretRef"`
}

// GitHubApp is an App that is installed on the granted repositories.
type GitHubApp struct {
	// id is the App ID on the App's settings page.
	// +kubebuilder:validation:Minimum=1
	ID int64 `json:"id"`
	// privateKey is the App's key, as PEM.
	PrivateKey OperatorSecret `json:"privateKey"`
}

// ForgeGrant lets some namespaces use some repositories.
type ForgeGrant struct {
	// repositories are paths such as acme/app, in any case. "*" stands for any text within one part
	// of a path, and a last part of "**" for all that is in a group and its subgroups.
	// +kubebuilder:validation:MinItems=1
	// +listType=atomic
	Repositories []string `json:"repositories"`
	// namespaceSelector chooses the namespaces. An empty one chooses all.
	NamespaceSelector metav1.LabelSelector `json:"namespaceSelector"`
}

// ForgeStatus says whether the forge can be used.
type ForgeStatus struct {
	// observedGeneration is the generation that was checked.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// conditions holds Ready, and Stalled when the spec is invalid.
	// +listType=atomic
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// login is the account that Baton acts as.
	// +optional
	Login string `json:"login,omitempty"`
}

// Forge is a git host, whose credentials stay in the operator.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=baton
// +kubebuilder:printcolumn:name="URL",type=string,JSONPath=`.spec.url`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Forge struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec ForgeSpec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status ForgeStatus `json:"status,omitzero"`
}

// ForgeList is a list of Forges.
// +kubebuilder:object:root=true
type ForgeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Forge `json:"items"`
}
