// The builders that few schemas need. They are members of Type that load on first use.

import { keysOf, make, propertiesOf, type Static, type TSchema, Type } from "./typebox.ts";
import { equal } from "./validator.ts";

type Options = Record<string, unknown>;
type Schemas = Record<string, TSchema>;

const outsideJSON =
  <T>(kind: string) =>
  (options?: Options) =>
    make<T>(kind, { type: kind.toLowerCase() }, options);

const branchesOf = (schema: TSchema): TSchema[] =>
  (schema.anyOf as TSchema[] | undefined)?.flatMap(branchesOf) ??
  (schema.enum as string[] | undefined)?.map((value) => Type.Literal(value)) ?? [schema];

function unite<T>(branches: TSchema[], options: Options = {}): TSchema<T> {
  if (branches.length > 1) return Type.Union(branches, options) as TSchema<T>;
  return Type.With(branches[0] ?? Type.Never(), options) as TSchema<T>;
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
  BigInt: outsideJSON<bigint>("BigInt"),
  Symbol: outsideJSON<symbol>("Symbol"),
  Undefined: outsideJSON<undefined>("Undefined"),
  Void: outsideJSON<undefined>("Void"),
  Function: (parameters: TSchema[], returnType: TSchema, options?: Options) =>
    make("Function", { type: "function", parameters, returnType }, options),
  This: (options?: Options) => make("This", { $ref: "#" }, options),
  Immutable: <S extends TSchema>(schema: S): S => Type.With(schema, {}),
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
    const named = Object.entries(definitions).map(([$id, schema]) => [$id, Type.With(schema, { $id })]);
    return make("Cyclic", { $defs: Object.fromEntries(named), $ref }, options);
  },

  Recursive<T = unknown>(build: (self: TSchema) => TSchema, options: Options = {}): TSchema<T> {
    const $id = String(options.$id ?? `T${recursions++}`);
    return Type.With(build(Type.Ref($id)), { ...options, $id }) as TSchema<T>;
  },
};

export default rare;
