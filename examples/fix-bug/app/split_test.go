package bill

import (
	"slices"
	"testing"
)

func TestSharesAddUp(t *testing.T) {
	shares, sum := Split(10000, 3), 0
	for _, share := range shares {
		sum += share
	}
	if sum != 10000 {
		t.Errorf("the shares %v add up to %d, not 10000", shares, sum)
	}
}

func TestSharesAreFair(t *testing.T) {
	if shares := Split(1003, 4); slices.Max(shares)-slices.Min(shares) > 1 {
		t.Errorf("the shares %v differ by more than a cent", shares)
	}
}
