package host

import (
	"context"

	"primed/internal/resource"
	"primed/session"
)

// admitProject adds the project's agent folder to those in use, if it is trusted.
func (r *runtime) admitProject(setup session.Setup) error {
	project := r.host.agentDir.FindProject(r.cwd, r.env)
	trusted, err := r.host.agentDir.Admit(project, setup.Options.Trust)
	// A session that was let in goes on without what has been put there since.
	if err != nil && !setup.Waking {
		return err
	}
	r.trusted = trusted || project.Dir == ""
	if trusted {
		r.folders = append(r.folders, project.Dir)
	}
	if trusted && setup.Options.Trust == nil {
		r.listed = &project
	}
	r.guidance.project = resource.Query{Cwd: r.cwd, Env: r.env, AgentDir: r.host.agentDir, Project: project, Trusted: trusted, Declined: setup.Options.Trust != nil}
	return nil
}

// Distrusted implements [session.Runtime].
func (r *runtime) Distrusted() bool {
	return r.listed != nil && !r.host.agentDir.Trusts(*r.listed)
}

// dropDistrusted unloads the project's extensions and MCP servers from a session that is too busy to be assembled afresh.
func (r *runtime) dropDistrusted() {
	if r.Distrusted() && !r.dropped.Swap(true) {
		r.dropProjectMCP()
		_, _ = r.extensions.Reload(context.Background()) // faults go to the session's clients
	}
}
