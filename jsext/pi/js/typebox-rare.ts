// The builders that few schemas need. They are members of Type that load on first use.

import { copy, make, mark, type Static, type TSchema, Type } from "./typebox.ts";
import { equal } from "./validator.ts";

type Options = Record<string, unknown>;
type Schemas = Record<string, TSchema>;
type Keys = readonly string[] | TSchema;

const INTEGER_KEY = "^-?(?:0|[1-9][0-9]*)";

/** Returns an object's properties, or those of all an intersection's parts. */
function propertiesOf(schema: TSchema): Schemas {
  if (Array.isArray(schema.allOf)) return Object.assign({}, ...schema.allOf.map(propertiesOf));
  return (schema.properties ?? {}) as Schemas;
}

/** Rebuilds an object, or each branch of a union, from what change returns for each property. */
function reshape<T>(schema: TSchema, change: (member: TSchema, key: string) => TSchema | false, options?: Options) {
  if (Array.isArray(schema.anyOf)) {
    const anyOf: TSchema[] = schema.anyOf.map((branch) => reshape(branch, change));
    return make<T>("Union", { anyOf }, options);
  }
  const changed = Object.entries(propertiesOf(schema)).map(([key, member]) => [key, change(member, key)]);
  return Type.Object(Object.fromEntries(changed.filter(([, member]) => member)), options) as TSchema<T>;
}

/** Lists the keys that a schema allows, or returns undefined if they cannot be counted. */
function keysOf(keys: Keys): string[] | undefined {
  if (Array.isArray(keys)) return keys.map(String);
  const schema = keys as TSchema;
  if ("const" in schema) return [String(schema.const)];
  if (Array.isArray(schema.enum)) return keysOf(schema.enum);
  if (schema.type === "boolean") return ["true", "false"];
  const branches = (schema.anyOf as TSchema[] | undefined)?.map(keysOf);
  return branches?.every((branch) => branch !== undefined) ? branches.flat() : undefined;
}

const outsideJSON =
  <T>(kind: string) =>
  (options?: Options) =>
    make<T>(kind, { type: kind.toLowerCase() }, options);

const branchesOf = (schema: TSchema): TSchema[] =>
  (schema.anyOf as TSchema[] | undefined)?.flatMap(branchesOf) ??
  (schema.enum as string[] | undefined)?.map((value) => Type.Literal(value)) ?? [schema];

function unite<T>(branches: TSchema[], options: Options = {}): TSchema<T> {
  if (branches.length > 1) return Type.Union(branches, options) as TSchema<T>;
  return rare.With(branches[0] ?? rare.Never(), options) as TSchema<T>;
}

/** A literal is within its type. Other schemas are only within their equals. */
const within = (branch: TSchema, schema: TSchema): boolean =>
  branchesOf(schema).some((other) => equal(branch, other) || equal({ type: branch.type }, other));

const PLACEHOLDERS: Record<string, string> = {
  string: ".*",
  integer: "-?(?:0|[1-9][0-9]*)",
  number: "-?(?:0|[1-9][0-9]*)(?:\\.[0-9]+)?",
  boolean: "(false|true)",
};

/** Writes one part of a template as a pattern. As in typebox, text is taken as it is. */
function patternOf(part: TSchema): string {
  if ("const" in part) return String(part.const);
  return PLACEHOLDERS[String(part.type)] ?? `(${(keysOf(part) ?? []).join("|")})`;
}

function placeholder(_whole: string, inside: string): string {
  const choices = inside.split("|").map((choice) => choice.trim().replace(/^(['"])(.*)\1$/, "$2"));
  return PLACEHOLDERS[inside.trim()] ?? `(${choices.join("|")})`;
}

let recursions = 0;

export const rare = {
  Never: (options?: Options) => make<never>("Never", { not: {} }, options),
  Tuple: <const S extends TSchema[]>(items: S, options?: Options) =>
    make<{ [I in keyof S]: Static<S[I]> }>(
      "Tuple",
      { type: "array", additionalItems: false, items, minItems: items.length },
      options,
    ),
  Intersect: <T = unknown>(allOf: TSchema[], options?: Options) => make<T>("Intersect", { allOf }, options),
  Ref: <T = unknown>($ref: string, options?: Options) => make<T>("Ref", { $ref }, options),
  Readonly: <S extends TSchema>(schema: S): S => mark(copy(schema), "~readonly", true),
  With: <S extends TSchema>(schema: S, options: Options): S => Object.assign(copy(schema), options),

  Enum<const T extends string | number>(values: readonly T[] | Record<string, T>, options?: Options): TSchema<T> {
    // A TypeScript enum also maps its numbers back to its names.
    const named = Object.entries(values).filter(([key]) => Array.isArray(values) || Number.isNaN(Number(key)));
    return make("Enum", { enum: named.map(([, value]) => value) }, options);
  },

  Record<S extends TSchema>(key: TSchema, value: S, options?: Options): TSchema<Record<string, Static<S>>> {
    const keys = keysOf(key);
    if (keys) return Type.Object(Object.fromEntries(keys.map((name) => [name, value])), options) as never;
    let pattern = String(key.pattern ?? "^.*$");
    if (key.type === "integer") pattern = `${INTEGER_KEY}$`;
    if (key.type === "number") pattern = `${INTEGER_KEY}(?:\\.[0-9]+)?$`;
    return make("Record", { type: "object", patternProperties: { [pattern]: value } }, options);
  },

  KeyOf(schema: TSchema, options?: Options): TSchema<string> {
    const keys = Object.keys(propertiesOf(schema));
    if (keys.length === 0) return rare.Never(options);
    const literals = keys.map((key) => Type.Literal(key));
    return keys.length === 1 ? rare.With(literals[0], options ?? {}) : Type.Union(literals, options);
  },

  Partial<S extends TSchema>(schema: S, options?: Options): TSchema<Partial<Static<S>>> {
    return reshape(schema, Type.Optional, options);
  },

  Required<S extends TSchema>(schema: S, options?: Options): TSchema<Required<Static<S>>> {
    const required = (member: TSchema) => {
      const result = copy(member);
      return Reflect.deleteProperty(result, "~optional") && result;
    };
    return reshape(schema, required, options);
  },

  Pick: <T = unknown>(schema: TSchema, keys: Keys, options?: Options): TSchema<T> =>
    reshape(schema, (member, key) => Boolean(keysOf(keys)?.includes(key)) && member, options),
  Omit: <T = unknown>(schema: TSchema, keys: Keys, options?: Options): TSchema<T> =>
    reshape(schema, (member, key) => !keysOf(keys)?.includes(key) && member, options),

  BigInt: outsideJSON<bigint>("BigInt"),
  Symbol: outsideJSON<symbol>("Symbol"),
  Undefined: outsideJSON<undefined>("Undefined"),
  Void: outsideJSON<undefined>("Void"),
  Function: (parameters: TSchema[], returnType: TSchema, options?: Options) =>
    make("Function", { type: "function", parameters, returnType }, options),
  This: (options?: Options) => make("This", { $ref: "#" }, options),
  Immutable: <S extends TSchema>(schema: S): S => rare.With(schema, {}),
  Interface: <T = unknown>(bases: TSchema[], own: Schemas, options?: Options) =>
    Type.Object(Object.assign({}, ...bases.map(propertiesOf), own), options) as TSchema<T>,
  Composite: <T = unknown>(parts: TSchema[], options?: Options): TSchema<T> => rare.Interface<T>(parts, {}, options),
  Evaluate: <S extends TSchema>(schema: S, options: Options = {}): TSchema<Static<S>> =>
    schema.allOf ? rare.Composite([schema], options) : unite(branchesOf(schema), options),
  Not: (not: TSchema, options?: Options) => make("Not", { not }, options),
  Exclude: <T = unknown>(from: TSchema, these: TSchema, options?: Options) =>
    unite<T>(
      branchesOf(from).filter((branch) => !within(branch, these)),
      options,
    ),
  Extract: <T = unknown>(from: TSchema, these: TSchema, options?: Options) =>
    unite<T>(
      branchesOf(from).filter((branch) => within(branch, these)),
      options,
    ),
  NonNullable: <S extends TSchema>(schema: S, options?: Options): TSchema<NonNullable<Static<S>>> =>
    rare.Exclude(schema, Type.Union([Type.Null(), rare.Undefined()]), options),

  TemplateLiteral(template: string | TSchema[], options?: Options): TSchema<string> {
    const body = Array.isArray(template)
      ? template.map(patternOf).join("")
      : template.replace(/\$\{(.*?)\}/g, placeholder);
    return make("TemplateLiteral", { type: "string", pattern: `^${body}$` }, options);
  },

  Index<T = unknown>(schema: TSchema, keys: readonly string[] | TSchema, options?: Options): TSchema<T> {
    const members = (schema.items ?? propertiesOf(schema)) as Schemas;
    if (schema.items && !Array.isArray(members)) return unite([members], options);
    return unite((keysOf(keys) ?? Object.keys(members)).map((key) => members[key]).filter(Boolean), options);
  },

  Cyclic<T = unknown>(definitions: Schemas, $ref: string, options?: Options): TSchema<T> {
    const named = Object.entries(definitions).map(([$id, schema]) => [$id, rare.With(schema, { $id })]);
    return make("Cyclic", { $defs: Object.fromEntries(named), $ref }, options);
  },

  Recursive<T = unknown>(build: (self: TSchema) => TSchema, options: Options = {}): TSchema<T> {
    const $id = String(options.$id ?? `T${recursions++}`);
    return rare.With(build(rare.Ref($id)), { ...options, $id }) as TSchema<T>;
  },
};

export default rare;
