// Package lines reads a stream in blocks of whole lines.
package lines

import "bytes"

// ScanBlocks is a bufio.SplitFunc that gives all the lines that have arrived at once, with their ends.
func ScanBlocks(data []byte, atEOF bool) (advance int, block []byte, err error) {
	switch {
	case atEOF && len(data) > 0:
		return len(data), data, nil
	case bytes.IndexByte(data, '\n') < 0: // While a long line comes in, this is much faster than a search from the end.
		return 0, nil, nil
	}
	end := bytes.LastIndexByte(data, '\n') + 1
	return end, data[:end], nil
}
