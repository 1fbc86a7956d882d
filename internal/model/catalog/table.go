// Code generated from charm.land/catwalk@v0.52.86 (MIT, Charmbracelet, Inc). DO NOT EDIT.

package catalog

func anthropicModels() []row {
	return []row{
		{"claude-fable-5-1", 1000000, 128000, Rates{10, 50, 0.25, 12.5}, "low medium high xhigh max", reasons | sees},
		{"claude-fable-5", 1000000, 128000, Rates{10, 50, 1, 12.5}, "low medium high xhigh max", reasons | sees},
		{"claude-opus-5-5", 1000000, 128000, Rates{4, 20, 0.2, 5}, "low medium high xhigh max", reasons | sees},
		{"claude-opus-5", 1000000, 128000, Rates{5, 25, 0.5, 6.25}, "low medium high xhigh max", reasons | sees},
		{"claude-opus-4-8", 1000000, 128000, Rates{5, 25, 0.5, 6.25}, "low medium high xhigh max", reasons | sees},
		{"claude-opus-4-7", 1000000, 128000, Rates{5, 25, 0.5, 6.25}, "low medium high xhigh max", reasons | sees},
		{"claude-opus-4-6", 200000, 128000, Rates{5, 25, 0.5, 6.25}, "low medium high max", reasons | sees},
		{"claude-opus-4-5-20251101", 200000, 64000, Rates{5, 25, 0.5, 6.25}, "low medium high", reasons | sees},
		{"claude-sonnet-5-5", 1000000, 128000, Rates{2, 10, 0.1, 2.5}, "low medium high xhigh max", reasons | sees},
		{"claude-sonnet-5", 1000000, 128000, Rates{2, 10, 0.2, 2.5}, "low medium high xhigh max", reasons | sees},
		{"claude-sonnet-4-6", 200000, 128000, Rates{3, 15, 0.3, 3.75}, "low medium high max", reasons | sees},
		{"claude-sonnet-4-5-20250929", 200000, 64000, Rates{3, 15, 0.3, 3.75}, "", reasons | sees},
		{"claude-haiku-4-5-20251001", 200000, 64000, Rates{1, 5, 0.1, 1.25}, "", reasons | sees},
		{"claude-mythos-5-1", 1000000, 128000, Rates{10, 50, 0.25, 12.5}, "low medium high xhigh max", reasons | sees},
		{"claude-mythos-5", 1000000, 128000, Rates{10, 50, 1, 12.5}, "low medium high xhigh max", reasons | sees},
	}
}

func openaiModels() []row {
	return []row{
		{"gpt-6.1-terra", 1050000, 128000, Rates{1, 5, 0.05, 1.25}, "none low medium high xhigh max", reasons | sees | dearerWhenLong | toolsStopReasoning},
		{"gpt-6.1-sol", 1050000, 128000, Rates{2, 10, 0.1, 2.5}, "low medium high xhigh max", reasons | sees | dearerWhenLong | needsResponses},
		{"gpt-6-astra", 1050000, 128000, Rates{10, 50, 1, 12.5}, "low medium high xhigh max", reasons | sees | dearerWhenLong | needsResponses},
		{"gpt-6-sol", 1050000, 128000, Rates{2, 10, 0.2, 2.5}, "none low medium high xhigh max", reasons | sees | dearerWhenLong | toolsStopReasoning},
		{"gpt-6-luna", 1050000, 128000, Rates{0.1, 0.5, 0.01, 0.125}, "none low medium high xhigh max", reasons | sees | dearerWhenLong | toolsStopReasoning},
		{"gpt-5.6-sol", 1050000, 128000, Rates{4, 20, 0.4, 5}, "none low medium high xhigh max", reasons | sees | dearerWhenLong | toolsStopReasoning},
		{"gpt-5.6-terra", 1050000, 128000, Rates{2, 12, 0.2, 2.5}, "none low medium high xhigh max", reasons | sees | dearerWhenLong | toolsStopReasoning},
		{"gpt-5.6-luna", 1050000, 128000, Rates{0.2, 1.2, 0.02, 0.25}, "none low medium high xhigh max", reasons | sees | dearerWhenLong | toolsStopReasoning},
		{"gpt-5.5", 1050000, 128000, Rates{5, 30, 0.5, 5}, "none low medium high xhigh", reasons | sees | dearerWhenLong | toolsStopReasoning},
		{"gpt-5.5-pro", 1050000, 128000, Rates{30, 180, 0, 30}, "low medium high xhigh", reasons | sees | dearerWhenLong | needsResponses},
		{"gpt-5.4", 1050000, 128000, Rates{2.5, 15, 0.25, 2.5}, "none low medium high xhigh", reasons | sees | dearerWhenLong | toolsStopReasoning},
		{"gpt-5.4-pro", 1050000, 128000, Rates{30, 180, 0, 30}, "medium high xhigh", reasons | sees | dearerWhenLong | needsResponses},
		{"gpt-5.4-mini", 400000, 128000, Rates{0.75, 4.5, 0.075, 0.75}, "none low medium high xhigh", reasons | sees | toolsStopReasoning},
		{"gpt-5.4-nano", 400000, 128000, Rates{0.2, 1.25, 0.02, 0.2}, "none low medium high xhigh", reasons | sees | toolsStopReasoning},
		{"gpt-5.3-codex", 400000, 128000, Rates{1.75, 14, 0.175, 1.75}, "minimal low medium high", reasons | sees | needsResponses},
		{"gpt-5.2", 400000, 128000, Rates{1.75, 14, 0.175, 1.75}, "none low medium high", reasons | sees},
		{"gpt-5.2-codex", 400000, 128000, Rates{1.75, 14, 0.175, 1.75}, "minimal low medium high", reasons | sees | needsResponses},
		{"gpt-5.1", 400000, 128000, Rates{1.25, 10, 0.125, 1.25}, "none low medium high", reasons | sees},
		{"gpt-5.1-codex", 400000, 128000, Rates{1.25, 10, 0.125, 1.25}, "minimal low medium high", reasons | sees | needsResponses},
		{"gpt-5.1-codex-max", 400000, 128000, Rates{1.25, 10, 0.125, 1.25}, "minimal low medium high", reasons | sees | needsResponses},
		{"gpt-5.1-codex-mini", 400000, 128000, Rates{0.25, 2, 0.025, 0.25}, "low medium high", reasons | sees | needsResponses},
		{"gpt-5-codex", 400000, 128000, Rates{1.25, 10, 0.125, 1.25}, "minimal low medium high", reasons | sees | needsResponses},
		{"gpt-5", 400000, 128000, Rates{1.25, 10, 0.125, 1.25}, "minimal low medium high", reasons | sees},
		{"gpt-5-mini", 400000, 128000, Rates{0.25, 2, 0.025, 0.25}, "low medium high", reasons | sees},
		{"gpt-5-nano", 400000, 128000, Rates{0.05, 0.4, 0.005, 0.05}, "low medium high", reasons | sees},
		{"o3", 200000, 50000, Rates{2, 8, 0.5, 2}, "low medium high", reasons | sees},
		{"gpt-4.1", 1047576, 16384, Rates{2, 8, 0.5, 2}, "", sees},
		{"gpt-4.1-mini", 1047576, 16384, Rates{0.4, 1.6, 0.1, 0.4}, "", sees},
		{"gpt-4o", 128000, 8192, Rates{2.5, 10, 1.25, 2.5}, "", sees},
		{"gpt-4o-mini", 128000, 8192, Rates{0.15, 0.6, 0.075, 0.15}, "", sees},
	}
}
