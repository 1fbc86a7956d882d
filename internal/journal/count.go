package journal

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"primed/schema"
)

// Count returns how many journals there are. It opens none.
func (f *Files) Count() (int, error) {
	files, err := os.ReadDir(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	count := 0
	for _, file := range files {
		if id, ok := strings.CutSuffix(file.Name(), suffix); ok && schema.CheckSessionID(id) == nil {
			count++
		}
	}
	return count, err
}
