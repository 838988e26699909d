package login

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	authenticationv1 "k8s.io/api/authentication/v1"
)

// These are the limits of a Decision.
const (
	maxName   = 512
	maxGroups = 256
)

var prefixPattern = regexp.MustCompile(`^[a-z][a-z0-9.-]*:$`)

// Naming turns the claims of an ID token into the names that RBAC knows.
type Naming struct {
	UsernameClaim, GroupsClaim string
	// Prefix goes before the name and each group, so a provider cannot name the cluster's own users.
	Prefix string
}

func (n Naming) validate() error {
	switch {
	case !prefixPattern.MatchString(n.Prefix):
		return fmt.Errorf(`the prefix %q is not a lowercase word and a colon, such as "oidc:"`, n.Prefix)
	case n.Prefix == "system:" || n.Prefix == "forge:":
		return fmt.Errorf("the prefix %q is reserved", n.Prefix)
	case n.UsernameClaim == "":
		return errors.New("the username claim is empty")
	}
	return nil
}

func (n Naming) personOf(claims map[string]any) (person authenticationv1.UserInfo, err error) {
	if person.Username, err = n.nameOf(n.UsernameClaim, claims[n.UsernameClaim]); err != nil {
		return person, err
	}
	// Some providers send the flag as a string.
	if verified := claims["email_verified"]; n.UsernameClaim == "email" && verified != true && verified != "true" {
		return person, errors.New("your provider does not say that your e-mail address is verified")
	}
	groups, isList := claims[n.GroupsClaim].([]any)
	if single := claims[n.GroupsClaim]; !isList && single != nil {
		groups = []any{single}
	}
	if len(groups) > maxGroups {
		return person, fmt.Errorf("your provider names %d groups, and the most is %d", len(groups), maxGroups)
	}
	for _, group := range groups {
		name, err := n.nameOf(n.GroupsClaim, group)
		if err != nil {
			return person, err
		}
		if !slices.Contains(person.Groups, name) {
			person.Groups = append(person.Groups, name)
		}
	}
	return person, nil
}

func (n Naming) nameOf(claim string, value any) (string, error) {
	switch name, _ := value.(string); {
	case name == "":
		return "", fmt.Errorf("your provider's ID token has no name in the claim %q", claim)
	case len(n.Prefix+name) > maxName || strings.ContainsFunc(name, unicode.IsControl):
		return "", fmt.Errorf("a name in the claim %q has a control character, or more than %d bytes", claim, maxName-len(n.Prefix))
	default:
		return n.Prefix + name, nil
	}
}
