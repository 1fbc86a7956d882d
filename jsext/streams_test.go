package jsext_test

import (
	"crypto/aes"
	"crypto/cipher"
	"flag"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// running reports whether any goroutine has this function on its stack.
func running(function string) bool {
	stacks := make([]byte, 16<<20)
	return strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), function)
}

func TestOpenDerivationsAndInflatersEndWithTheirGeneration(t *testing.T) {
	w := newSerialWorld(t, false)
	w.write("ext/a.ts", `import { pbkdf2 } from "node:crypto"; import { createGunzip } from "node:zlib";`+
		tool("a", `pbkdf2("p", "s", 2 ** 31 - 1, 64, "sha512", () => {}); createGunzip().write(Buffer.of(0x1f)); return "begun";`))
	set := w.load()
	wantText(t, call(set, "a"), "begun")
	eventually(t, "both to run", func() bool { return running("node.stretch") && running("node.inflate") })
	set.Close("quit")
	eventually(t, "both to end", func() bool { return !running("node.stretch") && !running("node.inflate") })
}

func TestGCMInPiecesGivesWhatSealingWholeGives(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		must(t, seed.Set("1"))
	}
	w := newSerialWorld(t, false)
	rapid.Check(t, func(r *rapid.T) {
		key := rapid.SliceOfN(rapid.Byte(), 16, 16).Draw(r, "key")
		nonce := rapid.SliceOfN(rapid.Byte(), 1, 20).Draw(r, "nonce")
		plain := rapid.SliceOfN(rapid.Byte(), 0, 80).Draw(r, "plain")
		cut := rapid.IntRange(0, len(plain)).Draw(r, "cut")
		block, err := aes.NewCipher(key)
		must(t, err)
		gcm, err := cipher.NewGCMWithNonceSize(block, len(nonce))
		must(t, err)
		got := w.run(`import { createCipheriv } from "node:crypto";`, fmt.Sprintf(
			`const c = createCipheriv("aes-128-gcm", Buffer.from("%x", "hex"), Buffer.from("%x", "hex"));
			return c.update("%x", "hex", "hex") + c.update("%x", "hex", "hex") + c.final("hex") + c.getAuthTag().toString("hex");`,
			key, nonce, plain[:cut], plain[cut:])).Content.Text()
		if want := fmt.Sprintf("%x", gcm.Seal(nil, nonce, plain, nil)); got != want {
			r.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestStreamsCryptoAndZlibRefuseWhatTheyCannotDo(t *testing.T) {
	for body, want := range map[string]string{
		`zlib.brotliCompressSync("a")`:                        "node:zlib.brotliCompressSync is not supported",
		`zlib.deflateSync("a", { dictionary: Buffer.of(1) })`: "dictionary option is not supported",
		`compose()`:                                                "node:stream.compose is not supported",
		`node.createSign("sha256")`:                                "node:crypto.createSign is not supported",
		`crypto.subtle.importKey()`:                                "crypto.subtle.importKey is not supported",
		`node.createCipheriv("chacha20", "k", "i")`:                "chacha20 is not supported",
		`node.scryptSync("p", "s", 8, { N: 2 ** 16, p: 2 ** 16 })`: "memory limit exceeded",
		`node.scryptSync("p", "s", 8, { N: 2 ** 13, p: 2 ** 13 })`: `"N * r * p" is out of range`,
		`node.pbkdf2Sync("p", "s", 1, 2 ** 31 - 1, "sha1")`:        `"keylen" is out of range`,
	} {
		t.Run(body, func(t *testing.T) {
			wantError(t, newWorld(t, false).run(`import node from "node:crypto"; import zlib from "node:zlib"; import { compose } from "node:stream";`, body), want)
		})
	}
}

func TestConsoleTableDrawsRowsAndColumns(t *testing.T) {
	w := newWorld(t, false)
	w.run("", `console.table([{ size: 10 }, { kind: "x" }]); return "";`)
	for _, row := range []string{"│ (index) │ size │ kind │", "│ 0       │ 10   │      │", "│ 1       │      │ 'x'  │"} {
		contains(t, w.logged(), row)
	}
}
