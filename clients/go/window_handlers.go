package ebbstore

import pb "ebbstore.example/client/gen/ebbstorev1"

// A WindowHandler takes one state's closed windows, in a job with outputs of type O. [HandleWindows] makes one.
type WindowHandler[O any] struct {
	state  string
	handle func(Context[O], ClosedWindow) error
}

// HandleWindows pairs a state with the handler of its windows, for [Job].
func HandleWindows[O, T any](state WindowedState[T], handle func(Context[O], Window[T]) error) WindowHandler[O] {
	return WindowHandler[O]{state.Name(), func(c Context[O], closed ClosedWindow) error {
		window, err := windowOf(state, closed)
		if err != nil {
			return err
		}
		return handle(c, window)
	}}
}

// checkWindowHandlers matches handlers to states. The server refuses a job that needs them and has none at all.
func (j *Job[O]) checkWindowHandlers(states []*pb.StateDescriptor) *Error {
	handlers := map[string]int{}
	for _, handler := range j.OnWindow {
		handlers[handler.state]++
	}
	for _, state := range states {
		if windows, _ := windowsOf(state); windows == nil || len(j.OnWindow) == 0 {
			continue
		}
		if count := handlers[state.Name]; count != 1 {
			return invalid(ErrInvalidOperation, "state %q has windows, so it needs one handler in OnWindow, and has %d", state.Name, count)
		}
		delete(handlers, state.Name)
	}
	for name := range handlers {
		return invalid(ErrInvalidOperation, "OnWindow has a handler for state %q, which is not among the job's states with windows", name)
	}
	return nil
}

func (j *Job[O]) handleWindow(c *invocation, t *task) error {
	closed, state, err := readClosedWindow(t.window)
	if err != nil {
		return err
	}
	closed.Key, closed.Namespace = c.key, t.namespace
	for _, handler := range j.OnWindow {
		if handler.state == string(state) {
			return handler.handle(Context[O]{c}, closed)
		}
	}
	return invalid(ErrInvalidOperation, "OnWindow has no handler for state %q", state)
}
