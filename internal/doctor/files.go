package doctor

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/jsonc"

	"primed/internal/config"
	"primed/internal/model/catalog"
	"primed/schema"
)

func (e *exam) trust(context.Context) []Finding {
	const check = "project"
	_, err := os.Stat(e.project.Dir)
	switch {
	case e.trustFault != nil:
		return []Finding{failed(check, Fault, e.trustFault, "give --trust or --no-trust")}
	case err != nil:
		return []Finding{ok(check, "%s has no %s of its own", e.project.Root, e.AgentDir.ProjectFolder())}
	case e.trusted:
		return []Finding{ok(check, "%s is trusted", e.project.Dir)}
	}
	return []Finding{ok(check, "%s is not trusted, and is left out", e.project.Dir)}
}

// settingsFile has every member that some loader reads from settings.json.
type settingsFile struct {
	config.Settings
	config.Resources
	Tools []string `json:"defaultTools"`
}

func (e *exam) files(context.Context) (found []Finding) {
	for _, folder := range e.folders {
		_, settingsFault := config.LoadSettings(folder)
		_, resourcesFault := config.LoadResources(folder)
		found = append(found, judgeFile(filepath.Join(folder, "settings.json"), cmp.Or(settingsFault, resourcesFault), reflect.TypeFor[settingsFile]())...)
	}
	models, auth := filepath.Join(e.folders[0], "models.json"), filepath.Join(e.folders[0], "auth.json")
	found = append(found, judgeFile(models, config.ReadJSON(models, new(catalog.File)), reflect.TypeFor[catalog.File]())...)
	return append(found, e.judgeAuth(auth)...)
}

func (e *exam) judgeAuth(path string) []Finding {
	const check = "auth.json"
	type login struct {
		Type string `json:"type"`
		Key  string `json:"key"`
	}
	var logins map[string]schema.JSON
	found := judgeFile(path, config.ReadJSON(path, &logins), reflect.TypeFor[map[string]login]())
	var more []Finding
	if info, err := os.Stat(path); err == nil && len(logins) > 0 && info.Mode()&0o077 != 0 {
		more = append(more, Finding{check, Warning, fmt.Sprintf("%s is open to other users (mode %o)", path, info.Mode().Perm()), "give it mode 600 with chmod"})
	}
	if e.catalog != nil {
		stray, providers := e.catalog.StrayLogins()
		for _, name := range stray {
			if near := misspelt(name, schema.Nearest(name, providers)); near != "" {
				more = append(more, Finding{check, Warning, fmt.Sprintf("%s: %q is no provider", path, name), fmt.Sprintf("rename it to %q", near)})
			}
		}
		for _, p := range e.catalog.Configured() {
			if entry := gjson.ParseBytes(logins[p.Name]); entry.Exists() && entry.Get("key").Str == "" && entry.Get("type").Str != "oauth" && !entry.Get("env").Exists() {
				more = append(more, Finding{check, Warning, fmt.Sprintf("%s: %q has no key", path, p.Name), `write it as {"type": "api_key", "key": "..."}`})
			}
		}
	}
	if more != nil {
		found = slices.DeleteFunc(found, func(f Finding) bool { return f.Status == OK })
	}
	return append(found, more...)
}

// judgeFile reports a loader's fault, and the names that it ignores although they are nearly those of shape.
func judgeFile(path string, fault error, shape reflect.Type) (found []Finding) {
	check := filepath.Base(path)
	if fault != nil {
		found = append(found, failed(check, Fault, fault, "correct the file, or move it away to use the defaults"))
	}
	text, err := config.ReadText(path)
	if err != nil && fault == nil {
		return []Finding{ok(check, "none in %s", filepath.Dir(path))}
	}
	if text = jsonc.ToJSON(text); !schema.TooDeep(text) && gjson.ValidBytes(text) {
		findSlips(gjson.ParseBytes(text), shape, func(name gjson.Result, near string) {
			line := 1 + bytes.Count(text[:name.Index], []byte("\n"))
			found = append(found, Finding{check, Warning, fmt.Sprintf("%s:%d: %q is ignored", path, line, name.Str), fmt.Sprintf("rename it to %q", near)})
		})
	}
	if found == nil {
		return []Finding{ok(check, "%s", path)}
	}
	return found
}

func findSlips(value gjson.Result, shape reflect.Type, report func(name gjson.Result, near string)) {
	switch kind := shape.Kind(); {
	case kind == reflect.Map && value.IsObject(), kind == reflect.Slice && value.IsArray():
		for _, item := range value.ForEach {
			findSlips(item, shape.Elem(), report)
		}
	case kind == reflect.Struct && value.IsObject():
		members := schema.Fields(shape)
		for name, item := range value.ForEach {
			if member := members[name.Str]; member != nil {
				findSlips(item, member, report)
			} else if near := misspelt(name.Str, schema.NearestMember(name.Str, shape)); near != "" {
				report(name, near)
			}
		}
	}
}

// misspelt returns near only if it is very near, since the files are shared with programs that know more names.
func misspelt(name, near string) string {
	if near == "" || schema.Typos(strings.ToLower(name), strings.ToLower(near)) > 2 {
		return ""
	}
	return near
}
