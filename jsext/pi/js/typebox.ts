// The builders of typebox 1.x that make plain JSON Schema. Each emits what typebox does.

/** A JSON Schema for values of type T. The members that start with "~" are not enumerable. */
export interface TSchema<T = unknown> {
  /** For the type checker only. */
  readonly "~static"?: T;
  readonly "~kind"?: string;
  readonly [keyword: string]: unknown;
}
export type Static<S> = S extends TSchema<infer T> ? T : never;

type Options = Record<string, unknown>;
type Properties = Record<string, TSchema>;
type Literal = string | number | boolean;
type Optional = { readonly "~optional": true };
type Shape<P extends Properties> = { [K in keyof P as P[K] extends Optional ? never : K]: Static<P[K]> } & {
  [K in keyof P as P[K] extends Optional ? K : never]?: Static<P[K]>;
};
type Keys = readonly string[] | TSchema;

const INTEGER_KEY = "^-?(?:0|[1-9][0-9]*)";

function mark<S extends TSchema>(schema: S, name: string, value: unknown): S {
  return Object.defineProperty(schema, name, { value, configurable: true, writable: true });
}

export function make<T>(kind: string, keywords: Options, options?: Options): TSchema<T> {
  return mark<TSchema<T>>({ ...keywords, ...options }, "~kind", kind);
}

/** Copies a schema with its marks. */
function copy<S extends TSchema>(schema: S): S {
  return Object.defineProperties({}, Object.getOwnPropertyDescriptors(schema)) as S;
}

function simple<T>(kind: string, type?: string): (options?: Options) => TSchema<T> {
  return (options) => make(kind, type ? { type } : {}, options);
}

function object<P extends Properties>(properties: P, options?: Options): TSchema<Shape<P>> {
  const required = Object.keys(properties).filter((key) => !("~optional" in properties[key]));
  return make("Object", { type: "object", ...(required.length > 0 && { required }), properties }, options);
}

/** Returns an object's properties, or those of all an intersection's parts. */
export function propertiesOf(schema: TSchema): Properties {
  if (Array.isArray(schema.allOf)) return Object.assign({}, ...schema.allOf.map(propertiesOf));
  return (schema.properties ?? {}) as Properties;
}

/** Rebuilds an object, or each branch of a union, from what change returns for each property. */
function reshape<T>(schema: TSchema, change: (member: TSchema, key: string) => TSchema | false, options?: Options) {
  if (Array.isArray(schema.anyOf)) {
    const anyOf: TSchema[] = schema.anyOf.map((branch) => reshape(branch, change));
    return make<T>("Union", { anyOf }, options);
  }
  const changed = Object.entries(propertiesOf(schema)).map(([key, member]) => [key, change(member, key)]);
  return object(Object.fromEntries(changed.filter(([, member]) => member)), options) as TSchema<T>;
}

/** Lists the keys that a schema allows, or returns undefined if they cannot be counted. */
export function keysOf(keys: Keys): string[] | undefined {
  if (Array.isArray(keys)) return keys.map(String);
  const schema = keys as TSchema;
  if ("const" in schema) return [String(schema.const)];
  if (Array.isArray(schema.enum)) return keysOf(schema.enum);
  if (schema.type === "boolean") return ["true", "false"];
  const branches = (schema.anyOf as TSchema[] | undefined)?.map(keysOf);
  return branches?.every((branch) => branch !== undefined) ? branches.flat() : undefined;
}

const common = {
  Any: simple<unknown>("Any"),
  Unknown: simple<unknown>("Unknown"),
  Null: simple<null>("Null", "null"),
  Boolean: simple<boolean>("Boolean", "boolean"),
  Number: simple<number>("Number", "number"),
  Integer: simple<number>("Integer", "integer"),
  String: simple<string>("String", "string"),
  Object: object,
  Never: (options?: Options) => make<never>("Never", { not: {} }, options),
  Literal: <const T extends Literal>(value: T, options?: Options) =>
    make<T>("Literal", { type: typeof value, const: value }, options),
  Array: <S extends TSchema>(items: S, options?: Options) =>
    make<Static<S>[]>("Array", { type: "array", items }, options),
  Tuple: <const S extends TSchema[]>(items: S, options?: Options) =>
    make<{ [I in keyof S]: Static<S[I]> }>(
      "Tuple",
      { type: "array", additionalItems: false, items, minItems: items.length },
      options,
    ),
  Union: <S extends TSchema[]>(anyOf: [...S], options?: Options) =>
    make<Static<S[number]>>("Union", { anyOf }, options),
  Intersect: <T = unknown>(allOf: TSchema[], options?: Options) => make<T>("Intersect", { allOf }, options),
  Ref: <T = unknown>($ref: string, options?: Options) => make<T>("Ref", { $ref }, options),
  Unsafe: <T = unknown>(schema: Options = {}) => mark(copy(schema), "~unsafe", null) as TSchema<T>,
  Optional: <S extends TSchema>(schema: S) => mark(copy(schema), "~optional", true) as S & Optional,
  Readonly: <S extends TSchema>(schema: S): S => mark(copy(schema), "~readonly", true),
  With: <S extends TSchema>(schema: S, options: Options): S => Object.assign(copy(schema), options),

  Enum<const T extends string | number>(values: readonly T[] | Record<string, T>, options?: Options): TSchema<T> {
    // A TypeScript enum also maps its numbers back to its names.
    const named = Object.entries(values).filter(([key]) => Array.isArray(values) || Number.isNaN(Number(key)));
    return make("Enum", { enum: named.map(([, value]) => value) }, options);
  },

  Record<S extends TSchema>(key: TSchema, value: S, options?: Options): TSchema<Record<string, Static<S>>> {
    const keys = keysOf(key);
    if (keys) return object(Object.fromEntries(keys.map((name) => [name, value])), options) as never;
    let pattern = String(key.pattern ?? "^.*$");
    if (key.type === "integer") pattern = `${INTEGER_KEY}$`;
    if (key.type === "number") pattern = `${INTEGER_KEY}(?:\\.[0-9]+)?$`;
    return make("Record", { type: "object", patternProperties: { [pattern]: value } }, options);
  },

  KeyOf(schema: TSchema, options?: Options): TSchema<string> {
    const keys = Object.keys(propertiesOf(schema));
    if (keys.length === 0) return common.Never(options);
    const literals = keys.map((key) => common.Literal(key));
    return keys.length === 1 ? common.With(literals[0], options ?? {}) : common.Union(literals, options);
  },

  Partial<S extends TSchema>(schema: S, options?: Options): TSchema<Partial<Static<S>>> {
    return reshape(schema, common.Optional, options);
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
};

declare const native: { extend<T>(common: object): T };

export const Type: typeof common & typeof import("./typebox-rare.ts").rare = native.extend(common);
/** The builders are the module's members too, and its default export. */
export default Type;
Object.defineProperty(common, "Type", { value: Type });
