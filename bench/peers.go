package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	esbuild "github.com/evanw/esbuild/pkg/api"
)

// The kinds of peer. pi and Codex are commands. pi-durable and pi's SDK are
// libraries, so each has a host that takes primed's arguments and requests.
const (
	pi        = "pi"
	piSDK     = "pi's SDK"
	piDurable = "pi-durable"
	codex     = "Codex"
)

const (
	piVersion      = "1.11.0"
	durableVersion = "1.6.1"
	codexVersion   = "0.177.4"
)

//go:embed hosts
var hosts embed.FS

// installPeers returns a folder with a folder for each peer, so that each gets its own
// versions of the packages that they share. Only the first call on a machine downloads them.
func installPeers(ctx context.Context) (string, error) {
	if exec.CommandContext(ctx, "node", "-e", "require('node:sqlite')").Run() != nil {
		return "", fmt.Errorf("%w: the peers need Node.js 22.19 or later on the PATH", errUnavailable)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	root := filepath.Join(cache, "primed-bench", strings.Join([]string{piVersion, durableVersion, codexVersion}, "_"))
	for folder, spec := range map[string]string{
		"pi":      "@earendil-works/pi-coding-agent@" + piVersion,
		"durable": "@earendil-works/pi-durable@" + durableVersion,
		"codex":   "@openai/codex@" + codexVersion,
	} {
		if err := install(ctx, filepath.Join(root, folder), spec); err != nil {
			return "", err
		}
	}
	return root, errors.Join(buildHost(root, "pi"), buildHost(root, "durable"))
}

// install makes folder only when all of the package is there.
func install(ctx context.Context, folder, spec string) error {
	if _, err := os.Stat(folder); err == nil {
		return nil
	}
	fmt.Fprintf(os.Stderr, "installing %s in %s\n", spec, folder)
	partial := folder + ".partial"
	if err := errors.Join(os.RemoveAll(partial), write(filepath.Join(partial, "package.json"), "{}")); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "npm", "install", "--prefix", partial, "--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock", spec)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("npm install %s: %w\n%s", spec, err, output)
	}
	return os.Rename(partial, folder)
}

// buildHost writes a peer's host.mjs, so that no run pays for stripping types.
func buildHost(root, peer string) error {
	folder := filepath.Join(root, peer)
	for _, name := range []string{peer + ".mts", "serve.mts"} {
		source, err := hosts.ReadFile("hosts/" + name)
		if err := errors.Join(err, write(filepath.Join(folder, name), string(source))); err != nil {
			return err
		}
	}
	built := esbuild.Build(esbuild.BuildOptions{
		EntryPoints: []string{filepath.Join(folder, peer+".mts")}, Outfile: filepath.Join(folder, "host.mjs"), Write: true,
		Bundle: true, Packages: esbuild.PackagesExternal, Platform: esbuild.PlatformNode, Format: esbuild.FormatESModule,
	})
	if len(built.Errors) > 0 {
		return fmt.Errorf("build the host of %s: %s", peer, built.Errors[0].Text)
	}
	return nil
}

// peersIn returns the programs that installPeers put in root.
func peersIn(root string) ([]program, error) {
	node, err := exec.LookPath("node")
	if err != nil {
		return nil, err
	}
	native, _ := filepath.Glob(filepath.Join(root, "codex/node_modules/@openai/*/vendor/*/bin/codex"))
	if len(native) != 1 {
		return nil, fmt.Errorf("%s has %d Codex binaries, not one; remove it to install again", root, len(native))
	}
	onNode := func(kind, version, script string) program {
		return program{name: kind + " " + version, kind: kind, path: node, api: "chat", prepare: func(s *stage) error {
			s.lead = []string{filepath.Join(root, script)}
			// pi turns Node's compile cache on by itself. This gives the hosts the same.
			s.env = append(s.env, "PI_CODING_AGENT_DIR="+s.agent, "PI_OFFLINE=1", "PI_TELEMETRY=0", "NODE_COMPILE_CACHE="+filepath.Join(s.root, "compiled"))
			return s.keepTemporaryFiles()
		}}
	}
	return []program{
		onNode(pi, piVersion, "pi/node_modules/.bin/pi"),
		onNode(piSDK, piVersion, "pi/host.mjs"),
		onNode(piDurable, durableVersion, "durable/host.mjs"),
		{name: codex + " " + codexVersion, kind: codex, path: native[0], api: "responses", prepare: prepareCodex},
	}, nil
}

// keepTemporaryFiles has what a peer leaves behind go with the stage.
func (s *stage) keepTemporaryFiles() error {
	folder := filepath.Join(s.root, "tmp")
	s.env = append(s.env, "TMPDIR="+folder)
	return os.Mkdir(folder, 0o700)
}
