package forge

import (
	"net/url"
	"strings"
)

// ResolveAlias replaces the host of an SSH address if it is a name from the user's SSH settings, such
// as work or github.com-work. A name that only leads through a tunnel or a gateway is still the forge's.
func ResolveAlias(remote string, hostName func(host string) string) string {
	address, err := parseRemote(remote)
	if err != nil || address.Host == "" || strings.HasPrefix(address.Scheme, "http") {
		return remote
	}
	alias := address.Hostname()
	host := webHost(hostName(alias))
	isAlias := !strings.Contains(alias, ".") || strings.HasPrefix(alias, host) || host == "github.com" || host == "gitlab.com" ||
		host == "gitea.com" || host == "codeberg.org"
	if host == "" || !isAlias {
		return remote
	}
	address.Host = host
	return address.String()
}

func parseRemote(remote string) (*url.URL, error) {
	return url.Parse(scpLike.ReplaceAllString(remote, "ssh://$1/$2"))
}

// webHost drops the prefix under which a forge offers SSH on port 443.
func webHost(sshHost string) string {
	return strings.TrimPrefix(strings.TrimPrefix(sshHost, "ssh."), "altssh.")
}
