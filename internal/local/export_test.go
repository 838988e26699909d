package local

var MakesCopiesInTurn = makesCopiesInTurn
