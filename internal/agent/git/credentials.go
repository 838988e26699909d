package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"baton.dev/baton/internal/protocol/shellword"
)

// Credentials are the entries of a workspace's git Secret.
type Credentials struct {
	Username, Password   string
	Identity, KnownHosts string
	// CA holds certificates to trust, as PEM.
	CA string
}

// ReadCredentials reads a mounted Secret.
func ReadCredentials(dir string) (Credentials, error) {
	var c Credentials
	for name, into := range map[string]*string{
		"username": &c.Username, "password": &c.Password, "identity": &c.Identity, "known_hosts": &c.KnownHosts, "ca.crt": &c.CA,
	} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return c, fmt.Errorf("reading the git Secret: %w", err)
		}
		*into = strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n", "\n"))
	}
	switch {
	case c.Password == "" && c.Identity == "" && c.CA == "":
		return c, errors.New(`the git Secret has neither "password" nor "identity"`)
	case c.Identity != "" && c.KnownHosts == "":
		return c, errors.New(`the git Secret has "identity" but no "known_hosts": ssh-keyscan prints those lines`)
	}
	return c, nil
}

// helperScript answers from the environment. Unlike an extra header, it is not asked after a redirect to
// another host.
const helperScript = `!f() { printf 'username=%s\npassword=%s\n' "$BATON_GIT_USERNAME" "$BATON_GIT_PASSWORD"; }; f`

// Authenticate returns a runner that uses the credentials for the remote's host, and no others.
// It keeps files in the private directory.
func (c Credentials) Authenticate(r Runner, remote, private string) (Runner, error) {
	r = r.Isolated()
	r.credentials = strings.Fields(c.Password)
	if address, err := url.Parse(remote); err == nil && c.Password != "" {
		// GitHub and GitLab take a token under any name.
		r = r.With("BATON_GIT_USERNAME="+cmp.Or(c.Username, address.User.Username(), "x-access-token"), "BATON_GIT_PASSWORD="+c.Password)
		r.Env = Configure(r.Env, map[string]string{"credential." + address.Scheme + "://" + address.Host + ".helper": helperScript})
	}
	if c.Identity == "" {
		return r, nil
	}
	ssh, err := r.Env.Find("ssh")
	if err != nil {
		return r, err
	}
	r.credentials = append(r.credentials, strings.FieldsFunc(c.Identity, func(c rune) bool { return c == '\n' })...)
	// ssh refuses a key that the group may read, as a mounted one is, or that lacks its last line end.
	key, hosts := filepath.Join(private, "identity"), filepath.Join(private, "known_hosts")
	command := fmt.Sprintf("%s -F /dev/null -o BatchMode=yes -o IdentitiesOnly=yes -o StrictHostKeyChecking=yes -i %s -o UserKnownHostsFile=%s",
		shellword.Quote(ssh), shellword.Quote(key), shellword.Quote(`"`+hosts+`"`))
	return r.With("GIT_SSH_COMMAND=" + command),
		errors.Join(os.WriteFile(key, []byte(c.Identity+"\n"), 0o600), os.WriteFile(hosts, []byte(c.KnownHosts+"\n"), 0o600))
}

// Password asks the user's own credential helpers for a site's password, and returns it or nothing.
func (r Runner) Password(ctx context.Context, site string) string {
	out, _ := r.Feed(ctx, "url="+site+"\n", "credential", "fill")
	for line := range strings.SplitSeq(out, "\n") {
		if password, ok := strings.CutPrefix(line, "password="); ok {
			return password
		}
	}
	return ""
}
