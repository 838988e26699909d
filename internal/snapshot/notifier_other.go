//go:build !linux

package snapshot

import "errors"

// notifier watches nothing, since kqueue would need each file to be open.
type notifier struct{}

func (*notifier) add(string) (int, error)           { return 0, errors.ErrUnsupported }
func (*notifier) drain() (map[event]struct{}, bool) { return nil, false }
func (*notifier) close()                            {}
