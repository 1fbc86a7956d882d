// Builders of plain JSON Schema. An object is closed unless it says otherwise.

import type { Static, TSchema } from "./typebox.ts";
import { checker, pointer } from "./validator.ts";

export { equal } from "./validator.ts";
export type { Static, TSchema as Schema };

type Options = Record<string, unknown>;
type Scalar = string | number | boolean | null;
export type Properties = Record<string, TSchema | Optional>;
type Shape<P extends Properties> = { [K in keyof P as P[K] extends Optional ? never : K]: Static<P[K]> } & {
  [K in keyof P as P[K] extends Optional ? K : never]?: P[K] extends Optional<infer S> ? Static<S> : never;
};

/** Marks a property of `obj` that may be left out. */
export class Optional<S extends TSchema = TSchema> {
  declare private readonly nominal: never;
  constructor(readonly schema: S) {}
}

const make = <T>(keywords: Options, options?: Options): TSchema<T> => ({ ...keywords, ...options });
const typed =
  <T>(type: string) =>
  (options?: Options) =>
    make<T>({ type }, options);

export const str = typed<string>("string");
export const num = typed<number>("number");
export const int = typed<number>("integer");
export const bool = typed<boolean>("boolean");
export const nul = typed<null>("null");
export const bigint = typed<bigint>("bigint");
export const bytes = typed<Uint8Array>("bytes");
export const unknown = (options?: Options) => make<unknown>({}, options);
export const unsafe = <T = unknown>(schema: Options = {}) => schema as TSchema<T>;
export const opt = <S extends TSchema>(schema: S) => new Optional(schema);
export const lit = <const T extends Scalar>(value: T, options?: Options) => make<T>({ const: value }, options);
export const oneOf = <const T extends Scalar>(values: readonly T[], options?: Options) =>
  make<T>({ enum: values }, options);
export const union = <S extends TSchema[]>(anyOf: [...S], options?: Options) =>
  make<Static<S[number]>>({ anyOf }, options);
export const nullable = <S extends TSchema>(schema: S, options?: Options) => union([schema, nul()], options);
export const arr = <S extends TSchema>(items: S, options?: Options) =>
  make<Static<S>[]>({ type: "array", items }, options);
export const tuple = <const S extends TSchema[]>(prefixItems: S, options?: Options) =>
  make<{ [I in keyof S]: Static<S[I]> }>(
    { type: "array", prefixItems, items: false, minItems: prefixItems.length },
    options,
  );
export const map = <S extends TSchema>(additionalProperties: S, options?: Options) =>
  make<Record<string, Static<S>>>({ type: "object", additionalProperties }, options);
export const recursive = <T>($id: string, build: (self: TSchema<T>) => TSchema) =>
  make<T>(build({ $ref: $id }), { $id });

export function obj<P extends Properties>(members: P, { open, ...options }: Options = {}): TSchema<Shape<P>> {
  const entries = Object.entries(members);
  const properties = Object.fromEntries(entries.map(([key, m]) => [key, m instanceof Optional ? m.schema : m]));
  const required = entries.filter(([, member]) => !(member instanceof Optional)).map(([key]) => key);
  const closed = open !== true && { additionalProperties: false };
  return make({ type: "object", properties, ...(required.length > 0 && { required }), ...closed }, options);
}

export interface ValidationError {
  path: string;
  keyword: string;
  message: string;
}
export type ParseResult<T> = { ok: true; value: T } | { ok: false; errors: ValidationError[] };

export function compile<S extends TSchema>(schema: S, options: { coerce?: boolean; schemas?: object } = {}) {
  if (options.schemas) throw new Error("pi-schema's compile with schemas is not supported by primed");
  const { faults, coerce } = checker(schema);
  const errors = (value: unknown): ValidationError[] =>
    faults(value).map((fault) => ({ ...fault, path: pointer(fault.path) }));
  const validate = (value: unknown): ParseResult<Static<S>> => {
    const found = errors(value);
    return found.length === 0 ? { ok: true, value: value as Static<S> } : { ok: false, errors: found };
  };
  return {
    schema,
    check: (value: unknown): value is Static<S> => faults(value).length === 0,
    errors,
    validate,
    coerce,
    parse: (value: unknown) => validate(coerce(value)),
  };
}
