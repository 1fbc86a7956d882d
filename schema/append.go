package schema

// step is the most that [Append] copies at once.
const step = 256 << 10

// Append appends parts, which may be very long, and leaves room for a few more bytes if it has to grow.
//
// The runtime cannot interrupt one copy. A collection that begins during a long
// one spins on another core until it ends, which doubles its cost or worse.
func Append(out []byte, parts ...[]byte) []byte {
	const spare = 16
	size := len(out)
	for _, part := range parts {
		size += len(part)
	}
	if size > cap(out) {
		out = Append(make([]byte, 0, size+spare), out)
	}
	for _, part := range parts {
		for ; len(part) > step; part = part[step:] {
			out = appendStep(out, part[:step])
		}
		out = appendStep(out, part)
	}
	return out
}

// Join is [strings.Join] for texts that may be very long.
func Join(separator string, texts ...string) string {
	if len(texts) == 1 {
		return texts[0]
	}
	var parts [][]byte
	for _, text := range texts {
		parts = append(parts, Bytes(separator), Bytes(text))
	}
	return View(Append(nil, parts[min(len(parts), 1):]...))
}

// appendStep is a call, because a goroutine yields to the collector as it enters one.
//
//go:noinline
func appendStep(out, part []byte) []byte { return append(out, part...) }
