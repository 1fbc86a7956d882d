// typebox/compile, and @sinclair/typebox/compiler.

import type { Static, TSchema } from "./typebox.ts";
import { Clean, Create, Default, describe, Parse, withContext } from "./typebox-value.ts";
import { checker } from "./validator.ts";

export function Compile<S extends TSchema>(...args: [schema: S] | [context: Record<string, TSchema>, schema: S]) {
  const schema = (args.length === 2 ? withContext(...args) : args[0]) as S;
  const { faults, coerce } = checker(schema);
  return {
    Type: () => schema,
    Schema: () => schema,
    IsAccelerated: () => false,
    Check: (value: unknown): value is Static<S> => faults(value).length === 0,
    Errors: (value: unknown) => faults(value).map(describe),
    Parse: (value: unknown) => Parse(schema, value),
    Convert: coerce,
    Clean: (value: unknown) => Clean(schema, value),
    Default: (value: unknown) => Default(schema, value),
    Create: () => Create(schema),
  };
}

export const TypeCompiler = { Compile };
export default Object.assign(Compile, { Compile, TypeCompiler });
