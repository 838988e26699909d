package protocol

import (
	"regexp"
	"strings"
)

// ForgeOf is GitHub, GitLab or Gitea where the name of a host says so, and otherwise empty.
func ForgeOf(host string) string {
	switch host = strings.ToLower(host); {
	case strings.Contains(host, "github") || strings.HasSuffix(host, ".ghe.com"):
		return "GitHub"
	case strings.Contains(host, "gitlab"):
		return "GitLab"
	case strings.Contains(host, "gitea") || strings.Contains(host, "forgejo") || host == "codeberg.org":
		return "Gitea"
	}
	return ""
}

// remoteHost finds the host of a web address, or one with a dot in an SSH address. A name without
// a dot may be an alias, which only SSH can resolve.
var remoteHost = regexp.MustCompile(`^(?:https?://(?:[^/]*@)?([^/:]+)|(?:ssh://)?(?:[^/@]+@)?([^/:@]+\.[^/:]+)[:/])`)

// IsUnknownForge reports whether a remote is on a host for which a pull request must name the forge.
func IsUnknownForge(remote string) bool {
	match := remoteHost.FindStringSubmatch(remote)
	return match != nil && ForgeOf(match[1]+match[2]) == ""
}
