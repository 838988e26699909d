package markdown

import (
	"testing"

	"baton.dev/baton/test/proptest"
)

func TestMain(m *testing.M) { proptest.Main(m) }
