package pi

// uiParts are ctx.ui, the renderers and the terminal's components.
func uiParts() []part { return nil }
