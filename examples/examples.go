// Package examples holds the examples that "baton init" offers as templates.
package examples

import "embed"

// Templates has a folder for each. A sample project stays behind with the test that needs it, since
// a template is for the user's own project. Its template.test.yaml takes that test's place.
//
//go:embed fix-check/*.yaml issue-to-pr/*.yaml migration/*.yaml research/*.yaml review/*.yaml reviewed-change/*.yaml
//go:embed review-pr/review-pr.yaml review-pr/review-pr.test.yaml
//go:embed fix-bug/fix-bug.yaml nightly-upgrade/nightly-upgrade.yaml */template.test.yaml
var Templates embed.FS
