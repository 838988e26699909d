// Package ports finds ports for the servers that tests start.
package ports

import (
	"context"
	"net"
)

// Free gives ports of the loopback interface on which nothing listens.
func Free(ctx context.Context, count int) (ports []int, err error) {
	for range count {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}
