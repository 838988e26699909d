package forgetest

// T is what a Host needs of a test. Both *testing.T and GinkgoT() have it.
type T interface {
	Helper()
	Cleanup(func())
	TempDir() string
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
}

// Kind is a type of forge to test against.
type Kind struct {
	Name string
	// Start gives a Host that listens on an IP address, such as 127.0.0.1, and reports failures to t.
	Start func(t T, listenHost string) Host
}

// Kinds are all that there are.
var Kinds = []Kind{
	{"Gitea", Gitea},
	{"GitHub", GitHub},
	{"GitLab", GitLab},
}
