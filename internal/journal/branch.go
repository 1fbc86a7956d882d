package journal

import (
	"slices"

	"primed/schema"
)

// Branch returns the entries on the path from the root to the last entry. Where
// a parent is missing, as after a damaged line was removed, the line before stands in.
func Branch(entries []*schema.Entry) []*schema.Entry {
	branch := make([]*schema.Entry, 0, len(entries))
	var position map[string]int
	for i := len(entries) - 1; i >= 0; i-- {
		e := entries[i]
		branch = append(branch, e)
		if e.ID != "" && e.ParentID == nil {
			break
		}
		if i == 0 || e.ParentID == nil || entries[i-1].ID == *e.ParentID {
			continue
		}
		if position == nil {
			position = make(map[string]int, i)
			for at, earlier := range entries[:i] {
				position[earlier.ID] = at
			}
		}
		if parent, ok := position[*e.ParentID]; ok && parent < i {
			i = parent + 1
		}
	}
	slices.Reverse(branch)
	return branch
}
