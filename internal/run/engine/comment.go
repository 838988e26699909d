package engine

import (
	"crypto/sha256"
	"fmt"
)

// commentKey tells a comment from all others. The history stands for the run and its successors,
// the path for the copy and the pass, and the attempts that came before for the visit. So whoever
// tries the same work again edits the comment that a lost attempt may have posted.
func commentKey(history string, n *node) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %d", history, n.Path, n.scope().After))
	return fmt.Sprintf("%x", sum[:12])
}
