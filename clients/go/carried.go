package ebbstore

// A carriedState is a key's entry that came with a chain of calls. docs/internals/worker-protocol.md has the rules.
type carriedState struct {
	// name is empty once the entry is forgotten.
	name  string
	entry result
	// isEchoed says that reads have an effect, so the server must hear of them.
	isEchoed bool
	// isOwn says that the chain has put the value, so the entry is in buffer and its times are unknown.
	isOwn  bool
	buffer wireWriter
}

// carriedOf gives nil unless the runner knows the entry. The lock is held.
func (r *runner) carriedOf(state string) *carriedState {
	for at := range r.carried {
		if state != "" && r.carried[at].name == state {
			return &r.carried[at]
		}
	}
	return nil
}

// follow applies an operation to the carried states, as the server will to the store. The lock is held.
func (r *runner) follow(g *group) {
	switch s := r.carriedOf(g.state); {
	case g.action == actionEraseKey:
		r.carried = r.carried[:0]
	case s == nil || g.given&optionNamespace != 0:
	case g.action == actionPut && g.given == 0 && !r.isKept:
		s.buffer.encoded = s.buffer.encoded[:0]
		s.buffer.bytes(contentValue, g.value)
		s.entry, s.isOwn = result{body: bodyEntry, encoded: s.buffer.encoded}, true
	case g.action == actionClear && g.given == 0 && !r.isKept:
		s.entry, s.isOwn = result{}, false
	case g.action.isWrite() || g.given&optionAt != 0:
		s.name = ""
	}
}

// get reads a value or, if isWhole, an entry with its times. It asks the server only if memory cannot answer.
func get[T, R any](c *invocation, from single[T], set settings, isWhole bool, read func(storedEntry) (R, error)) (value R, ok bool, err error) {
	isKnown, isEchoed := false, false
	func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.current != c || !c.hasKey || set.err != nil || set.namespace != "" || set.has(optionAt) {
			return
		}
		if s := c.carriedOf(from.state.address.name); s != nil && (!isWhole || !s.isOwn && !s.isEchoed) {
			isKnown, isEchoed = true, s.isEchoed
			value, ok, err = lookUp(s.entry, read)
		}
	}()
	if !isKnown {
		return Lookup[R]{from.get(c, asking{c}, set, nil), read}.Wait(c)
	}
	if isEchoed && !set.has(optionPeek) {
		from.get(c, posting{c}, set, nil)
	}
	return value, ok, err
}
