package local

var (
	MakesCopiesInTurn = makesCopiesInTurn
	CanReuseCopies    = canReuseCopies
)
