package bundle

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// helperStart begins each of the declarations that esbuild puts ahead of the first file.
const helperStart = "\nvar "

// hostWrapper matches the CommonJS file that stands for an imported host module.
var hostWrapper = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\nvar (require_\w+) = __commonJS\(\{\n  "` + importedHost + `:.*\n    module\d*\.exports = (__primedImport\(.*\));\n  \}\n\}\);`)
})

// RunAsyncGenerator is the global that must run what esbuild makes of an async generator.
// It takes the class that wraps what is awaited, and the ordinary generator.
const RunAsyncGenerator = "__runAsyncGenerator"

// mendHelpers has an import obey [NamespaceMark], and hands async generators to [RunAsyncGenerator]. It moves no line.
func mendHelpers(code []byte) string {
	const toESM = "var __toESM = (mod, isNodeMode, target) => "
	mended := strings.Replace(string(code), toESM, toESM+"mod?."+NamespaceMark+" === true ? mod : ", 1)
	if !strings.Contains(mended, "var __await = function(") { // an author's code has the name
		return mended
	}
	const generator = "var __asyncGenerator = (__this, __arguments, generator) => {"
	return strings.Replace(mended, generator, generator+" return "+RunAsyncGenerator+"(__await, generator.apply(__this, __arguments));", 1)
}

// trim spares every session the functions through which esbuild reaches host modules,
// which in a small extension outweigh its own. It moves no line.
func trim(code string) string {
	return dropUnusedHelpers(importDirectly(code), "\n// ") // a comment names the first file
}

// importDirectly has import statements ask for a host module's namespace themselves.
func importDirectly(code string) string {
	var edits []string
	for _, match := range hostWrapper().FindAllStringSubmatch(code, -1) {
		wrapper, name, direct := match[0], match[1], " = "+match[2]+";\n"
		plain, inNodeMode := " = __toESM("+name+"());\n", " = __toESM("+name+"(), 1);\n"
		if strings.Count(code, name+"(") == strings.Count(code, plain)+strings.Count(code, inNodeMode) {
			edits = append(edits, wrapper, blank(wrapper), plain, direct, inNodeMode, direct)
		}
	}
	return strings.NewReplacer(edits...).Replace(code)
}

// dropUnusedHelpers blanks the declarations that nothing names, up to the line on which landmark first begins.
func dropUnusedHelpers(code, landmark string) string {
	end := strings.LastIndexByte(code[:strings.Index(code, landmark)+1], '\n')
	if end < 0 {
		return code
	}
	helpers, files := strings.Split(code[:end], helperStart), code[end:]
	for i := 1; i < len(helpers); i++ {
		helpers[i] = helperStart + helpers[i]
	}
	for i := len(helpers) - 1; i > 0; i-- { // a helper mostly uses earlier ones
		name, _, _ := strings.Cut(helpers[i][len(helperStart):], " ")
		uses := func(text string) bool { return strings.Contains(text, name) }
		if !slices.ContainsFunc(helpers[:i], uses) && !slices.ContainsFunc(helpers[i+1:], uses) && !uses(files) {
			helpers[i] = blank(helpers[i])
		}
	}
	return strings.Join(helpers, "") + files
}

func blank(code string) string { return strings.Repeat("\n", strings.Count(code, "\n")) }
