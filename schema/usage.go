package schema

// Usage is what one reply consumed. Input excludes the cached tokens.
type Usage struct {
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cacheRead"`
	CacheWrite int64 `json:"cacheWrite"`
	// CacheWrite1h is the part of CacheWrite that is kept for an hour, at a higher price.
	CacheWrite1h int64 `json:"cacheWrite1h,omitzero"`
	TotalTokens  int64 `json:"totalTokens"`
	Cost         Cost  `json:"cost"`
	// Estimated says that the reply broke off before the service had counted it.
	Estimated bool `json:"estimated,omitzero"`
}

// Prompt returns all the tokens that went in, cached or not.
func (u *Usage) Prompt() int64 { return u.Input + u.CacheRead + u.CacheWrite }

// OrNil returns u, or nil if it counts nothing.
func (u *Usage) OrNil() *Usage {
	if u == nil || u.TotalTokens == 0 {
		return nil
	}
	return u
}

// Cost is the price of a [Usage] in US dollars.
type Cost struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cacheRead"`
	CacheWrite float64 `json:"cacheWrite"`
	Total      float64 `json:"total"`
}

// Totals is the usage of a run or a session.
type Totals struct {
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cacheRead"`
	CacheWrite int64 `json:"cacheWrite"`
	// Cost is in US dollars.
	Cost float64 `json:"cost"`
}

// Tokens returns all that went in, cached or not, and came out.
func (t Totals) Tokens() int64 { return t.Input + t.Output + t.CacheRead + t.CacheWrite }

// Add counts usage, which may be nil.
func (t *Totals) Add(usage *Usage) {
	if usage == nil {
		return
	}
	t.Input += usage.Input
	t.Output += usage.Output
	t.CacheRead += usage.CacheRead
	t.CacheWrite += usage.CacheWrite
	t.Cost += usage.Cost.Total
}
