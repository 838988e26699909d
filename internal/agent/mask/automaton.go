package mask

// headLength is how much of a form the automaton holds. That much is masked even if the rest does not
// follow, and it bounds both the automaton and what a Writer holds back.
const headLength = 128

// denseDepth is the depth of the last states that have a full table. Most text never gets deeper.
const denseDepth = 2

// automaton is that of Aho and Corasick. State 0 is the root, and form 0 stands for none.
type automaton struct {
	states []state
	forms  []form
	tables [][256]int32
	starts starts
}

type state struct {
	// child and sibling make up the trie. fallback has the longest suffix that is in the trie too.
	child, sibling, fallback int32
	// form is the longest whose head ends here.
	form int32
	// table is an index into tables, or -1.
	table        int32
	label, depth uint8
}

type form struct {
	part, headLength int
	// tail is what follows the head.
	tail string
	// next is the next longest that ends in the same place.
	next int32
}

func newAutomaton(parts []part) *automaton {
	a := &automaton{states: []state{{table: -1}}, forms: []form{{}}}
	for i, p := range parts {
		for _, text := range formsOf(p) {
			a.insert(i, text)
			a.starts.add(text)
		}
	}
	for queue := []int32{0}; len(queue) > 0; queue = queue[1:] {
		queue = a.link(queue[0], queue)
	}
	return a
}

func (a *automaton) insert(part int, text string) {
	head, at := text[:min(len(text), headLength)], int32(0)
	for i := range len(head) {
		next := a.childOf(at, head[i])
		if next == 0 {
			next = int32(len(a.states))
			a.states = append(a.states, state{sibling: a.states[at].child, table: -1, label: head[i], depth: uint8(i + 1)})
			a.states[at].child = next
		}
		at = next
	}
	a.forms = append(a.forms, form{part: part, headLength: len(head), tail: text[len(head):], next: a.states[at].form})
	a.states[at].form = int32(len(a.forms) - 1)
}

// link completes a state's children, and adds them to the queue. All shallower states are complete.
func (a *automaton) link(at int32, queue []int32) []int32 {
	parent := &a.states[at]
	for i := parent.child; i != 0; i = a.states[i].sibling {
		child := &a.states[i]
		if at != 0 {
			child.fallback = a.next(parent.fallback, child.label)
		}
		last := &child.form
		for *last != 0 {
			last = &a.forms[*last].next
		}
		*last = a.states[child.fallback].form
		queue = append(queue, i)
	}
	if parent.depth <= denseDepth {
		var table [256]int32
		if at != 0 {
			table = a.tables[a.states[parent.fallback].table]
		}
		for i := parent.child; i != 0; i = a.states[i].sibling {
			table[a.states[i].label] = i
		}
		parent.table, a.tables = int32(len(a.tables)), append(a.tables, table)
	}
	return queue
}

func (a *automaton) childOf(at int32, label byte) int32 {
	child := a.states[at].child
	for child != 0 && a.states[child].label != label {
		child = a.states[child].sibling
	}
	return child
}

func (a *automaton) next(at int32, label byte) int32 {
	for ; a.states[at].table < 0; at = a.states[at].fallback {
		if child := a.childOf(at, label); child != 0 {
			return child
		}
	}
	return a.tables[a.states[at].table][label]
}
