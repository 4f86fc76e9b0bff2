package ebbstore

import "slices"

// A carriedState is a key's entry that came with a chain of calls. docs/worker-protocol.md has the rules.
type carriedState struct {
	// name is empty once the entry is forgotten.
	name  string
	entry result
	// isEchoed says that reads have an effect, so the server must hear of them.
	isEchoed bool
	// isOwn says that the chain has put the value, so the entry's times are unknown.
	isOwn bool
}

// carriedStates answers a chain's reads from memory.
type carriedStates struct {
	states []carriedState
	// buffers holds, by index in states, the entries that the chain has put. They are reused from chain to chain.
	buffers []wireWriter
}

func (c *carriedStates) reset(states []carriedState) {
	c.states = states
	for len(c.buffers) < len(states) {
		c.buffers = append(c.buffers, wireWriter{})
	}
}

func (c *carriedStates) indexOf(state string) int {
	return slices.IndexFunc(c.states, func(s carriedState) bool { return s.name == state })
}

// apply follows an operation that the server will run.
func (c *carriedStates) apply(g *group) {
	if g.action == actionEraseKey {
		c.states = nil
	}
	at := c.indexOf(g.state)
	if at < 0 || g.state == "" || g.given&optionNamespace != 0 {
		return
	}
	switch s := &c.states[at]; {
	case g.action == actionPut && g.given == 0:
		buffer := &c.buffers[at]
		buffer.encoded = buffer.encoded[:0]
		buffer.bytes(contentValue, g.value)
		s.entry, s.isOwn = result{body: bodyEntry, encoded: buffer.encoded}, true
	case g.action == actionClear && g.given == 0:
		s.entry, s.isOwn = result{}, false
	case g.action.isWrite() || g.given&optionAt != 0:
		s.name = ""
	}
}

// get reads a value or, if isWhole, an entry with its times. It asks the server only if memory cannot answer.
func get[T, R any](c *invocation, from single[T], set settings, isWhole bool, read func(storedEntry) (R, error)) (value R, ok bool, err error) {
	isKnown, isEchoed := false, false
	if set.err == nil && set.namespace == "" && !set.has(optionAt) {
		func() {
			r := c.runner
			r.mu.Lock()
			defer r.mu.Unlock()
			if at := r.carried.indexOf(from.state.address.name); at >= 0 && r.current == c {
				s := &r.carried.states[at]
				if isKnown, isEchoed = !isWhole || !s.isOwn && !s.isEchoed, s.isEchoed; isKnown {
					value, ok, err = lookUp(s.entry, read)
				}
			}
		}()
	}
	if !isKnown {
		return Lookup[R]{from.get(c, asking{c}, set, nil), read}.Wait(c)
	}
	if isEchoed && !set.has(optionPeek) {
		from.get(c, posting{c}, set, nil)
	}
	return value, ok, err
}
