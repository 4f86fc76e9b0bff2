package exactjson

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxSteps keeps the path of a cycle short enough to read.
const maxSteps = 32

var identifier = regexp.MustCompile(`^[\pL_][\pL\d_]*$`)

// A fault names the part of a value that JSON would change, by a path such as $.lines[2].name.
type fault struct {
	problem string
	// steps has the innermost first.
	steps []string
}

func faultf(format string, args ...any) *fault { return &fault{problem: fmt.Sprintf(format, args...)} }

func (f *fault) Error() string {
	steps := slices.Clone(f.steps[max(0, len(f.steps)-maxSteps):])
	slices.Reverse(steps)
	return "$" + strings.Join(steps, "") + ": " + f.problem
}

func (f *fault) atIndex(index int) *fault {
	f.steps = append(f.steps, "["+strconv.Itoa(index)+"]")
	return f
}

func (f *fault) atName(name string) *fault {
	step := "." + name
	if !identifier.MatchString(name) {
		step = "[" + strconv.Quote(name) + "]"
	}
	f.steps = append(f.steps, step)
	return f
}
