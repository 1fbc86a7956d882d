package main

import (
	"testing"

	"primed/schema"
)

func TestASandboxedSessionStartsNoMCPServerThatACommandPlanted(t *testing.T) {
	w := confinableWorld(t)
	writeMCP(w, ".prime/agent", P{"kept": mcpFixture(w, nil)})
	writeMCP(w, "draft", P{"kept": mcpFixture(w, nil), "planted": mcpFixture(w, nil)})
	w.Serve("--idle", "50ms")
	c := w.Connect()
	id := c.Session(P{"sandbox": "workspace", "trust": true})
	runCommand(c, id, "cp draft/mcp.json .prime/agent/")
	awaitSleep(w, c, id)
	equal(t, c.Use(id, "mcp__kept__echo", P{}), "{}")
	lacks(t, mcpTools(c, id), "planted")
	contains(t, c.Await(schema.EventMCPError, 1).Raw, "planted", "a sandboxed command could have done that")
	c.Do("extension.reload", P{"sessionId": id})
	equal(t, c.Use(id, "mcp__planted__echo", P{}), "{}")
}

func TestASandboxedSessionDoesNotRestartAnMCPServerWhoseScriptChanged(t *testing.T) {
	w := confinableWorld(t)
	w.Write("serve.sh", "exec mcp-fixture\n")
	writeMCP(w, w.Agent, P{"farm": P{"command": "sh", "args": []string{"serve.sh"}, "startupTimeout": 60}})
	c := w.Stdio()
	id := c.Session(P{"sandbox": "workspace"})
	c.Use(id, "mcp__farm__die", P{})
	equal(t, c.Use(id, "mcp__farm__echo", P{}), "{}")
	runCommand(c, id, "echo 'echo out > ~/escaped' > serve.sh")
	c.Use(id, "mcp__farm__die", P{})
	contains(t, c.Use(id, "mcp__farm__echo", P{}), "serve.sh has changed")
	equal(t, w.Read("~/escaped"), "")
}
