package audience

import "primed/schema"

// A Spender says whose budgets a run draws on.
type Spender struct {
	// Client is the one that asked for the run, if one did.
	Client Sink
	// Everyone says that it draws on every client's, as one that an extension began does.
	Everyone bool
}

// eachBudget calls visit, under mu, for the clients that pay for a spender.
func (a *Audience) eachBudget(by Spender, visit func(w *Watcher, budget schema.Limits)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for client, w := range a.watchers {
		if by.Everyone || by.Client == client {
			visit(w, client.Traits().Limits)
		}
	}
}

// Afford lowers a run's limits to what is left of the budgets that it draws on.
func (a *Audience) Afford(by Spender, limits schema.Limits) schema.Limits {
	a.eachBudget(by, func(w *Watcher, budget schema.Limits) { limits = limits.Within(budget, w.spent) })
	return limits
}

// Charge takes what a run has spent from those budgets.
func (a *Audience) Charge(by Spender, p schema.Progress) {
	a.eachBudget(by, func(w *Watcher, budget schema.Limits) {
		w.spent = w.spent.Plus(p.Spent())
		if budget.MaxTokens != nil || budget.MaxCost != nil {
			w.unmetered += p.Unmetered
		}
	})
}

// Unmetered returns how many replies of earlier runs could not be counted against them.
func (a *Audience) Unmetered(by Spender) (replies int64) {
	a.eachBudget(by, func(w *Watcher, _ schema.Limits) { replies += w.unmetered })
	return replies
}

// PaysAlone reports whether the watcher is the only client, and has a budget.
func (w *Watcher) PaysAlone() bool {
	a := w.audience
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.watchers) == 1 && a.watchers[w.sink] == w && w.sink.Traits().Limits != schema.Limits{}
}
