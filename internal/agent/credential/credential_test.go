package credential_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/agent/credential"
)

func TestLooksLike(t *testing.T) {
	g := NewWithT(t)
	for name := range strings.FieldsSeq("GITHUB_TOKEN GH_TOKEN_RO AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID PGPASSWORD MYSQL_PWD DB_PASS " +
		"SECRET_KEY_BASE SENTRY_DSN SLACK_WEBHOOK_URL AZURE_DEVOPS_EXT_PAT npm_config__authToken apiKey client-key-data OTEL_EXPORTER_OTLP_HEADERS") {
		g.Expect(credential.LooksLike(name, "value")).To(BeTrue(), name)
	}
	for name := range strings.FieldsSeq("PATH PWD OLDPWD HOME SSH_AUTH_SOCK SSH_ASKPASS XAUTHORITY GIT_AUTHOR_NAME GIT_CONFIG_KEY_0 " +
		"MAX_TOKENS TOKENIZERS_PARALLELISM KEYTIMEOUT PASSWORD_STORE_DIR AUTH_URL NEXT_PUBLIC_API_KEY GOPRIVATE _") {
		g.Expect(credential.LooksLike(name, "value")).To(BeFalse(), name)
	}
	g.Expect(credential.LooksLike("USE_AUTH", "true")).To(BeFalse())
	g.Expect(credential.LooksLike("MINE", "ghp_"+strings.Repeat("a", 36))).To(BeTrue())
}

func TestAReferenceIsNoCredential(t *testing.T) {
	g := NewWithT(t)
	for value, want := range map[string]bool{"${DB_PASSWORD}": false, "$DATABASE_PASSWORD": false, "$(vault-password)": false, "$ecret-of-mine": true, "${A}and-the-rest": true} {
		g.Expect(credential.LooksLike("PASSWORD", value)).To(Equal(want), value)
		g.Expect(credential.Passwords("postgres://app:"+value+"@db/app") != nil).To(Equal(want), value)
	}
}

func TestParseEnvFile(t *testing.T) {
	text := "\uFEFFA=1\r\n# B=2\r\nexport C = two words # note\nD=\"x\\ny\\\"\" # note\r\nE='a\nb'\nF=a#b\nnonsense\nG=\nH=`it's`"
	NewWithT(t).Expect(credential.ParseEnvFile(text)).To(Equal([]string{"A=1", "C=two words", "D=x\ny\"", "E=a\nb", "F=a#b", "G=", "H=it's"}))
}
