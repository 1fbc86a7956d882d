package host

import (
	"context"
	"fmt"

	"primed/internal/config"
	"primed/internal/proc"
	"primed/internal/secret"
	"primed/jsext/pi"
	"primed/tools"
)

// A Bench serves the host packages to code that runs outside a session, such as an extension's tests.
type Bench struct{ runtime *runtime }

const benchID = "bench"

// Bench returns one for this working folder. It reads no settings.
func (h *Host) Bench(cwd string, secrets *secret.Set) Bench {
	r := &runtime{host: h, cwd: cwd, env: h.env, secrets: secrets, processes: proc.NewScope(nil)}
	r.withholdSecrets(nil)
	r.runner.Spill = tools.NewSpill(h.spillDir(benchID, true, false), secrets)
	r.makeBuiltins(config.Settings{})
	return Bench{r}
}

// Serve answers the requests that need no session.
func (b Bench) Serve(ctx context.Context, asked pi.Request) (any, error) {
	answer := libraryServices()[asked.Service]
	if answer == nil {
		return nil, fmt.Errorf("%s needs a session, and a test has none", asked.Service)
	}
	return answer(request{b.runtime, ctx, nil, asked}, asked.Argument)
}

// Close ends the commands that it has run.
func (b Bench) Close() {
	b.runtime.processes.Close()
	b.runtime.host.Discard(benchID, true)
}
