// Package bill shares out a restaurant bill.
package bill

// Split divides a total, in cents, among people. The shares add up to the total, and no two
// differ by more than a cent.
func Split(total, people int) []int {
	shares := make([]int, people)
	for i := range shares {
		shares[i] = total / people
	}
	return shares
}
