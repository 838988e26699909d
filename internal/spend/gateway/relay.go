package gateway

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/protocol/lines"
)

// maxReply is the size of the largest reply that is not streamed, and of one line of a stream.
const maxReply = 64 << 20

// streamBuffer holds what has arrived of a stream, unless one line is longer.
type streamBuffer [16 << 10]byte

var streamBuffers = sync.Pool{New: func() any { return new(streamBuffer) }}

// relay passes the provider's reply to the caller, and meters it on the way.
func (c *call) relay(ctx context.Context, w http.ResponseWriter, response *http.Response) error {
	status, kind := response.StatusCode, response.Header.Get("Content-Type")
	if status >= http.StatusMultipleChoices && status < http.StatusBadRequest {
		return refuse(http.StatusFailedDependency,
			"provider %s answered with a redirect, which is not followed with a key: correct its baseURL", c.caller.Model.Provider)
	}
	redact := c.redact
	streamed := strings.HasPrefix(kind, "text/event-stream") || c.request.asksForStream() && !strings.Contains(kind, "json")
	if status < http.StatusMultipleChoices && streamed {
		out := newDownstream(ctx, w, c.gateway.config.WriteTimeout)
		defer out.close()
		out.begin(response, redact)
		return c.relayStream(out, response.Body, redact)
	}

	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReply))
	if err != nil {
		return c.upstreamError(ctx, err)
	}
	if status < http.StatusMultipleChoices {
		c.meter.whole(body)
		c.cacheWritten(c.meter.begun)
		body = redact.answer(body)
	} else {
		body = redact.failure(body)
	}
	c.settle()
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	out := newDownstream(ctx, w, c.gateway.config.WriteTimeout)
	defer out.close()
	out.begin(response, redact)
	return out.write(body)
}

// relayStream passes on each line as soon as it is whole. A client can do nothing with less, and
// a key cannot hide across two reads.
func (c *call) relayStream(out *downstream, stream io.Reader, redact redactor) error {
	// The headers go out at once, since the first event may take long.
	if err := out.write(nil); err != nil {
		return err
	}
	buffer := streamBuffers.Get().(*streamBuffer)
	defer streamBuffers.Put(buffer)
	blocks := bufio.NewScanner(stream)
	blocks.Buffer(buffer[:], maxReply)
	blocks.Split(lines.ScanBlocks)
	for blocks.Scan() {
		c.meter.lines(blocks.Bytes())
		if c.meter.begun {
			c.cacheWritten(true)
		}
		if c.meter.ended {
			c.settle()
		}
		if err := out.write(redact.answer(blocks.Bytes())); err != nil {
			return err
		}
	}
	c.meter.endEvent()
	if blocks.Err() != nil {
		return fmt.Errorf("%w: %s", errReplyBroken, redact.failure([]byte(blocks.Err().Error())))
	}
	return nil
}

// downstream writes to the caller, and does not wait long for one that has stopped reading.
type downstream struct {
	// ctx interrupts a write when it ends.
	ctx     context.Context
	w       http.ResponseWriter
	control *http.ResponseController
	// timer ends ctx, and runs only while a write waits. A write deadline would not do: in HTTP/2
	// it also ends a stream whose model is thinking.
	timer   *time.Timer
	timeout time.Duration
	// close must be called before the handler returns.
	close func()
}

func newDownstream(ctx context.Context, w http.ResponseWriter, timeout time.Duration) *downstream {
	ctx, giveUp := context.WithCancel(ctx)
	d := &downstream{ctx: ctx, w: w, control: http.NewResponseController(w), timer: time.AfterFunc(timeout, giveUp), timeout: timeout}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		d.setDeadline(time.Now())
		close(interrupted)
	})
	d.close = func() {
		if !stop() {
			<-interrupted
			d.setDeadline(time.Time{})
		}
		d.timer.Stop()
		giveUp()
	}
	return d
}

func (d *downstream) setDeadline(deadline time.Time) {
	_ = d.control.SetWriteDeadline(deadline) // It fails on a closed connection, and so will the next write.
}

func (d *downstream) begin(response *http.Response, redact redactor) {
	for name, values := range passedOn(response.Header, "Set-Cookie", "Alt-Svc", protocol.GatewayHeader) {
		for _, value := range values {
			d.w.Header().Add(name, string(redact.failure([]byte(value))))
		}
	}
	status := response.StatusCode
	if status == http.StatusGone {
		// From a provider it means a retired model, but an agent would take it for the end of its attempt.
		status = http.StatusNotFound
	}
	d.w.WriteHeader(status)
}

func (d *downstream) write(data []byte) error {
	d.timer.Reset(d.timeout)
	defer d.timer.Stop()
	err := context.Cause(d.ctx)
	if err == nil {
		_, err = d.w.Write(data)
	}
	if err == nil {
		err = d.control.Flush()
	}
	if err != nil && !errors.Is(err, http.ErrNotSupported) {
		return fmt.Errorf("%w: %w", errReplyBroken, err)
	}
	return nil
}
