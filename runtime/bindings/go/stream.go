// Streams, events and graphs.

package ambi

// #include <ambi.h>
import "C"

import (
	"context"
	"time"
)

// Stream is a queue of work that runs in order. [Entry.On] and [Buffer.On] give it work.
type Stream struct{ handle *handle[*C.ambi_stream] }

func ownStream(stream *C.ambi_stream) *Stream {
	return &Stream{own(stream, "stream",
		func(stream *C.ambi_stream) { C.ambi_stream_retain(stream) },
		func(stream *C.ambi_stream) { C.ambi_stream_release(stream) })}
}

// NewStream makes a stream, whose work may run beside that of others.
func (d *Device) NewStream() (*Stream, error) {
	var stream *C.ambi_stream
	err := d.handle.use(func(device *C.ambi_device, failure **C.ambi_error) C.ambi_status {
		return C.ambi_stream_create(device, &stream, failure)
	})
	if err != nil {
		return nil, err
	}
	return ownStream(stream), nil
}

// DefaultStream is where work goes unless it is given a stream.
func (d *Device) DefaultStream() (*Stream, error) {
	var s scope
	defer s.end()
	device, err := d.handle.borrow(&s)
	if err != nil {
		return nil, err
	}
	return ownStream(C.ambi_stream_retain(C.ambi_device_stream(device))), nil
}

// outwait is [Device.Wait], but leaves faults for later.
func (d *Device) outwait() error {
	return d.handle.use(func(device *C.ambi_device, failure **C.ambi_error) C.ambi_status {
		var event *C.ambi_event
		if status := C.ambi_event_record(C.ambi_device_stream(device), &event, failure); status != C.AMBI_OK {
			return status
		}
		defer C.ambi_event_release(event)
		return C.ambi_event_wait(event, failure)
	})
}

// A nil stream is the default one.
func (q *Stream) borrow(s *scope) (*C.ambi_stream, error) {
	if q == nil {
		return nil, nil
	}
	return q.handle.borrow(s)
}

// Wait waits for the stream's work, and reports a fault in any of it.
func (q *Stream) Wait() error {
	return q.handle.use(func(stream *C.ambi_stream, failure **C.ambi_error) C.ambi_status {
		return C.ambi_stream_wait(stream, failure)
	})
}

// Record makes an event that is reached when all that the stream now holds is done.
func (q *Stream) Record() (*Event, error) {
	var event *C.ambi_event
	err := q.handle.use(func(stream *C.ambi_stream, failure **C.ambi_error) C.ambi_status {
		return C.ambi_event_record(stream, &event, failure)
	})
	if err != nil {
		return nil, err
	}
	return &Event{own(event, "event",
		func(event *C.ambi_event) { C.ambi_event_retain(event) },
		func(event *C.ambi_event) { C.ambi_event_release(event) })}, nil
}

// After holds back the stream's later work until the event, which may be another device's, is reached.
func (q *Stream) After(e *Event) error {
	var s scope
	defer s.end()
	event, err := e.handle.borrow(&s)
	if err != nil {
		return err
	}
	return q.handle.use(func(stream *C.ambi_stream, failure **C.ambi_error) C.ambi_status {
		return C.ambi_stream_after(stream, event, failure)
	})
}

// Capture records the work that the stream is given while the function runs, and runs none of it.
func (q *Stream) Capture(work func() error) (*Graph, error) {
	var s scope
	defer s.end()
	stream, err := q.handle.borrow(&s)
	if err != nil {
		return nil, err
	}
	err = try(func(failure **C.ambi_error) C.ambi_status { return C.ambi_graph_begin(stream, failure) })
	if err != nil {
		return nil, err
	}
	var graph *C.ambi_graph
	defer func() { C.ambi_graph_release(graph) }()
	if err = endAfter(work, stream, &graph); err != nil {
		return nil, err
	}
	return &Graph{own(C.ambi_graph_retain(graph), "graph",
		func(graph *C.ambi_graph) { C.ambi_graph_retain(graph) },
		func(graph *C.ambi_graph) { C.ambi_graph_release(graph) })}, nil
}

// endAfter ends the recording even if the work panics.
func endAfter(work func() error, stream *C.ambi_stream, graph **C.ambi_graph) (err error) {
	defer func() {
		ended := try(func(failure **C.ambi_error) C.ambi_status { return C.ambi_graph_end(stream, graph, failure) })
		if err == nil {
			err = ended
		}
	}()
	return work()
}

// Close lets go of the stream. Its work still runs, and this may wait for it.
func (q *Stream) Close() error {
	q.handle.close()
	return nil
}

// Event is a point in a stream's work, from [Stream.Record]. It reports no kernel's fault.
type Event struct{ handle *handle[*C.ambi_event] }

// Wait waits until the event is reached.
func (e *Event) Wait() error {
	return e.handle.use(func(event *C.ambi_event, failure **C.ambi_error) C.ambi_status {
		return C.ambi_event_wait(event, failure)
	})
}

// Reached asks, and does not wait.
func (e *Event) Reached() (bool, error) {
	var reached C.int
	err := e.handle.use(func(event *C.ambi_event, failure **C.ambi_error) C.ambi_status {
		return C.ambi_event_query(event, &reached, failure)
	})
	return reached != 0, err
}

// Sub waits for both events, and gives the time between them by the device's clock.
func (e *Event) Sub(start *Event) (time.Duration, error) {
	var s scope
	defer s.end()
	first, err := start.handle.borrow(&s)
	if err != nil {
		return 0, err
	}
	var seconds C.double
	err = e.handle.use(func(last *C.ambi_event, failure **C.ambi_error) C.ambi_status {
		return C.ambi_event_elapsed(first, last, &seconds, failure)
	})
	return time.Duration(float64(seconds) * float64(time.Second)), err
}

// Close lets go of the event.
func (e *Event) Close() error {
	e.handle.close()
	return nil
}

// Graph is work that [Stream.Capture] recorded. It keeps its stream and its buffers alive.
type Graph struct{ handle *handle[*C.ambi_graph] }

// Launch queues it all, on the stream that recorded it.
func (g *Graph) Launch() error { return g.LaunchContext(context.Background()) }

// LaunchContext is [Graph.Launch] with a context, as for [Entry.LaunchContext].
func (g *Graph) LaunchContext(ctx context.Context) error {
	var s scope
	defer s.end()
	graph, err := g.handle.borrow(&s)
	if err != nil {
		return err
	}
	return s.tryUntil(ctx, func(failure **C.ambi_error) C.ambi_status { return C.ambi_graph_launch(graph, failure) })
}

// Close lets go of the graph. Launches that are queued still run.
func (g *Graph) Close() error {
	g.handle.close()
	return nil
}
