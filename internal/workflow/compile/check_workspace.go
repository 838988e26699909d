package compile

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source/diag"
)

func checkWorkspace(at diag.Site, workspace *v1.Workspace) {
	if workspace == nil {
		return
	}
	oneOf(at.In("type"), workspace.Type, v1.WorkspaceVolume, v1.WorkspaceNone)
	oneOf(at.In("accessMode"), workspace.AccessMode, corev1.ReadWriteOnce, corev1.ReadWriteMany)
	checkObjectName(at.In("claimName"), workspace.ClaimName)
	checkObjectName(at.In("storageClassName"), workspace.StorageClassName)
	if workspace.Size != nil && workspace.Size.Sign() <= 0 {
		at.In("size").Errorf("must be more than zero")
	}

	ofNewVolume := map[string]bool{"size": workspace.Size != nil, "storageClassName": workspace.StorageClassName != ""}
	set := map[string]bool{
		"claimName": workspace.ClaimName != "", "accessMode": workspace.AccessMode != "", "git": workspace.Git != nil, "caches": len(workspace.Caches) > 0,
	}
	maps.Copy(set, ofNewVolume)
	for _, name := range sortedKeys(set) {
		switch {
		case set[name] && workspace.Type == v1.WorkspaceNone:
			at.In(name).Errorf("needs a workspace of type Volume").Hint("with None, each Pod starts in an empty directory")
		case ofNewVolume[name] && workspace.ClaimName != "" && !set["caches"]:
			at.In(name).Errorf("is only for a new volume").Hint("remove it, or remove claimName")
		}
	}
	checkCaches(at, workspace.Caches)
	if workspace.Git != nil {
		checkGit(at.In("git"), *workspace.Git)
	}
}

// checkGit leaves the address and the ref to fillGit.
func checkGit(at diag.Site, git v1.GitSource) {
	if secret := git.SecretRef; secret != nil && required(at.In("secretRef.name"), secret.Name) {
		checkObjectName(at.In("secretRef.name"), secret.Name)
	}
}

func checkGitRef(at diag.Site, ref string) {
	if strings.HasPrefix(ref, "-") || strings.ContainsAny(ref, ` ~^:?*[\`) || strings.ContainsFunc(ref, unicode.IsControl) {
		at.Errorf("is %q, which is not a branch, a tag or a commit", diag.Brief(ref))
	}
}

var (
	// remoteHelper is git's TRANSPORT::ADDRESS, which runs a program.
	remoteHelper = regexp.MustCompile(`^[A-Za-z0-9+.-]*::`)
	// shortSSH is git's [USER@]HOST:PATH.
	shortSSH = regexp.MustCompile(`^(?:([^@/]*)@)?([^/]*):`)
)

// checkGitURL never repeats the address, which may hold a password.
func checkGitURL(at diag.Site, address string) {
	const forms = "write https://HOST/PATH, ssh://USER@HOST/PATH or USER@HOST:PATH"
	var user, host string
	switch {
	case remoteHelper.MatchString(address) || strings.ContainsFunc(address, unicode.IsControl):
		at.Errorf("is not the address of a repository").Hint(forms)
	case strings.Contains(address, "://"):
		parsed, err := url.Parse(address)
		if err != nil || !slices.Contains([]string{"https", "http", "ssh", "git", "file"}, parsed.Scheme) {
			at.Errorf("is not the address of a repository").Hint(forms)
			return
		}
		user, host = parsed.User.String(), parsed.Host
	default:
		if parts := shortSSH.FindStringSubmatch(address); parts != nil {
			user, host = parts[1], parts[2]
		}
	}
	if strings.Contains(user, ":") {
		at.Errorf("holds a password").Hint("put it in a Secret, and name that in workspace.git.secretRef")
	}
	if strings.HasPrefix(address, "-") || strings.HasPrefix(user, "-") || strings.HasPrefix(host, "-") {
		at.Errorf("could be taken for an option").Hint(forms)
	}
}

// checkPushTarget checks that a push step has something to publish, and a place for it.
func (c *compiler) checkPushTarget(at diag.Site) {
	switch workspace := c.program.Workspace; {
	case workspace != nil && workspace.Type == v1.WorkspaceNone:
		at.Errorf("needs a workspace of type Volume").Hint("with None, the step would see no other step's changes")
	case c.opts.Cluster && c.program.Git() == nil && !c.awaitsEvent():
		at.Errorf("needs workspace.git on a cluster").Hint("set workspace.git.url, or submit the run with --repo")
	case c.expansion.anonymous != nil:
		refuseAnonymous(at, c.expansion.anonymous)
	}
}

// checkObjectName checks the name of a Kubernetes object, which may be left unset.
func checkObjectName(at diag.Site, name string) {
	if name != "" {
		checkKubernetes(at, name, validation.IsDNS1123Subdomain)
	}
}

// checkKubernetes applies one of the API server's own rules.
func checkKubernetes(at diag.Site, text string, rule func(string) []string) {
	if faults := rule(text); len(faults) > 0 {
		at.Near(text).Errorf("has %q, which Kubernetes would refuse", diag.Brief(text)).Hint(faults[0])
	}
}
