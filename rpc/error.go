package rpc

import (
	"errors"
	"fmt"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/tidwall/gjson"

	"primed/schema"
)

// ErrClosed is the error of a call whose connection ended before the answer came.
var ErrClosed = errors.New("the connection was closed")

// MethodNotFound returns the error to reply with when there is no such method.
func MethodNotFound(method string) error {
	return &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: fmt.Sprintf("unknown method %.100q", method)}
}

type errorData struct {
	Kind schema.Kind `json:"kind"`
	*schema.ExtensionError
}

func toWire(err error) *jsonrpc2.Error {
	if wire, ok := errors.AsType[*jsonrpc2.Error](err); ok {
		return wire
	}
	data := errorData{Kind: schema.KindOf(err)}
	wire := &jsonrpc2.Error{Code: data.Kind.Code(), Message: err.Error()}
	if data.Kind != "" {
		data.ExtensionError, _ = errors.AsType[*schema.ExtensionError](err)
		wire.SetError(schema.MustMarshal(data))
	}
	return wire
}

func fromWire(err error) error {
	wire, ok := errors.AsType[*jsonrpc2.Error](err)
	switch {
	case errors.Is(err, jsonrpc2.ErrClosed):
		return ErrClosed
	case !ok:
		return err
	case wire.Data != nil && gjson.GetBytes(*wire.Data, "kind").Str != "":
		return schema.Kind(gjson.GetBytes(*wire.Data, "kind").Str).Errorf("%s", wire.Message)
	}
	return errors.New(wire.Message)
}
