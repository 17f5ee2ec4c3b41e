package rollbacktest

import (
	"cmp"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/rollback/rollback/internal/state/walk"
)

// crash is a panic in the game.
type crash struct {
	value string
	// stack is the game's calls, innermost first.
	stack []string
}

// guard runs fn, and returns its panic, if any.
func guard(fn func()) (c *crash) {
	defer func() {
		if value := recover(); value != nil {
			c = &crash{value: fmt.Sprint(value), stack: gameStack()}
		}
	}()
	fn()
	return nil
}

func gameStack() (stack []string) {
	own := reflect.TypeFor[crash]().PkgPath() + "."
	callers := make([]uintptr, 32)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if strings.HasPrefix(frame.Function, own) {
			break
		}
		if !strings.HasPrefix(frame.Function, "runtime.") {
			stack = append(stack, fmt.Sprintf("%s:%d in %s", frame.File, frame.Line, frame.Function))
		}
	}
	return stack
}

// sameAs reports whether both are nil, or both happened on one line.
func (c *crash) sameAs(other *crash) bool {
	if c == nil || other == nil {
		return c == other
	}
	return slices.Equal(c.stack[:min(1, len(c.stack))], other.stack[:min(1, len(other.stack))])
}

func (c *crash) String() string {
	return strings.Join(append([]string{c.value}, c.stack...), "\n    ")
}

// explain shrinks a finding, and returns the text of the failure.
func (r *rig[I, S]) explain(found *finding[I, S], seed uint64) string {
	var text strings.Builder
	if found.err != nil {
		return fmt.Sprintf("rollbacktest: %v\nThis came up %s. %s", found.err, when(found.frame), r.origin(seed))
	}
	small := r.shrink(found)
	if twin := r.byChance(cmp.Or(small, found)); twin != nil {
		found, small = twin, r.shrink(twin)
		small = cmp.Or(small, twin)
	}
	r.writeFinding(&text, found)
	fmt.Fprintf(&text, "\n%s\n", r.origin(seed))
	switch {
	case found.frame < 0:
	case small == nil:
		text.WriteString("The same inputs did not fail again: it is rare, or depends on something that outlives the state.\n")
	default:
		fmt.Fprintf(&text, "Shrunk to %s, which fail %s:\n", count(len(small.inputs), "frame")+" of input", when(small.frame))
		r.writeInputs(&text, small.inputs)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// byChance returns a failure of the twin probe on a finding's inputs. A game that
// differs only now and then can pass that probe by luck, and then fail another,
// whose cause would mislead.
func (r *rig[I, S]) byChance(found *finding[I, S]) *finding[I, S] {
	twin := twinProbe[I, S]()
	if found.probe.cause == twin.cause {
		return nil
	}
	for range min(max(shrinkBudget/(len(found.inputs)+1), 4), 200) {
		if again := r.try(twin, found.inputs, nil); again != nil && again.err == nil {
			return again
		}
	}
	return nil
}

func (r *rig[I, S]) writeFinding(text *strings.Builder, found *finding[I, S]) {
	p := found.probe
	isTwin := p.cause == twinProbe[I, S]().cause
	switch {
	case found.panicked != nil && isTwin:
		fmt.Fprintf(text, "rollbacktest: the game panicked %s: %v", when(found.frame), found.panicked)
		if found.frame >= 0 && r.Input == nil && r.recorded == nil {
			text.WriteString("\nA peer can send any value of the input type. Ignore the illegal ones in Step, or set Game.Input.")
		}
		return
	case found.panicked != nil:
		fmt.Fprintf(text, "rollbacktest: %s\nThe game panicked %s: %v\n", p.cause, when(found.frame), found.panicked)
	case found.frame < 0:
		p = twinProbe[I, S]()
		p.cause = "Game.New returns a different state each time"
		fallthrough
	default:
		fmt.Fprintf(text, "rollbacktest: %s\nThe first difference is %s:\n", p.cause, when(found.frame))
		writeDifferences(text, found.differences, p.plain, p.probed)
	}
	text.WriteString(p.remedy)
	if p.tagged && !r.keeper.InPlace() {
		if path := r.findDefinition(found.inputs); path != "" {
			text.WriteString("\n" + definitionAdvice(path))
		}
	}
	if fields := taggedFields(reflect.TypeFor[S](), "", map[reflect.Type]bool{}); p.tagged && len(fields) > 0 {
		fmt.Fprintf(text, "\nA save does not copy these: %s.", strings.Join(fields, ", "))
	}
}

func writeDifferences(text *strings.Builder, differences []walk.Difference, a, b string) {
	for _, d := range differences {
		fmt.Fprintf(text, "    %s: %s %s, %s %s\n", cmp.Or(d.Path, "the state"), d.A, a, d.B, b)
	}
	var lines []string
	for _, d := range differences {
		if d.Exemption != "" && !slices.Contains(lines, d.Exemption) {
			lines = append(lines, d.Exemption)
		}
	}
	if len(lines) > 0 {
		fmt.Fprintf(text, "If a field plays no part in the simulation, exempt it:\n    %s\n", strings.Join(lines, "\n    "))
	}
}

// writeInputs lists a script, with equal frames on one line.
func (r *rig[I, S]) writeInputs(text *strings.Builder, inputs script) {
	inputs = inputs.withoutStarters()
	const maxLines = 40
	for from, lines := 0, 0; from < len(inputs); lines++ {
		if lines == maxLines {
			fmt.Fprintf(text, "    and %s more\n", count(len(inputs)-from, "frame"))
			return
		}
		to := from
		for to+1 < len(inputs) && slices.Equal(inputs[to+1], inputs[from]) {
			to++
		}
		if to == from {
			fmt.Fprintf(text, "    frame %d: %s\n", from, r.describeRow(inputs[from]))
		} else {
			fmt.Fprintf(text, "    frames %d to %d: %s\n", from, to, r.describeRow(inputs[from]))
		}
		from = to + 1
	}
}

func (r *rig[I, S]) describeRow(inputs row) string {
	var parts []string
	for player, in := range inputs {
		if in.arrives {
			parts = append(parts, fmt.Sprintf("player %d arrives", player))
		}
		switch {
		case in.departs:
			parts = append(parts, fmt.Sprintf("player %d departs", player))
		case in.absent:
			parts = append(parts, fmt.Sprintf("player %d disconnected", player))
		case in.data != string(r.zero):
			parts = append(parts, fmt.Sprintf("player %d %s", player, describe(r.decode(in.data))))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no input")
}

func describe[I any](input I) string { return fmt.Sprintf("%+v", input) }

// origin says where the inputs came from, and how to get them again.
func (r *rig[I, S]) origin(seed uint64) string {
	if r.first != 0 {
		return fmt.Sprintf("The inputs are those of %s, whose frame %d is called 0 here.", r.replayFile, r.first)
	}
	if r.recorded != nil {
		return "The inputs are those of " + r.replayFile + "."
	}
	return fmt.Sprintf("The seed is %d. Run it again with -rollbacktest.seed=%[1]d.", seed)
}

func when(frame int) string {
	if frame < 0 {
		return "before the first step"
	}
	return fmt.Sprintf("in the step of frame %d", frame)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// taggedFields lists the fields under t whose tags keep them out of a save.
func taggedFields(t reflect.Type, path string, seen map[reflect.Type]bool) (fields []string) {
	if seen[t] {
		return nil
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer:
		return taggedFields(t.Elem(), path, seen)
	case reflect.Array, reflect.Slice, reflect.Map:
		return taggedFields(t.Elem(), path+"[]", seen)
	case reflect.Struct:
		for field := range t.Fields() {
			name := strings.TrimPrefix(path+"."+field.Name, ".")
			if tag := field.Tag.Get("rollback"); tag == "shared" || tag == "-" {
				fields = append(fields, fmt.Sprintf("%s (rollback:%q)", name, tag))
			} else {
				fields = append(fields, taggedFields(field.Type, name, seen)...)
			}
		}
	}
	return fields
}

// isEmpty reports whether values of S take no memory, and so may share an address.
func isEmpty[S any]() bool { return reflect.TypeFor[S]().Size() == 0 }
