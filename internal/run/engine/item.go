package engine

import (
	"encoding/json"
	"strconv"

	v1 "baton.dev/baton/api/v1alpha1"
)

// This file names a forEach copy by its element, which tells a person more than its index does.

const (
	itemLength = 60
	// namedFailures is how many failed copies a step's summary names.
	namedFailures = 3
)

// itemOf is the element of a copy of the fan n, as a short line. It is empty where that is only the
// index. A failed read aborts the transition.
func (n *node) itemOf(index int32, store *store) string {
	list, err := store.read(n.Fan.Items)
	if err != nil {
		return ""
	}
	item := string(list.Items[index])
	if item == strconv.Itoa(int(index)) {
		return ""
	}
	if item[0] == '"' {
		_ = json.Unmarshal(list.Items[index], &item) // The engine has encoded it.
	}
	// Paths differ at their end, and sentences at their start.
	line := []rune(oneLine(item, len(item)))
	if len(line) > itemLength {
		return string(line[:itemLength/2]) + "…" + string(line[len(line)-itemLength/2:])
	}
	return string(line)
}

// item has the elements of all the copies around n.
func (n *node) item() string {
	if n == nil {
		return ""
	}
	return joinItems(n.parent.item(), n.Item)
}

func joinItems(outer, inner string) string {
	if outer == "" || inner == "" {
		return outer + inner
	}
	return outer + ", " + inner
}

// label names the node in the run's message.
func (n *node) label() string { return n.Path.WithItem(n.item()) }

// nameFailedCopy has the failure of a copy of the fan n say which copy that is.
func (n *node) nameFailedCopy(branch *v1.Frame, ended *result) {
	if !n.isForEach() || ended.phase != v1.PhaseFailed {
		return
	}
	if !n.program.JournalOfLatestVisits { // The journal quotes the message.
		ended.cause.Message = v1.Path(n.step.Name).Copy(branch.Index).WithItem(branch.Item) + ": " + ended.cause.Message
	}
	if branch.Item != "" && len(n.Fan.FailedItems) < namedFailures {
		n.Fan.FailedItems = append(n.Fan.FailedItems, branch.Item)
	}
}
