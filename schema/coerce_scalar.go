package schema

import (
	"math/big"
	"strconv"
	"strings"
	"unicode"
)

// convertScalar converts value to the named type by TypeBox's rules, or returns it as it is.
func convertScalar(name string, value any) any {
	text, isText := value.(string)
	word := ""
	if len(text) <= len("undefined") {
		word = strings.ToLower(text)
	}
	switch {
	case name == "string" && value == nil:
		return "null"
	case name == "integer":
		return truncate(convertScalar("number", value))
	case !isText:
	case name == "number":
		return convertText(text, word)
	case name == "boolean" && (word == "true" || word == "1"):
		return true
	case name == "boolean" && (word == "false" || word == "0"):
		return false
	case name == "null" && (word == "null" || word == "undefined" || word == "0"):
		return nil
	}
	return castScalar(name, value)
}

// convertText reads text as a number. word is text in lower case, if it is short.
func convertText(text, word string) any {
	switch {
	case word == "true":
		return number("1")
	case word == "false" || trimSpace(text) == "":
		return number("0")
	}
	// A BigInt literal converts if a float holds it exactly.
	if digits, ok := strings.CutSuffix(text, "n"); ok {
		const maxSafeInteger = 1<<53 - 1
		if n, err := strconv.ParseInt(digits, 10, 64); err == nil && strconv.FormatInt(n, 10) == digits && max(n, -n) <= maxSafeInteger {
			return number(digits)
		}
	}
	return castScalar("number", text)
}

// convertToLiteral returns the first literal that value converts to, unless it is one already.
func convertToLiteral(literals []any, value any) any {
	for _, literal := range literals {
		if sameScalar(literal, value) {
			return value
		}
	}
	for _, literal := range literals {
		if literal != nil && sameScalar(literal, convertScalar(typeName(literal), value)) {
			return literal
		}
	}
	return value
}

func sameScalar(a, b any) bool {
	x, firstIsNumber := a.(number)
	y, secondIsNumber := b.(number)
	if firstIsNumber && secondIsNumber {
		return exactly(x).Cmp(exactly(y)) == 0
	}
	return !isContainer(a) && a == b
}

// castScalar coerces value to the named type by Ajv's rules, or returns it as it is.
func castScalar(name string, value any) any {
	isZero, isOne := sameScalar(value, number("0")), sameScalar(value, number("1"))
	switch name {
	case "number", "integer":
		return castNumber(name, value)
	case "string":
		switch value := value.(type) {
		case nil:
			return ""
		case bool:
			return strconv.FormatBool(value)
		case number:
			return string(canonical(string(value)))
		}
	case "boolean":
		if value == "true" || isOne {
			return true
		}
		if value == "false" || value == nil || isZero {
			return false
		}
	case "null":
		if value == "" || value == false || isZero {
			return nil
		}
	}
	return value
}

func castNumber(name string, value any) any {
	switch value {
	case nil, false:
		return number("0")
	case true:
		return number("1")
	}
	if text, ok := value.(string); ok {
		if parsed, ok := parseNumber(trimSpace(text)); ok && hasType(parsed, name) {
			return parsed
		}
	}
	return value
}

func hasType(value any, name string) bool {
	if text, ok := value.(number); ok && name == "integer" {
		return exactly(text).IsInt()
	}
	return typeName(value) == name
}

func truncate(value any) any {
	text, ok := value.(number)
	if !ok || hasType(text, "integer") {
		return value
	}
	exact := exactly(text)
	return number(new(big.Int).Quo(exact.Num(), exact.Denom()).String())
}

// trimSpace trims what JavaScript counts as white space.
func trimSpace(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return r == '\ufeff' || (r != '\u0085' && unicode.IsSpace(r)) })
}

// parseNumber reads the finite numbers that JavaScript's Number does.
func parseNumber(text string) (number, bool) {
	if len(text) > maxDigits || strings.Contains(text, "_") {
		return "", false
	}
	if len(text) > 2 && text[0] == '0' && strings.ContainsRune("xXoObB", rune(text[1])) {
		whole, ok := new(big.Int).SetString(text, 0)
		if !ok {
			return "", false
		}
		text = whole.String()
	}
	if strings.Trim(text, "0123456789+-.eE") != "" || !inRange(text) {
		return "", false
	}
	return canonical(text), true
}

// canonical writes a decimal number as JavaScript would, except that an integer keeps all its digits.
func canonical(text string) number {
	if whole, ok := new(big.Int).SetString(text, 10); ok {
		return number(whole.String())
	}
	rounded, _ := strconv.ParseFloat(text, 64)
	if rounded == 0 {
		return "0"
	}
	return number(MustMarshal(rounded))
}
