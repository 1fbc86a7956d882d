// The builders of typebox 1.x that most schemas need. Each emits what typebox does, and costs every session memory.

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

export function mark<S extends TSchema>(schema: S, name: string, value: unknown): S {
  return Object.defineProperty(schema, name, { value, configurable: true, writable: true });
}

export function make<T>(kind: string, keywords: Options, options?: Options): TSchema<T> {
  return mark<TSchema<T>>({ ...keywords, ...options }, "~kind", kind);
}

/** Copies a schema with its marks. */
export function copy<S extends TSchema>(schema: S): S {
  return Object.defineProperties({}, Object.getOwnPropertyDescriptors(schema)) as S;
}

function simple<T>(kind: string, type?: string): (options?: Options) => TSchema<T> {
  return (options) => make(kind, type ? { type } : {}, options);
}

function object<P extends Properties>(properties: P, options?: Options): TSchema<Shape<P>> {
  const required = Object.keys(properties).filter((key) => !("~optional" in properties[key]));
  return make("Object", { type: "object", ...(required.length > 0 && { required }), properties }, options);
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
  Literal: <const T extends Literal>(value: T, options?: Options) =>
    make<T>("Literal", { type: typeof value, const: value }, options),
  Array: <S extends TSchema>(items: S, options?: Options) =>
    make<Static<S>[]>("Array", { type: "array", items }, options),
  Union: <S extends TSchema[]>(anyOf: [...S], options?: Options) =>
    make<Static<S[number]>>("Union", { anyOf }, options),
  Unsafe: <T = unknown>(schema: Options = {}) => mark(copy(schema), "~unsafe", null) as TSchema<T>,
  Optional: <S extends TSchema>(schema: S) => mark(copy(schema), "~optional", true) as S & Optional,
};

declare const native: { extend<T>(common: object): T };

export const Type: typeof common & typeof import("./typebox-rare.ts").rare = native.extend(common);
/** The builders are the module's members too, and its default export. */
export default Type;
Object.defineProperty(common, "Type", { value: Type });
