package main

import (
	"fmt"
	"path/filepath"
	"strings"
)

// dependencySource is one of a package's modules, with a number where each %[1]d is.
const dependencySource = `export class Table%[1]d {
  constructor(rows = []) { this.rows = rows; this.index = new Map(); }
  add(row) {
    if (typeof row?.key !== "string") throw new TypeError("table %[1]d: a row needs a key");
    this.index.set(row.key, this.rows.push({ ...row, table: %[1]d }) - 1);
    return this;
  }
  find(pattern) {
    const found = [];
    for (const [key, at] of this.index) if (key.startsWith(pattern) && at %% 7 !== 3) found.push(this.rows[at]);
    return found.sort((a, b) => (a.key < b.key ? -1 : 1)).map(({ key, table }) => key + ":" + table);
  }
}
`

// saveDependency gives the extension a package of about this size, none of which the bundler can drop.
func (s *stage) saveDependency(kilobytes int) error {
	const classesInFile = 16
	dir := filepath.Join(s.agent, "extensions", "node_modules", "tables")
	var index strings.Builder
	for n, size := 0, 0; size < kilobytes*1000; {
		var file strings.Builder
		for range classesInFile {
			n++
			fmt.Fprintf(&file, dependencySource, n)
		}
		size += file.Len()
		fmt.Fprintf(&index, "export * from \"./part%d.js\";\n", n)
		if err := write(filepath.Join(dir, fmt.Sprintf("part%d.js", n)), file.String()); err != nil {
			return err
		}
	}
	if err := write(filepath.Join(dir, "index.js"), index.String()); err != nil {
		return err
	}
	return write(filepath.Join(s.agent, "extensions", "tally.ts"), tallySource+"import * as tables from \"tables\";\nObject.assign(globalThis, { tables });\n")
}
