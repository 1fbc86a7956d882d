package host

import "primed/schema"

func uiServices() map[string]service {
	return map[string]service{"ui.notify": act(request.notifyUI), "ui.ask": serve(request.askUI)}
}

// A uiMessage is a notification or a request for clients.
type uiMessage struct {
	Method string      `json:"method"`
	Params schema.JSON `json:"params"`
}

func (r request) notifyUI(m uiMessage) error {
	r.link.Notify(m.Method, m.Params)
	return nil
}

// askUI returns the first client's answer, or nothing.
func (r request) askUI(m uiMessage) (any, error) {
	if answer := r.link.Ask(r.ctx, m.Method, m.Params); answer != nil {
		return answer, nil
	}
	return nil, nil
}
