// typebox/value. As there, Default and Clean change the value that they are given.

import type { Static, TSchema } from "./typebox.ts";
import { checker, equal, type Fault, isObject, pointer } from "./validator.ts";

type Fields = Record<string, unknown>;
type Schemas = Record<string, TSchema>;

export interface ValueError {
  keyword: string;
  instancePath: string;
  /** The fault's place as @sinclair/typebox gives it. */
  path: string;
  params: Fields;
  message: string;
}

export function describe({ path, keyword, message }: Fault): ValueError {
  const at = pointer(path);
  if (keyword !== "required") return { keyword, instancePath: at, path: at, params: {}, message };
  const [instancePath, name] = [pointer(path.slice(0, -1)), path.at(-1)];
  const params = { requiredProperties: [name] };
  return { keyword, instancePath, path: at, params, message: `must have required properties ${name}` };
}

/** Gives a schema the definitions that its references name. */
export function withContext(context: Schemas, schema: TSchema): TSchema {
  const named = Object.entries(context).map(([$id, definition]) => [$id, { ...definition, $id }]);
  return { ...schema, $defs: { ...Object.fromEntries(named), ...(schema.$defs as Schemas) } };
}

/** Lets a function take definitions before its schema. */
function contextual<Result>(operation: (schema: TSchema, value: unknown) => Result) {
  return (...args: [schema: TSchema, value: unknown] | [context: Schemas, schema: TSchema, value: unknown]): Result =>
    args.length === 3 ? operation(withContext(args[0], args[1]), args[2]) : operation(...args);
}

export const Errors = contextual((schema, value) => checker(schema).faults(value).map(describe));
export const Convert = contextual((schema, value) => checker(schema).coerce(value));
export const Equal = equal;

export function Check<S extends TSchema>(schema: S, value: unknown): value is Static<S>;
export function Check(context: Schemas, schema: TSchema, value: unknown): boolean;
export function Check(...args: Parameters<typeof Errors>): boolean {
  return Errors(...args).length === 0;
}

export class AssertError extends Error {
  constructor(source: string, value: unknown, errors: ValueError[]) {
    super(source);
    this.cause = { source, errors, value };
  }
}
export class ParseError extends AssertError {}

function insisting(source: string, Failure: typeof AssertError) {
  return contextual((schema, value) => {
    const errors = Errors(schema, value);
    if (errors.length > 0) throw new Failure(source, value, errors);
    return value;
  });
}

export const Assert: (schema: TSchema, value: unknown) => void = insisting("Assert", AssertError);
export const Parse = insisting("Parse", ParseError) as <S extends TSchema>(schema: S, value: unknown) => Static<S>;

export function Clone<T>(value: T): T {
  if (Array.isArray(value)) return value.map(Clone) as T;
  if (!isObject(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, Clone(member)])) as T;
}

/** Follows a reference by name. The definitions met on the way are added to known. */
function resolve(schema: TSchema, known: Schemas): TSchema {
  Object.assign(known, schema.$defs);
  if (typeof schema.$id === "string") known[schema.$id] = schema;
  const target = typeof schema.$ref === "string" && known[schema.$ref.replace("#/$defs/", "")];
  return target ? resolve(target, known) : schema;
}

function propertySchema(schema: TSchema, key: string): TSchema | undefined {
  const { properties = {}, patternProperties = {} } = schema as Record<string, Schemas | undefined>;
  if (Object.hasOwn(properties, key)) return properties[key];
  const matched = Object.entries(patternProperties).find(([pattern]) => new RegExp(pattern).test(key));
  const fromParts = (schema.allOf as TSchema[] | undefined)?.map((part) => propertySchema(part, key)).find(Boolean);
  const additional = schema.additionalProperties;
  return matched?.[1] ?? fromParts ?? (additional === true ? {} : isObject(additional) ? additional : undefined);
}

function tupleOf(schema: TSchema): TSchema[] | undefined {
  return [schema.prefixItems, schema.items].find(Array.isArray);
}

/** Makes a function that applies a step to a value and all its parts. A union takes the first branch whose result fits. */
function rewriting(step: (schema: TSchema, value: unknown) => unknown) {
  const visit = (given: TSchema, original: unknown, known: Schemas): unknown => {
    const schema = resolve(given, known);
    const value = step(schema, original);
    for (const branch of (schema.anyOf ?? []) as TSchema[]) {
      const result = visit(branch, Clone(value), known);
      if (Check(known, branch, result)) return result;
    }
    if (typeof value !== "object" || value === null) return value;
    for (const [key, member] of Object.entries(value)) {
      const part = Array.isArray(value) ? (tupleOf(schema)?.[+key] ?? schema.items) : propertySchema(schema, key);
      if (isObject(part)) (value as Fields)[key] = visit(part, member, known);
    }
    return value;
  };
  return contextual((schema, value) => visit(schema, value, {}));
}

const defaultOf = ({ default: given }: TSchema): unknown => (typeof given === "function" ? given() : Clone(given));

function fill(schema: TSchema, given: unknown): unknown {
  const value = given === undefined ? defaultOf(schema) : given;
  if (!isObject(value)) return value;
  for (const part of (schema.allOf ?? []) as TSchema[]) fill(part, value);
  for (const [key, member] of Object.entries((schema.properties ?? {}) as Schemas)) {
    if (value[key] === undefined && member.default !== undefined) value[key] = defaultOf(member);
  }
  return value;
}

export const Default = rewriting(fill);

export const Clean = rewriting((schema, value) => {
  if (Array.isArray(value)) value.length = Math.min(value.length, tupleOf(schema)?.length ?? value.length);
  if (isObject(value) && (schema.type === "object" || schema.allOf)) {
    for (const key of Object.keys(value)) if (!propertySchema(schema, key)) delete value[key];
  }
  return value;
});

function create(given: TSchema, known: Schemas): unknown {
  const schema = resolve(given, known);
  const part = (of: unknown) => create(of as TSchema, known);
  const { minimum, exclusiveMinimum, minLength = 0, minItems = 0 } = schema as Record<string, number | undefined>;
  if ("default" in schema) return defaultOf(schema);
  if ("const" in schema) return schema.const;
  if (Array.isArray(schema.enum)) return schema.enum[0];
  if (Array.isArray(schema.anyOf)) return part(schema.anyOf[0]);
  if (Array.isArray(schema.allOf)) return Object.assign({}, ...schema.allOf.map(part));
  if (schema.pattern || schema.format || schema.not) throw new Error("Value.Create needs a default for this schema");
  switch (schema.type) {
    case "string":
      return " ".repeat(minLength);
    case "number":
    case "integer":
      return exclusiveMinimum === undefined ? (minimum ?? 0) : exclusiveMinimum + 1;
    case "boolean":
      return false;
    case "null":
      return null;
    case "array":
      return (tupleOf(schema) ?? Array(minItems).fill(schema.items)).map(part);
    case "object":
      return Object.fromEntries(
        ((schema.required ?? []) as string[]).map((key) => [key, part(propertySchema(schema, key) ?? {})]),
      );
  }
  return undefined;
}

export const Create = <S extends TSchema>(schema: S) => create(schema, {}) as Static<S>;

const functions = { Assert, Check, Clean, Clone, Convert, Create, Default, Equal, Errors, Parse };

declare const native: { complete(object: object, label: string): void };

export const Value: typeof functions = functions;
native.complete(Value, "typebox/value.Value");
export default Value;
