package bundle

import (
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
)

// parts is an array in a bundle's outer function, which is not strict. Its first item is the strict function that holds the code.
const parts = "__primedParts"

// loosen moves a bundle's CommonJS files out of its strict function, so that each is strict only if it says so.
//
// They become further items of [parts]. The function's variables move out with them, since they
// hold the files' imports. Every node keeps its position, so the source map still holds.
func loosen(tree *ast.Program) {
	outer := tree.Body[0].(*ast.ExpressionStatement).Expression.(*ast.FunctionLiteral)
	list := outer.DeclarationList[0].List[0].Initializer.(*ast.ArrayLiteral)
	strict := list.Value[0].(*ast.FunctionLiteral)
	for _, declaration := range strict.DeclarationList {
		for _, binding := range declaration.List {
			if call, name := callOf(binding.Initializer); name == "__commonJS" && !importsModule(call) {
				list.Value = append(list.Value, call.ArgumentList[0])
				call.ArgumentList[0] = &ast.BracketExpression{
					Left:   &ast.Identifier{Name: parts, Idx: call.LeftParenthesis},
					Member: &ast.NumberLiteral{Value: int64(len(list.Value) - 1), Idx: call.LeftParenthesis},
				}
			}
		}
	}
	outer.DeclarationList, strict.DeclarationList = slices.Concat(outer.DeclarationList, strict.DeclarationList), nil
}

// importsModule reports whether a wrapped file also has an import statement for an ES module.
// It must then stay, as it names that module's functions directly.
func importsModule(wrapping *ast.CallExpression) bool {
	file := wrapping.ArgumentList[0].(*ast.ObjectLiteral).Value[0].(*ast.PropertyKeyed).Value.(*ast.FunctionLiteral)
	return slices.ContainsFunc(file.Body.List, func(statement ast.Statement) bool {
		evaluated, ok := statement.(*ast.ExpressionStatement)
		if !ok {
			return false
		}
		_, name := callOf(evaluated.Expression)
		return strings.HasPrefix(name, "init_")
	})
}

// callOf returns a call of a plain name, with that name.
func callOf(expression ast.Expression) (call *ast.CallExpression, name string) {
	if call, ok := expression.(*ast.CallExpression); ok {
		if callee, ok := call.Callee.(*ast.Identifier); ok {
			return call, callee.Name.String()
		}
	}
	return nil, ""
}
